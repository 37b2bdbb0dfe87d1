//! `http://` and `https://`.

use std::io::{Cursor, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::header::{self, HeaderName, HeaderValue};
use reqwest::{Client, Response, StatusCode, redirect};
use url::Url;

use super::fault::{Cause, Fault};
use super::ranged::{Fetching, Ranged};
use super::transfer::{Body, OPEN_END, Transfer, Transport, retried};
use super::{CONNECT_TIMEOUT, READ_TIMEOUT, USER_AGENT, runtime};
use crate::model::{Error, ErrorKind, Result};
use crate::source::object::HEAD_BYTES;
use crate::source::pipe::Pipe;
use crate::source::{Bytes, Object, ReadAt, changed, read_head};

const MAX_REDIRECTS: usize = 10;

/// Asks for the first bytes, and learns from the reply what the server can do. A signed URL would
/// refuse HEAD.
pub fn find(url: &Url, name: String) -> Result<Arc<dyn Object>> {
    let reply = runtime()?.block_on(async {
        match retried(|| request(url, Some(0..HEAD_BYTES))).await {
            Err(fault) if fault.cause == Cause::Empty => retried(|| request(url, None)).await,
            reply => reply,
        }
    })?;
    let is_partial = reply.status() == StatusCode::PARTIAL_CONTENT;
    let page = Arc::new(Page { url: url.clone(), size: whole_size(&reply), version: version(&reply) });
    let mut bytes = match page.size {
        Some(size) if is_partial => {
            let transfer = Transfer::new(page.clone(), 0..size.min(HEAD_BYTES));
            let head = runtime()?.block_on(transfer.with_body(body(reply)).collect())?;
            // Without a version, only a zip's checksums would show that ranges don't belong together.
            if page.version.is_some() || head.starts_with(b"PK\x03\x04") {
                return Ok(Arc::new(Ranged::new(name, size, page, Fetching::OneRequest).with_head(&head)));
            }
            Download::start(page.clone(), None)
        }
        _ => Download::start(page.clone(), (!is_partial).then_some(reply)),
    };
    let head = read_head(&mut bytes)?;
    Ok(match page.version {
        Some(_) => Arc::new(Unranged { name: name.into(), page, head }),
        // Such a page may be made anew for each request.
        None => Arc::new(Pipe::new(name, Box::new(Cursor::new(head).chain(bytes))).remote()),
    })
}

fn client() -> Result<&'static Client> {
    static CLIENT: OnceLock<Result<Client>> = OnceLock::new();
    let builder = || {
        let redirects = redirect::Policy::custom(|attempt| {
            let was_encrypted = attempt.previous().iter().any(|url| url.scheme() == "https");
            if was_encrypted && attempt.url().scheme() != "https" {
                attempt.error("it redirects from https to plain http")
            } else {
                redirect::Policy::limited(MAX_REDIRECTS).redirect(attempt)
            }
        });
        let builder = Client::builder().connect_timeout(CONNECT_TIMEOUT).read_timeout(READ_TIMEOUT);
        // A referrer would hand the query, and any token in it, to the next server.
        builder.user_agent(USER_AGENT).redirect(redirects).referer(false)
    };
    // A container without root certificates can still use plain HTTP.
    let build = || builder().build().or_else(|_| builder().tls_certs_only([]).build());
    CLIENT.get_or_init(|| build().map_err(|cause| Fault::from(cause).into())).as_ref().map_err(Error::clone)
}

async fn request(url: &Url, range: Option<Range<u64>>) -> Result<Response, Fault> {
    let mut request = client()?.get(url.clone()).header(header::ACCEPT_ENCODING, "identity");
    if let Some(range) = &range {
        request = request.header(header::RANGE, format!("bytes={}-{}", range.start, range.end - 1));
    }
    let reply = request.send().await?;
    let start = content_range(&reply).map(|(start, _)| start);
    match reply.status() {
        StatusCode::OK => Ok(reply),
        StatusCode::PARTIAL_CONTENT if start.is_some() && start == range.map(|range| range.start) => {
            Ok(reply)
        }
        StatusCode::PARTIAL_CONTENT => Err(wrong_range()),
        status => {
            let seconds = text(&reply, header::RETRY_AFTER).and_then(|seconds| seconds.parse().ok());
            Err(Fault::of_status(status, "", seconds.map(Duration::from_secs)))
        }
    }
}

fn wrong_range() -> Fault {
    Error::new(ErrorKind::Io, "the server sent another range than the one asked for").into()
}

