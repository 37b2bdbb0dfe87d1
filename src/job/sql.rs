//! A job's own SQL.

use std::time::Duration;

use crate::model::{Error, ErrorKind, Result, quote_value};
use crate::pg::connect::{Session, milliseconds};

/// No server has this setting, so reading it fails.
const TRIPWIRE: &str = "pghaul.commit_in_atomic_job";
const NO_SUCH_CURSOR: &str = "34000";

pub struct Statement {
    pub sql: String,
    /// For messages: without the variables' values, which may be secret.
    pub written: String,
    /// Only if the job file gives one.
    pub lock_timeout: Option<Duration>,
}

impl Statement {
    /// Outside a transaction, so that VACUUM works. It may change settings, so the connection must not be reused.
    pub async fn run_alone(&self, session: &Session) -> Result<()> {
        // Behind a pooler, the setting would stay with a connection that others get next.
        if let Some(wait) = self.lock_timeout.filter(|_| !session.server().is_pooled()) {
            session.batch_execute(&format!("SET lock_timeout = {}", milliseconds(wait))).await?;
        }
        session.batch_execute(&self.sql).await.map_err(|cause| self.blame(cause.into()))?;
        if session.is_in_transaction() {
            return Err(self
                .misstep("the job's SQL began a transaction and didn't commit it, so that was rolled back"));
        }
        Ok(())
    }

    /// Inside the job's one transaction. If it has ended that after all, `aftermath` says so.
    pub async fn run_within(&self, session: &Session, aftermath: &mut Option<String>) -> Result<()> {
        // COMMIT runs the query of a held cursor, and rolls back if that fails.
        let mut before =
            format!("DECLARE pghaul_tripwire CURSOR WITH HOLD FOR SELECT current_setting('{TRIPWIRE}')");
        before.extend(
            self.lock_timeout.map(|wait| format!("; SET LOCAL lock_timeout = {}", milliseconds(wait))),
        );
        session.batch_execute(&before).await?;
        session.batch_execute(&self.sql).await.map_err(|cause| match Error::from(cause) {
            error if error.message().contains(TRIPWIRE) => {
                self.misstep("the SQL of an atomic job may not commit")
            }
            error => self.blame(error),
        })?;
        // The loads that follow send UTF-8, whatever the SQL has set.
        let after = session.batch_execute("CLOSE pghaul_tripwire; SET LOCAL client_encoding = 'UTF8'").await;
        after.map_err(|cause| match Error::from(cause) {
            error if error.sqlstate() == Some(NO_SUCH_CURSOR) => {
                *aftermath =
                    Some("nothing was loaded, but what that SQL did after its ROLLBACK stays".to_owned());
                self.misstep("the SQL of an atomic job may not roll back")
            }
            error => error,
        })
    }

    fn misstep(&self, message: &str) -> Error {
        self.blame(Error::new(ErrorKind::Server, message))
    }

    fn blame(&self, error: Error) -> Error {
        let hint = format!("that is from the job's SQL {}", quote_value(&self.written));
        if error.hint().is_none() { error.with_hint(hint) } else { error }
    }
}
