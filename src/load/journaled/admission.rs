//! Decides, before any row is written, whether a run may start, and whether it continues another.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{try_join, try_join3};

use super::liveness::{DYING, Life, seize_if_dead};
use super::request::{changed_flags, request};
use super::{once, tracker};
use crate::journal::{
    Committed, Dropped, Entry, Journal, Request, State, Storage, Ticket, Way, fail_point, is_committing,
    lock_table,
};
use crate::load::{Run, rebuild};
use crate::model::{Error, ErrorKind, Result, counted};
use crate::options::{LoadOptions, Mode};
use crate::pg::connect::{Server, Session};
use crate::plan::{OneTransaction, Plan};

/// How much a load depends on the journal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// It makes no entry, unless it continues a run.
    Look,
    /// Without one, it takes one transaction.
    Parallel,
    /// This flag can't do without.
    Flag(&'static str),
}

impl Need {
    pub fn of(options: &LoadOptions) -> Self {
        match options.commits.commit_every {
            Some(_) => Self::Flag("--commit-every"),
            None if options.commits.once => Self::Flag("--once"),
            None if options.speed.rebuild_indexes && options.rows.mode == Mode::Append => {
                Self::Flag("--rebuild-indexes")
            }
            None => Self::Look,
        }
    }
}

pub struct Admitted {
    /// Without the inputs that `--once` skips.
    pub plan: Plan,
    pub ticket: Option<Ticket>,
    /// What earlier attempts have loaded.
    pub committed: Arc<Committed>,
    /// What an earlier attempt has taken off the table.
    pub dropped: Option<Dropped>,
}

impl Admitted {
    fn unrecorded(plan: Plan) -> Self {
        Self { plan, ticket: None, committed: Arc::default(), dropped: None }
    }
}

/// `None` if `--once` leaves nothing to load.
pub async fn admit(run: &Run, server: &Server, plan: &Plan, need: Need) -> Result<Option<Admitted>> {
    if need == Need::Look && run.interruptible(unfinished(server, plan)).await?.is_empty() {
        return Ok(Some(Admitted::unrecorded(plan.clone())));
    }
    let contents = if plan.options.commits.once { once::contents(run, plan).await? } else { Vec::new() };
    let session = run.begin(server, &plan.setup).await?;
    let gate = Gate { run, session: &session, plan, request: request(server, plan, &session).await? };
    let admitted = run.interruptible(gate.pass(need, contents)).await;
    let admitted = run.conclude(session, admitted).await?;
    fail_point("admitted").await;

    if let Some(committed) =
        admitted.as_ref().map(|admitted| &admitted.committed).filter(|own| !own.is_empty())
    {
        let rows = counted(committed.records(), "row");
        run.reporter.notice(format!("continuing an unfinished run, which has committed {rows}"));
        run.set_resumed(committed.records());
    }
    Ok(admitted)
}

async fn unfinished(server: &Server, plan: &Plan) -> Result<Vec<Entry>> {
    let (session, mut entries) = (server.session().await?, Vec::new());
    for journal in Journal::all(&session).await? {
        entries.extend(journal.runs(&session, Some(&plan.table)).await?);
    }
    Ok(entries)
}

/// For what doesn't go through admission: a dry run, or a merge that was refused.
pub async fn mention_unfinished(run: &Run, server: &Server, plan: &Plan) {
    for entry in run.interruptible(unfinished(server, plan)).await.unwrap_or_default() {
        let (name, rows) = (&entry.table_name, counted(entry.records, "row"));
        if entry.dropped.is_some() {
            run.reporter.notice(format!("an unfinished run has left {name} without its indexes; its command or pghaul recover restores them"));
        } else if entry.commits > 0 && plan.options.dry_run {
            run.reporter.notice(format!("an unfinished run has committed {rows} to {name}; its command skips them, but the counts here include them"));
        }
    }
}

struct Gate<'a> {
    run: &'a Run,
    session: &'a Session,
    plan: &'a Plan,
    request: Request,
}

