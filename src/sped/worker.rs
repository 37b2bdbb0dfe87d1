//! One connection, which loads batch after batch.
//!
//! A batch that fails for a file's fault is rolled back and halved, until that file stands alone.

use std::sync::Arc;

use super::queue::Queue;
use super::schema::Sharing;
use super::survey::{Content, Filing};
use super::tally::Stored;
use super::{Job, efd, nfe};
use crate::load::Observer;
use crate::model::{Error, ErrorKind, Result};
use crate::pg::connect::{Server, Session};

/// A unique violation, a deadlock or a lock timeout: what two runs with one invoice cause.
const RACES: [&str; 3] = ["23505", "40P01", "55P03"];

pub struct Worker<'a> {
    pub number: usize,
    pub job: &'a Arc<Job>,
    pub server: &'a Server,
    pub queue: &'a Queue,
    /// Cancelled by a signal, and by another worker's failure.
    pub observer: &'a Observer,
}

impl Worker<'_> {
    pub async fn run(&self) -> Result<()> {
        // Behind a pooler, BEGIN may queue until another worker is done. So a worker takes a batch
        // only once its transaction has begun.
        while let Some(session) = self.observer.interruptible(self.join()).await? {
            let batch =
                self.observer.interruptible(self.queue.next_batch(self.number, &self.job.tally)).await?;
            if batch.is_empty() {
                return session.rollback().await;
            }
            let (books, documents): (Vec<Filing>, Vec<Filing>) =
                batch.into_iter().partition(|filing| matches!(filing.content, Content::Book(_)));
            self.load(session, vec![&documents, &books]).await?;
        }
        Ok(())
    }

    /// A new transaction, or `None` if the run goes on without this worker.
    async fn join(&self) -> Result<Option<Session>> {
        let begun = async {
            let session = match self.server.spare_session().await? {
                Some(session) => session,
                None if self.number == 0 => self.server.session().await?,
                None => return Err(Error::new(ErrorKind::NoConnection, "the server has no free connection")),
            };
            session.begin(&self.job.schema.setup).await?;
            Ok(session)
        };
        match begun.await {
            Err(error) if self.queue.leave(self.number).await => {
                self.observer.reporter.notice(format!("going on with one worker fewer: {error}"));
                Ok(None)
            }
            begun => begun.map(Some),
        }
    }

    /// Each part holds files of one kind. The last goes first.
    async fn load(&self, session: Session, mut parts: Vec<&[Filing]>) -> Result<()> {
        let (mut begun, mut sharing) = (Some(session), Sharing::Shared);
        while let Some(part) = parts.pop() {
            let Some(first) = part.first() else { continue };
            let session = match begun.take() {
                Some(session) => session,
                None => self.observer.interruptible(self.job.begin(self.server)).await?,
            };
            let error = match self.observer.interruptible(self.write(&session, part, sharing)).await {
                Ok(stored) => {
                    // A signal waits for the commit.
                    session.commit().await.inspect_err(|error| self.job.tally.doubt(error))?;
                    self.job.tally.settle(part, stored);
                    continue;
                }
                Err(error) => error,
            };
            session.abort().await;
            let is_race = error.sqlstate().is_some_and(|code| RACES.contains(&code));
            if is_race && sharing == Sharing::Shared && matches!(first.content, Content::Document(_)) {
                sharing = Sharing::Alone;
                parts.push(part);
            } else if !is_fault_of_a_file(&error) {
                return Err(error);
            } else if part.len() > 1 {
                let (earlier, later) = part.split_at(part.len() / 2);
                parts.extend([later, earlier]);
            } else {
                // The rows of an XML file have no lines of their own.
                let has_line = error.place().is_some() && matches!(first.content, Content::Book(_));
                let error = if has_line { error } else { error.at(first.input.name().whole()) };
                self.job.tally.refuse(error, first.input.stored_size(), first.rows());
            }
        }
        Ok(())
    }

    /// Leaves a transaction open, with the files in it.
    async fn write(&self, session: &Session, part: &[Filing], sharing: Sharing) -> Result<Stored> {
        let Job { schema, layout, .. } = &**self.job;
        let (mut books, mut documents) = (Vec::new(), Vec::new());
        for Filing { input, content } in part {
            match content {
                Content::Book(book) => books.push(book),
                Content::Document(document) => documents.push((input.name(), &**document)),
            }
        }
        if books.is_empty() {
            return nfe::store(self.job, session, &documents, sharing).await;
        }
        let lacking = schema.lacking(layout, books.iter().flat_map(|book| book.codes.iter().copied()));
        if !lacking.is_empty() {
            schema.provide(session, layout, &lacking).await?;
            session.begin(&schema.setup).await?;
        }
        efd::store(self.job, session, &books).await
    }
}

/// Anything else, such as a full disk or a missing right, would fail the other files too.
fn is_fault_of_a_file(error: &Error) -> bool {
    error.kind() == ErrorKind::BadData || error.place().is_some()
}
