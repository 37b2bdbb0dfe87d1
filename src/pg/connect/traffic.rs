//! Follows the messages on a connection, for what tokio-postgres keeps to itself: whether a
//! transaction is open, whether an answer is due, and what a dying server said last.
//!
//! Only headers and a few short messages are read, so rows cost nothing.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use postgres_protocol::message::backend as tags;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::task::AbortHandle;
use tokio_postgres::tls::{ChannelBinding, TlsStream};

use super::error::from_fatal;
use super::settings::Login;
use crate::model::Error;

/// A tag and a length.
const HEADER: usize = 5;
/// Room for the start of any message that is read here, which for an error includes its text.
const KEPT: usize = 1024;

/// What is known about one connection.
pub(super) struct Traffic(Mutex<State>);

pub(super) struct State {
    pub encrypted: bool,
    /// What the server asked for, once it has.
    pub login: Option<Login>,
    /// The process and the secret that a cancel request names. A pooler makes both up.
    pub key: (i32, i32),
    /// The process that serves the open transaction, and how long it waits for a lock.
    pub transaction: Option<(i32, Duration)>,
    /// Whether the latest statement to complete did so as a COMMIT.
    pub committed: bool,
    /// When bytes last came in.
    pub heard: Instant,
    /// When bytes last came in or went out.
    pub moved: Instant,
    pub busy_since: Instant,
    /// Why the connection ended, where tokio-postgres would only say that it is closed.
    pub last_words: Option<Error>,
    pub task: Option<AbortHandle>,
    pub in_transaction: bool,
    copying: bool,
    answers_due: usize,
    write_blocked: bool,
}

impl Traffic {
    pub fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::new(State {
            encrypted: false,
            login: None,
            key: (0, 0),
            transaction: None,
            committed: false,
            heard: Instant::now(),
            moved: Instant::now(),
            busy_since: Instant::now(),
            last_words: None,
            task: None,
            in_transaction: false,
            copying: false,
            answers_due: 0,
            write_blocked: false,
        })))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.0)
    }
}

/// Nothing panics while it holds one of this module's locks, so poison is passed over.
pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl State {
    /// A statement is under way, though it may be a COPY that waits for our rows.
    pub fn is_busy(&self) -> bool {
        self.copying || self.is_waiting()
    }

    /// The next move is the server's.
    pub fn is_waiting(&self) -> bool {
        self.answers_due > 0 || self.write_blocked
    }

    pub fn is_reusable(&self) -> bool {
        !self.is_busy() && !self.in_transaction && self.transaction.is_none() && self.last_words.is_none()
    }

    /// Closes the connection, which fails whatever waits on it.
    pub fn sever(&mut self, reason: Error) {
        self.last_words.get_or_insert(reason);
        (self.answers_due, self.copying, self.write_blocked) = (0, false, false);
        if let Some(task) = &self.task {
            task.abort();
        }
    }

    fn sent(&mut self, tag: u8) {
        // Query and Sync are each answered by one ReadyForQuery.
        if matches!(tag, b'Q' | b'S') {
            if !self.copying && self.answers_due == 0 {
                self.busy_since = Instant::now();
            }
            self.answers_due += 1;
        }
    }

    fn received(&mut self, tag: u8, body: &[u8]) {
        let mut numbers = body.as_chunks().0.iter().map(|bytes| i32::from_be_bytes(*bytes));
        match tag {
            tags::AUTHENTICATION_TAG => match numbers.next() {
                Some(0) => self.login = self.login.or(Some(Login::Unasked)),
                Some(3) => self.login = Some(Login::Password),
                Some(5) => self.login = Some(Login::Md5),
                Some(10) => self.login = Some(Login::Scram),
                _ => {}
            },
            tags::BACKEND_KEY_DATA_TAG => self.key = numbers.next().zip(numbers.next()).unwrap_or_default(),
            tags::COMMAND_COMPLETE_TAG => self.committed = body == b"COMMIT\0",
            tags::COPY_IN_RESPONSE_TAG => {
                // The server passes over the Sync that came with the COPY statement.
                self.answers_due = self.answers_due.saturating_sub(1);
                self.copying = true;
            }
            tags::ERROR_RESPONSE_TAG => self.last_words = self.last_words.take().or_else(|| from_fatal(body)),
            tags::READY_FOR_QUERY_TAG => {
                self.answers_due = self.answers_due.saturating_sub(1);
                self.copying = false;
                self.in_transaction = body != b"I";
            }
            _ => {}
        }
    }
}

