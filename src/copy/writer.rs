use std::mem;
use std::sync::Arc;

use tokio_postgres::Client;

use super::link::Link;
use super::refusal::Blame;
use super::sift::{Held, Sieve};
use super::stream::Stream;
use super::{CopyFormat, Destination, Rows};
use crate::model::{Error, ErrorKind, Reject, Result, counted, grouped};

/// An error shows only when its COPY ends, so this much is sent in vain at most.
const STREAMED_BYTES: usize = 32 << 20;
/// What a writer keeps of a statement that it may have to send again, and of rows for a text COPY.
const HELD_BYTES: usize = 1 << 20;
/// Rows that wait for a parent further down, in a table that references itself.
const POSTPONED_BYTES: usize = 32 << 20;

const FOREIGN_KEY_VIOLATION: &str = "23503";

/// Takes a row that the server refused. An error stops the load.
pub type SetAside = Arc<dyn Fn(Reject) -> Result<()> + Send + Sync>;

/// How rows are divided into COPY statements.
#[derive(Clone)]
pub enum Statements {
    /// Large ones. An error has a place if the server names the row.
    Streamed,
    /// As few as possible, for a table that can tell: statement triggers, or references to itself.
    Whole,
    /// Small ones, under one savepoint. After an error that names no row, the last statement is sent
    /// again in parts to find it.
    Replayable,
    /// Small ones, each under a savepoint. Refused rows are set aside.
    Sifted(SetAside),
}

#[derive(Clone)]
pub struct Policy {
    pub statements: Statements,
    /// Rows reach the table in the order in which they are given. If not, rows for a text COPY wait
    /// for company, so that an odd value doesn't interrupt the binary one.
    pub keeps_order: bool,
    /// Check deferrable constraints with each statement.
    pub checks_at_once: bool,
    /// A trigger may drop rows, so the server's count may be short.
    pub may_drop_rows: bool,
    /// A row that lacks its parent may find it among later rows.
    pub references_itself: bool,
}

impl Policy {
    /// For a table with no triggers, foreign keys or deferrable constraints.
    pub const PLAIN: Self = Self {
        statements: Statements::Streamed,
        keeps_order: false,
        checks_at_once: false,
        may_drop_rows: false,
        references_itself: false,
    };
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Written {
    /// By the server's count.
    pub stored: u64,
    /// Dropped by a filter or a trigger.
    pub dropped: u64,
}

pub struct Writer<'a> {
    link: Link<'a>,
    policy: Policy,
    stream: Option<Stream>,
    held: Held,
    sieve: Sieve,
    text_rows: Vec<Rows>,
    text_memory: usize,
    postponed: Vec<(Rows, Error)>,
    postponed_memory: usize,
    /// Of the rows that were set aside, where their destination has one.
    excerpts: Vec<Rows>,
    sent: u64,
    stored: u64,
}

impl<'a> Writer<'a> {
    pub fn new(client: &'a Client, policy: Policy) -> Self {
        let mut link = Link::new(client);
        if policy.checks_at_once {
            link.owe("SET CONSTRAINTS ALL IMMEDIATE");
        }
        if matches!(policy.statements, Statements::Replayable) {
            // One for the whole load: past 64 subtransactions, every other session slows down.
            link.owe("SAVEPOINT pghaul_writer");
        }
        Self {
            link,
            policy,
            stream: None,
            held: Held::default(),
            sieve: Sieve::new(),
            text_rows: Vec::new(),
            text_memory: 0,
            postponed: Vec::new(),
            postponed_memory: 0,
            excerpts: Vec::new(),
            sent: 0,
            stored: 0,
        }
    }

    /// Has the server check a destination's SQL, without any row.
    pub async fn check(client: &Client, destination: &Destination) -> Result<()> {
        Link::new(client).set_up(destination).await
    }

    pub async fn write(&mut self, rows: Rows) -> Result<()> {
        self.policy.may_drop_rows |= rows.destination.has_filter;
        if self.policy.keeps_order || rows.format == CopyFormat::Binary {
            return self.send(rows).await;
        }
        self.text_memory += rows.memory();
        self.text_rows.push(rows);
        if self.text_memory >= HELD_BYTES { self.send_text_rows().await } else { Ok(()) }
    }

    /// Sends what is held back, and ends the statement under way.
    pub async fn flush(&mut self) -> Result<()> {
        self.send_text_rows().await?;
        self.end_statement().await
    }

    /// The excerpts of the rows that the server has refused since the last call.
    pub fn take_excerpts(&mut self) -> Vec<Rows> {
        mem::take(&mut self.excerpts)
    }

