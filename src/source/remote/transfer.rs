//! Requests that outlast faults.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, Bytes};
use futures_util::future::BoxFuture;
use futures_util::stream::{BoxStream, StreamExt};

use super::fault::{Cause, Fault};
use super::runtime;
use crate::model::Result;

/// With pauses that double, a transfer outlasts about a minute without a byte.
const RETRIES: u32 = 12;
/// A server that has never answered is more likely misspelt than down.
const FIRST_CONTACT_RETRIES: u32 = 2;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
const LONGEST_ASKED_PAUSE: Duration = Duration::from_secs(60);

/// The end of a range whose object has no known size.
pub const OPEN_END: u64 = u64::MAX;

pub type Body = BoxStream<'static, Result<Bytes, Fault>>;

/// One version of one remote object.
pub trait Transport: Send + Sync + 'static {
    /// One request, not retried. It fails if the object has changed.
    fn get(&self, range: Range<u64>) -> BoxFuture<'_, Result<Body, Fault>>;
}

/// Waits before another try, or gives the fault back.
async fn pause(fault: Fault, failures: &mut u32, unreachable_retries: u32) -> Result<(), Fault> {
    let asked = match fault.cause {
        Cause::Passing(asked) if *failures < RETRIES => asked.unwrap_or_default(),
        Cause::Unreachable if *failures < unreachable_retries => Duration::ZERO,
        _ => return Err(fault),
    };
    let longest = (FIRST_PAUSE * (1 << *failures)).min(LONGEST_PAUSE);
    *failures += 1;
    // At random, so that throttled requests don't come back together.
    let own = longest.mul_f64(0.5 + fastrand::f64() / 2.0);
    tokio::time::sleep(own.max(asked.min(LONGEST_ASKED_PAUSE))).await;
    Ok(())
}

/// Repeats a request for something's description until it is answered.
pub async fn retried<T, F>(request: impl Fn() -> F) -> Result<T, Fault>
where
    F: Future<Output = Result<T, Fault>>,
{
    let mut failures = 0;
    loop {
        match request().await {
            Ok(answer) => return Ok(answer),
            Err(fault) => pause(fault, &mut failures, FIRST_CONTACT_RETRIES).await?,
        }
    }
}

/// The bytes of a range. After a break it continues from its byte, however often that happens.
pub struct Transfer {
    transport: Arc<dyn Transport>,
    rest: Range<u64>,
    body: Option<Body>,
}

impl Transfer {
    pub fn new(transport: Arc<dyn Transport>, range: Range<u64>) -> Self {
        Self { transport, rest: range, body: None }
    }

    /// Begins with a reply that has already come.
    pub fn with_body(self, body: Body) -> Self {
        Self { body: Some(body), ..self }
    }

    pub async fn collect(mut self) -> Result<Bytes> {
        let mut all = Vec::with_capacity((self.rest.end - self.rest.start) as usize);
        while let Some(bytes) = self.next().await? {
            all.extend_from_slice(&bytes);
        }
        Ok(all.into())
    }

    pub fn into_reader(mut self) -> impl Read + Send {
        Pieces::new(move || runtime()?.block_on(self.next()))
    }

    async fn next(&mut self) -> Result<Option<Bytes>> {
        let mut failures = 0;
        while !self.rest.is_empty() {
            match self.receive().await {
                Ok(bytes) if bytes.is_empty() => {}
                Ok(bytes) => return Ok(Some(bytes)),
                Err(fault) => pause(fault, &mut failures, RETRIES).await?,
            }
        }
        // Reading a reply to its end keeps its connection for the next request.
        if let Some(mut body) = self.body.take() {
            body.next().await;
        }
        Ok(None)
    }

    async fn receive(&mut self) -> Result<Bytes, Fault> {
        let mut body = match self.body.take() {
            Some(body) => body,
            None => self.transport.get(self.rest.clone()).await?,
        };
        let mut bytes = match body.next().await {
            Some(bytes) => bytes?,
            None if self.rest.end == OPEN_END => {
                self.rest.end = self.rest.start;
                return Ok(Bytes::new());
            }
            None => return Err(Fault::cut_short()),
        };
        bytes.truncate(usize::try_from(self.rest.end - self.rest.start).unwrap_or(usize::MAX));
        self.rest.start += bytes.len() as u64;
        self.body = Some(body);
        Ok(bytes)
    }
}

/// Reads the pieces that a function gives, until it gives none.
pub struct Pieces<F> {
    next: F,
    piece: Bytes,
}

impl<F: FnMut() -> Result<Option<Bytes>>> Pieces<F> {
    pub fn new(next: F) -> Self {
        Self { next, piece: Bytes::new() }
    }
}

impl<F: FnMut() -> Result<Option<Bytes>>> Read for Pieces<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.piece.is_empty() {
            // Frees the last piece before the next is asked for.
            self.piece = Bytes::new();
            self.piece = (self.next)()?.unwrap_or_default();
        }
        (&mut self.piece).reader().read(buffer)
    }
}