/// Finds the messages in one direction of a connection, however its bytes are cut up.
#[derive(Default)]
struct Messages {
    /// The header of the current message, and the start of its body.
    start: Vec<u8>,
    body_left: usize,
}

impl Messages {
    fn scan(&mut self, mut bytes: &[u8], mut found: impl FnMut(u8, &[u8])) {
        while !bytes.is_empty() {
            let in_header = self.start.len() < HEADER;
            let wanted = if in_header { HEADER - self.start.len() } else { self.body_left };
            let (piece, rest) = bytes.split_at(wanted.min(bytes.len()));
            bytes = rest;
            self.start.extend_from_slice(&piece[..piece.len().min(KEPT - self.start.len())]);
            let Some((&[tag, length @ ..], body)) = self.start.split_first_chunk::<HEADER>() else {
                continue;
            };
            self.body_left = match in_header {
                true => (u32::from_be_bytes(length) as usize).saturating_sub(length.len()),
                false => self.body_left - piece.len(),
            };
            if self.body_left == 0 {
                found(tag, body);
                self.start.clear();
            }
        }
    }
}

pub(super) trait Transport: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Transport for T {}

/// A connection above its encryption, which keeps its `Traffic` up to date.
pub(super) struct Tapped {
    transport: Box<dyn Transport>,
    /// tokio-postgres asks for it once, during the login.
    binding: Mutex<Option<ChannelBinding>>,
    allowed_logins: Vec<Login>,
    traffic: Arc<Traffic>,
    incoming: Messages,
    outgoing: Messages,
    /// The driver's first write is its start-up message, which `Dialer` has already sent in its own words.
    skips_write: bool,
}

impl Tapped {
    pub fn new(
        transport: Box<dyn Transport>,
        binding: Option<ChannelBinding>,
        allowed_logins: Vec<Login>,
        traffic: Arc<Traffic>,
    ) -> Self {
        Self {
            transport,
            binding: binding.into(),
            allowed_logins,
            traffic,
            incoming: Messages::default(),
            outgoing: Messages::default(),
            skips_write: true,
        }
    }
}

impl AsyncRead for Tapped {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        let before = buffer.filled().len();
        ready!(Pin::new(&mut this.transport).poll_read(cx, buffer))?;
        let mut state = this.traffic.state();
        state.heard = Instant::now();
        state.moved = state.heard;
        // Failing here keeps the password from being sent.
        let mut forbidden = false;
        this.incoming.scan(&buffer.filled()[before..], |tag, body| {
            state.received(tag, body);
            forbidden |= state.login.is_some_and(|login| !this.allowed_logins.contains(&login));
        });
        if forbidden {
            let fault =
                Error::refused("the server's way of authenticating is not one that require_auth allows");
            return Poll::Ready(Err(fault.into()));
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Tapped {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        if std::mem::take(&mut this.skips_write) {
            return Poll::Ready(Ok(bytes.len()));
        }
        let outcome = Pin::new(&mut this.transport).poll_write(cx, bytes);
        let mut state = this.traffic.state();
        state.write_blocked = outcome.is_pending();
        if let Poll::Ready(Ok(written)) = outcome {
            state.moved = Instant::now();
            this.outgoing.scan(&bytes[..written], |tag, _| state.sent(tag));
        }
        outcome
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.transport).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.transport).poll_shutdown(cx)
    }
}

impl TlsStream for Tapped {
    fn channel_binding(&self) -> ChannelBinding {
        locked(&self.binding).take().unwrap_or_else(ChannelBinding::none)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_found_wherever_the_bytes_are_cut() {
        let sent = [(b'S', vec![]), (b'd', vec![b'Z'; 3 * KEPT]), (b'Z', b"I".to_vec()), (b'c', vec![])];
        let frame = |(tag, body): &(u8, Vec<u8>)| {
            [&[*tag][..], &(body.len() as u32 + 4).to_be_bytes(), body].concat()
        };
        let bytes: Vec<u8> = sent.iter().flat_map(frame).collect();
        let expected = sent.map(|(tag, body)| (tag, body[..body.len().min(KEPT - HEADER)].to_vec()));
        for size in (1..20).chain([KEPT, bytes.len()]) {
            let (mut messages, mut found) = (Messages::default(), Vec::new());
            for piece in bytes.chunks(size) {
                messages.scan(piece, |tag, body| found.push((tag, body.to_vec())));
            }
            assert_eq!(found, expected, "pieces of {size}");
        }
    }
}
