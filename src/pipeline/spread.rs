//! Runs work over inputs on several threads, and yields the results in the order of cutting.
//!
//! A thread takes an open input, cuts one piece from it, puts it back for the next thread, and
//! processes the piece while that is still in its cache.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use tokio::sync::{mpsc, oneshot};

use crate::model::{Error, ErrorKind, Result};

/// What a piece weighs at least, so that the number of waiting results is bounded too.
const MIN_WEIGHT: usize = 8 * 1024;

pub trait Work: Send + Sync + 'static {
    /// An open input.
    type Cursor: Send;
    type Piece;
    type Output: Send;

    fn input_count(&self) -> usize;
    fn open(&self, input: usize) -> Result<Self::Cursor>;
    /// The next piece, and the memory that it stands for. Never called twice at once on one input.
    fn cut(&self, cursor: &mut Self::Cursor) -> Result<Option<(Self::Piece, usize)>>;
    fn process(&self, piece: Self::Piece) -> Result<Self::Output>;
}

#[derive(Clone, Copy, Debug)]
pub struct Spread {
    pub threads: usize,
    /// How many inputs are read at once. With 1, results come in input order.
    pub open_inputs: usize,
    /// Cutting pauses while pieces of this weight wait to be taken.
    pub queue_bytes: usize,
}

type Slot<T> = (oneshot::Receiver<Result<T>>, usize);

/// Dropping it stops the threads.
pub struct Outputs<T> {
    slots: mpsc::UnboundedReceiver<Slot<T>>,
    awaited: Option<Slot<T>>,
    budget: Arc<Budget>,
}

impl<T> Outputs<T> {
    /// Loses nothing if it is cancelled.
    pub async fn next(&mut self) -> Result<Option<T>> {
        if self.awaited.is_none() {
            self.awaited = self.slots.recv().await;
        }
        let Some((result, weight)) = &mut self.awaited else { return Ok(None) };
        let result = result.await.unwrap_or_else(|_| Err(thread_died()));
        self.budget.update(|state| state.waiting -= *weight);
        self.awaited = None;
        result.map(Some)
    }
}

impl<T> Drop for Outputs<T> {
    fn drop(&mut self) {
        self.budget.update(|state| state.is_closed = true);
    }
}

pub fn spread<W: Work>(work: Arc<W>, settings: Spread) -> Result<Outputs<W::Output>> {
    // Having freed a block of some size, glibc keeps twice as much free memory. It would otherwise
    // return the pieces' buffers to the kernel, and fault them in again, all the time.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(settings.queue_bytes)));
    let (sender, slots) = mpsc::unbounded_channel();
    let budget =
        Arc::new(Budget { state: Mutex::default(), changed: Condvar::new(), limit: settings.queue_bytes });
    let outputs = Outputs { slots, awaited: None, budget: budget.clone() };
    let inputs = Mutex::new(Inputs { idle: VecDeque::new(), open: 0, next: 0, has_failed: false });
    let crew = Arc::new(Crew { work, settings, inputs, input_returned: Condvar::new(), budget, sender });
    for _ in 0..settings.threads.max(1) {
        let crew = crew.clone();
        // Never joined: one may be blocked on a pipe that stays open.
        thread::Builder::new()
            .name("pghaul-encode".to_owned())
            .spawn(move || {
                let outcome = catch_unwind(AssertUnwindSafe(|| crew.run()));
                if let Err(error) = outcome.unwrap_or_else(|_| Err(thread_died())) {
                    crew.fail(error);
                }
            })
            .map_err(|cause| Error::io("start a thread", cause))?;
    }
    Ok(outputs)
}

/// Runs blocking work on a thread that nobody waits for once the future is dropped.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (sender, result) = oneshot::channel();
    thread::Builder::new()
        .spawn(move || sender.send(work()).ok())
        .map_err(|cause| Error::io("start a thread", cause))?;
    result.await.unwrap_or_else(|_| Err(thread_died()))
}

fn thread_died() -> Error {
    Error::new(ErrorKind::Io, "a thread of pghaul failed")
        .with_hint("this is a bug in pghaul; please report it")
}

struct Budget {
    state: Mutex<BudgetState>,
    changed: Condvar,
    limit: usize,
}

#[derive(Default)]
struct BudgetState {
    waiting: usize,
    is_closed: bool,
}

impl Budget {
    fn update(&self, change: impl FnOnce(&mut BudgetState)) {
        let mut state = lock(&self.state);
        change(&mut state);
        // Waking the threads for several pieces at a time saves context switches.
        if state.is_closed || state.waiting <= self.limit / 2 {
            self.changed.notify_all();
        }
    }

    /// False once nobody wants the results.
    fn wait_for_room(&self) -> bool {
        let is_full = |state: &mut BudgetState| !state.is_closed && state.waiting > self.limit;
        !self.changed.wait_while(lock(&self.state), is_full).unwrap_or_else(PoisonError::into_inner).is_closed
    }
}

struct Inputs<C> {
    idle: VecDeque<C>,
    /// The idle ones, and those that a thread holds.
    open: usize,
    next: usize,
    has_failed: bool,
}

struct Crew<W: Work> {
    work: Arc<W>,
    settings: Spread,
    inputs: Mutex<Inputs<W::Cursor>>,
    input_returned: Condvar,
    budget: Arc<Budget>,
    sender: mpsc::UnboundedSender<Slot<W::Output>>,
}

impl<W: Work> Crew<W> {
    fn run(&self) -> Result<()> {
        while let Some(mut cursor) = self.take_input()? {
            if !self.budget.wait_for_room() {
                return Err(Error::interrupted());
            }
            let Some((piece, weight)) = self.work.cut(&mut cursor)? else {
                drop(cursor);
                lock(&self.inputs).open -= 1;
                continue;
            };
            let result = self.reserve_slot(weight.max(MIN_WEIGHT));
            lock(&self.inputs).idle.push_back(cursor);
            self.input_returned.notify_one();
            let _ = result.send(self.work.process(piece));
        }
        self.input_returned.notify_all();
        Ok(())
    }

    /// `None` once every input is finished.
    fn take_input(&self) -> Result<Option<W::Cursor>> {
        let mut inputs = lock(&self.inputs);
        while !inputs.has_failed {
            if let Some(cursor) = inputs.idle.pop_front() {
                return Ok(Some(cursor));
            }
            if inputs.next < self.work.input_count() && inputs.open < self.settings.open_inputs.max(1) {
                let index = inputs.next;
                (inputs.next, inputs.open) = (index + 1, inputs.open + 1);
                drop(inputs);
                return self.work.open(index).map(Some);
            }
            if inputs.open == 0 {
                break;
            }
            inputs = self.input_returned.wait(inputs).unwrap_or_else(PoisonError::into_inner);
        }
        Ok(None)
    }

    fn reserve_slot(&self, weight: usize) -> oneshot::Sender<Result<W::Output>> {
        let (result, slot) = oneshot::channel();
        lock(&self.budget.state).waiting += weight;
        let _ = self.sender.send((slot, weight));
        result
    }

    fn fail(&self, error: Error) {
        let _ = self.reserve_slot(0).send(Err(error));
        lock(&self.inputs).has_failed = true;
        self.input_returned.notify_all();
    }
}

/// A thread that panicked has failed the load already, so what it left behind does no harm.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