fn text(reply: &Response, name: HeaderName) -> Option<&str> {
    reply.headers().get(name)?.to_str().ok()
}

/// Where a partial reply starts, and the size of the whole.
fn content_range(reply: &Response) -> Option<(u64, Option<u64>)> {
    let (start, rest) = text(reply, header::CONTENT_RANGE)?.strip_prefix("bytes ")?.split_once('-')?;
    Some((start.parse().ok()?, rest.split_once('/')?.1.parse().ok()))
}

fn whole_size(reply: &Response) -> Option<u64> {
    if reply.status() == StatusCode::OK { reply.content_length() } else { content_range(reply)?.1 }
}

fn version(reply: &Response) -> Option<HeaderValue> {
    let headers = reply.headers();
    let version = headers.get(header::ETAG).or_else(|| headers.get(header::LAST_MODIFIED))?;
    // A clone would keep the connection's whole buffer.
    HeaderValue::from_bytes(version.as_bytes()).ok()
}

fn body(reply: Response) -> Body {
    reply.bytes_stream().map_err(Fault::from).boxed()
}

/// A URL, and what its first reply said of it.
struct Page {
    url: Url,
    size: Option<u64>,
    version: Option<HeaderValue>,
}

impl Page {
    /// Compares the replies' versions, since many servers ignore `If-Match`.
    async fn request(&self, range: Option<Range<u64>>) -> Result<Response, Fault> {
        let reply = request(&self.url, range).await?;
        let same_size = self.size.zip(whole_size(&reply)).is_none_or(|(old, new)| old == new);
        let same_version = self.version.is_none() || self.version == version(&reply);
        if same_size && same_version { Ok(reply) } else { Err(changed().into()) }
    }
}

impl Transport for Page {
    fn get(&self, range: Range<u64>) -> BoxFuture<'_, Result<Body, Fault>> {
        Box::pin(async move {
            let reply = self.request(Some(range.clone())).await?;
            if reply.status() == StatusCode::OK && range.start > 0 {
                Err(wrong_range())
            } else {
                Ok(body(reply))
            }
        })
    }
}

/// A page that can be read again, but only from its start.
struct Unranged {
    name: Arc<str>,
    page: Arc<Page>,
    head: Vec<u8>,
}

impl Object for Unranged {
    fn name(&self) -> &Arc<str> {
        &self.name
    }

    fn size(&self) -> Option<u64> {
        self.page.size
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn head(&self) -> Result<Vec<u8>> {
        Ok(self.head.clone())
    }

    fn open(&self) -> Result<Bytes> {
        Ok(Download::start(self.page.clone(), None))
    }

    fn random_access(&self) -> Result<Option<Arc<dyn ReadAt>>> {
        Ok(None)
    }
}

/// One pass over a page without ranges. After a break it fetches the page again, and passes over
/// the bytes that it had, which must be the same.
struct Download {
    page: Arc<Page>,
    received: Arc<Mutex<blake3::Hasher>>,
}

impl Download {
    fn start(page: Arc<Page>, reply: Option<Response>) -> Bytes {
        let range = 0..page.size.unwrap_or(OPEN_END);
        let download = Arc::new(Self { page, received: Arc::default() });
        let mut transfer = Transfer::new(download.clone(), range);
        if let Some(reply) = reply {
            transfer = transfer.with_body(download.recorded(body(reply)));
        }
        Box::new(transfer.into_reader())
    }

    fn recorded(&self, body: Body) -> Body {
        let received = self.received.clone();
        let record = move |bytes: &bytes::Bytes| {
            received.lock().unwrap_or_else(PoisonError::into_inner).update(bytes);
        };
        body.inspect_ok(record).boxed()
    }
}

impl Transport for Download {
    fn get(&self, range: Range<u64>) -> BoxFuture<'_, Result<Body, Fault>> {
        Box::pin(async move {
            let mut body = body(self.page.request(None).await?);
            let (mut repeated, mut rest) = (blake3::Hasher::new(), bytes::Bytes::new());
            while repeated.count() < range.start {
                rest = body.next().await.ok_or_else(changed)??;
                let length = (range.start - repeated.count()).min(rest.len() as u64);
                repeated.update(&rest.split_to(length as usize));
            }
            if repeated.finalize() != self.received.lock().unwrap_or_else(PoisonError::into_inner).finalize()
            {
                return Err(changed().into());
            }
            Ok(self.recorded(stream::iter([Ok(rest)]).chain(body).boxed()))
        })
    }
}