impl Gate<'_> {
    async fn pass(&self, need: Need, contents: Vec<Vec<u8>>) -> Result<Option<Admitted>> {
        let (session, table) = (self.session, &*self.plan.table);
        let ((), journals, mut storage) =
            try_join3(lock_table(session, table.oid), Journal::all(session), Storage::of(session, table.oid))
                .await?;
        let mut unfinished = Vec::new();
        for journal in &journals {
            for entry in journal.runs(session, Some(table)).await? {
                unfinished.extend(self.judge(entry, &contents, &storage).await?);
            }
        }
        let Some((mut plan, mut contents)) =
            once::remainder(self.run, self.plan, session, &journals, contents).await?
        else {
            return Ok(None);
        };

        let earlier = self.choose(unfinished, &storage).await?;
        if let Some(earlier) = earlier.as_ref().filter(|_| plan.options.rows.mode == Mode::Append) {
            once::order_as_before(&mut plan, &mut contents, &earlier.contents);
        }
        let given = plan.options.commits.journal_schema.as_deref();
        let place = match (&earlier, Journal::choose(&journals, given)) {
            (Some(earlier), _) => (earlier.journal.clone(), Some(earlier.id)),
            (None, _) if need == Need::Look => return Ok(Some(Admitted::unrecorded(plan))),
            (None, Some(journal)) => (journal, None),
            (None, None) => match (Journal::create(session, table, given).await?, need) {
                (Ok(journal), _) => (journal, None),
                (Err(why), Need::Flag(flag)) => {
                    let error = Error::refused(format!("{flag} needs a journal, but {}", why.message()));
                    return Err(
                        error.with_hint(why.hint().unwrap_or("name another schema with --journal-schema"))
                    );
                }
                (Err(why), _) => {
                    let way_out =
                        why.hint().map(|hint| format!("; for a parallel load, {hint}")).unwrap_or_default();
                    self.run
                        .reporter
                        .notice(format!("loading in one transaction, since {}{way_out}", why.message()));
                    plan.one_transaction = Some(OneTransaction::NoJournal);
                    return Ok(Some(Admitted::unrecorded(plan)));
                }
            },
        };

        let restarts = earlier.as_ref().filter(|earlier| plan.options.commits.restart && earlier.commits > 0);
        if restarts
            .is_some_and(|earlier| earlier.dropped.as_ref().is_some_and(|dropped| dropped.guard.is_some()))
        {
            self.run.reporter.notice("emptying the table, whose rows are all from the unfinished run");
            rebuild::empty_guarded(session, place.1.unwrap_or(0), &table.name.to_string()).await?;
            storage = Storage::of(session, table.oid).await?;
        }
        let ticket = Ticket::open(session, place, (table, &storage.files), &self.request, &contents).await?;
        if restarts.is_some() {
            ticket.forget_commits(session).await?;
        }
        let committed = match earlier.as_ref().filter(|_| restarts.is_none()) {
            Some(earlier) => self.check_committed(&plan, earlier).await?,
            None => Arc::default(),
        };
        let dropped = earlier.and_then(|earlier| earlier.dropped);
        Ok(Some(Admitted { plan, ticket: Some(ticket), committed, dropped }))
    }

    async fn check_committed(&self, plan: &Plan, earlier: &Entry) -> Result<Arc<Committed>> {
        let committed = Arc::new(earlier.journal.committed(self.session, earlier.id).await?.0);
        if committed.0.keys().any(|input| *input >= plan.readers.inputs.len()) {
            return Err(about(earlier, tracker::changed("the unfinished run on this table had more inputs")));
        }
        // Batches are checked as they are skipped, since they all lie before the first new row.
        let is_checked_in_time =
            self.request.way == Way::Batches && self.request.names == earlier.request.names;
        if !committed.is_empty() && !is_checked_in_time && plan.readers.can_reread() {
            self.run.reporter.phase("checking the rows that are loaded already", None);
            tracker::verify(plan, &committed).await.map_err(|error| about(earlier, error))?;
        }
        Ok(committed)
    }

    /// Refuses to run beside a run that this one could harm. Gives a dead one that has left traces.
    async fn judge(&self, entry: Entry, contents: &[Vec<u8>], storage: &Storage) -> Result<Option<Entry>> {
        let (own, other) = (&self.request, &entry.request);
        let takes_table = |request: &Request| request.way == Way::Rebuild || request.mode == "replace";
        let shared: HashSet<&Vec<u8>> = entry.contents.iter().collect();
        let mut conflicts =
            takes_table(own) || takes_table(other) || contents.iter().any(|own| shared.contains(own));
        if !conflicts && own.names == other.names {
            // In this order, no commit slips through between the two looks.
            let (is_committing, now) =
                try_join(is_committing(self.session, entry.id), entry.refresh(self.session)).await?;
            conflicts = [own.way, other.way].contains(&Way::Batches)
                || is_committing
                || now.is_some_and(|now| now.commits > 0);
        }
        let entry = match seize_if_dead(self.session, &entry, if conflicts { DYING } else { Duration::ZERO })
            .await?
        {
            Life::Dead(entry) => *entry,
            Life::Alive(_) if !conflicts => return Ok(None),
            Life::Alive(pids) => {
                let pids: Vec<String> = pids.iter().map(i32::to_string).collect();
                let error = Error::refused(format!("another pghaul is running on {}", entry.table_name))
                    .with_hint("wait until it has ended; pghaul status shows it");
                return Err(match pids.is_empty() {
                    true => error,
                    false => error.with_detail(format!("its server processes are {}", pids.join(", "))),
                });
            }
        };
        let ending = match entry.dropped {
            Some(_) => None,
            None if entry.commits == 0 => Some(State::Failed),
            // Its indexes have been recovered, so only its own command still has a use for it.
            None if entry.state == State::Loaded && !self.repeats(&entry, storage).await => {
                Some(State::Finished)
            }
            None => None,
        };
        match ending {
            Some(state) => entry.end(self.session, state).await.map(|()| None),
            None => Ok(Some(entry)),
        }
    }

    /// Whether this is that run's own command, with the same bytes, on the same rows.
    async fn repeats(&self, entry: &Entry, storage: &Storage) -> bool {
        let is_changed = |error: Error| error.kind() == ErrorKind::Refused;
        self.request.names == entry.request.names
            && changed_flags(&entry.request, &self.request).is_empty()
            && storage.holds(entry)
            && !self.check_committed(self.plan, entry).await.is_err_and(is_changed)
    }

    /// The dead run that this one continues.
    async fn choose(&self, mut unfinished: Vec<Entry>, storage: &Storage) -> Result<Option<Entry>> {
        let (table, restarts) = (&self.plan.table, self.plan.options.commits.restart);
        if restarts {
            for entry in unfinished
                .extract_if(.., |entry| entry.dropped.is_none() || !entry.has_table)
                .collect::<Vec<_>>()
            {
                rebuild::forget(self.session, &entry).await?;
                let rows = counted(entry.records, "row");
                self.run.reporter.notice(format!(
                    "forgot an unfinished run, which had committed {rows}; they are not taken back"
                ));
            }
        }
        unfinished.sort_by_key(|entry| (entry.dropped.is_none(), entry.request.names != self.request.names));
        let Some(entry) = unfinished.into_iter().next() else { return Ok(None) };

        let (name, changed) = (&entry.table_name, changed_flags(&entry.request, &self.request));
        let refusal = if entry.table != table.oid {
            tracker::changed(format!("{name} was recreated or renamed after a run on it stopped unfinished"))
        } else if entry.dropped.is_some() && self.request.way != Way::Rebuild {
            Error::refused(format!("an unfinished run has left {name} without its indexes"))
                .with_hint("repeat its command, with --rebuild-indexes, to finish it; or restore them with pghaul recover")
        } else if entry.dropped.is_some() && *name != table.name.shown() {
            Error::refused(format!("{name} was renamed while its indexes were off"))
                .with_hint("give it its name back first")
        } else if restarts || entry.commits == 0 {
            return Ok(Some(entry));
        } else if !storage.holds(&entry) {
            tracker::changed(format!(
                "{name} was truncated or rewritten after a run on it stopped unfinished"
            ))
        } else if !changed.is_empty() {
            tracker::changed(format!("an unfinished run on {name} had other options: {}", changed.join(", ")))
        } else {
            return Ok(Some(entry));
        };
        Err(about(&entry, refusal))
    }
}

fn about(earlier: &Entry, error: Error) -> Error {
    let (rows, input) = (counted(earlier.records, "row"), &earlier.request.first_input);
    error.with_detail(format!("the unfinished run began with {input}, and committed {rows}"))
}