    /// Sends what is left, and checks the server's counts. The connection is then free for other SQL.
    pub async fn finish(mut self) -> Result<Written> {
        self.flush().await?;
        self.retry_postponed().await?;
        if matches!(self.policy.statements, Statements::Replayable) {
            self.link.owe("RELEASE pghaul_writer");
        }
        self.link.pay().await?;
        match self.sent.checked_sub(self.stored) {
            Some(dropped) if dropped == 0 || self.policy.may_drop_rows => {
                Ok(Written { stored: self.stored, dropped })
            }
            _ => {
                let (sent, stored) = (counted(self.sent, "row"), grouped(self.stored));
                Err(Error::new(
                    ErrorKind::Server,
                    format!("{sent} went to the server, but it counted {stored}"),
                ))
            }
        }
    }

    async fn send_text_rows(&mut self) -> Result<()> {
        self.text_memory = 0;
        for rows in mem::take(&mut self.text_rows) {
            self.send(rows).await?;
        }
        Ok(())
    }

    async fn send(&mut self, rows: Rows) -> Result<()> {
        self.sent += rows.ends.len() as u64;
        if !self.held.takes(&rows) || self.stream.as_ref().is_some_and(|stream| !stream.takes(&rows)) {
            self.end_statement().await?;
        }
        let is_full = match self.policy.statements {
            Statements::Streamed | Statements::Whole => {
                let stream = match &mut self.stream {
                    Some(stream) => stream,
                    none => none.insert(Stream::start(&mut self.link, &rows).await?),
                };
                stream.send(rows).await?;
                stream.bytes >= STREAMED_BYTES && matches!(self.policy.statements, Statements::Streamed)
            }
            Statements::Replayable | Statements::Sifted(_) => {
                self.held.push(rows);
                self.held.memory >= HELD_BYTES
            }
        };
        if is_full { self.end_statement().await } else { Ok(()) }
    }

    async fn end_statement(&mut self) -> Result<()> {
        if let Some(stream) = self.stream.take() {
            self.stored += stream.finish(&mut self.link).await?;
        }
        let held = mem::take(&mut self.held);
        self.stored += match self.policy.statements.clone() {
            Statements::Sifted(set_aside) => self.sift(&held, &set_aside).await?,
            _ => self.send_or_replay(&held).await?,
        };
        Ok(())
    }

    async fn sift(&mut self, held: &Held, set_aside: &SetAside) -> Result<u64> {
        let sort_out = |rows: &Rows, row: usize, error: Error| {
            self.sent -= 1;
            if !self.policy.references_itself || error.sqlstate() != Some(FOREIGN_KEY_VIOLATION) {
                self.excerpts.extend(rows.excerpt(row));
                return set_aside(rows.reject(row, error));
            }
            let orphan = rows.select([row]);
            self.postponed_memory += orphan.memory();
            if self.postponed_memory > POSTPONED_BYTES {
                return Err(error.at(rows.place(row)).with_hint(
                    "too many rows come before the rows that they refer to; sort the input, or leave out --max-rejects",
                ));
            }
            self.postponed.push((orphan, error));
            Ok(())
        };
        self.sieve.sift(&mut self.link, held, sort_out).await
    }

    /// Sends the rows that lacked a parent again, for as long as some find one. Taken together and
    /// from the last, chains and cycles among them resolve in few rounds.
    async fn retry_postponed(&mut self) -> Result<()> {
        let Statements::Sifted(set_aside) = self.policy.statements.clone() else { return Ok(()) };
        while !self.postponed.is_empty() {
            let waiting = mem::take(&mut self.postponed);
            let count = waiting.len();
            (self.postponed_memory, self.sieve) = (0, Sieve::new());
            for (rows, _) in waiting.into_iter().rev() {
                self.send(rows).await?;
            }
            self.end_statement().await?;
            if self.postponed.len() == count {
                return self
                    .postponed
                    .drain(..)
                    .try_for_each(|(rows, error)| set_aside(rows.reject(0, error)));
            }
        }
        Ok(())
    }

    async fn send_or_replay(&mut self, held: &Held) -> Result<u64> {
        let Some(first) = held.first() else { return Ok(0) };
        self.link.set_up(&first.destination).await?;
        let refusal = match held.send(&mut self.link, 0..held.rows, None).await {
            Ok(stored) => return Ok(stored),
            Err(refusal) => refusal,
        };
        Err(match refusal.blame {
            Blame::Row(row) if let Some((rows, row)) = held.locate(row) => refusal.error.at(rows.place(row)),
            Blame::SomeRow => {
                self.link.forget_stages();
                self.link.owe("ROLLBACK TO pghaul_writer");
                let stop = |rows: &Rows, row, error: Error| Err(error.at(rows.place(row)));
                let found = self.sieve.sift(&mut self.link, held, stop).await.err();
                found.filter(|found| found.place().is_some()).unwrap_or(refusal.error)
            }
            _ => refusal.error,
        })
    }
}
