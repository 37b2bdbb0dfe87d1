//! A loopback server with one bucket, `b`. It follows the XML API that S3 and GCS share, which for
//! a single object is plain HTTP, and it misbehaves on request.

// Each test binary that includes this uses its own part.
#![allow(dead_code)]

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use crate::support::{Db, Run};

const PAGE_KEYS: usize = 1000;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: HashMap<String, String>,
    headers: HashMap<String, String>,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn range(&self) -> Option<(usize, usize)> {
        let (first, last) = self.header("range").strip_prefix("bytes=")?.split_once('-')?;
        Some((first.parse().unwrap(), last.parse::<usize>().unwrap() + 1))
    }

    pub fn without(&self, header: &str) -> Self {
        let mut request = self.clone();
        request.headers.remove(header);
        request
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: BTreeMap<&'static str, String>,
    pub body: Bytes,
    /// The connection closes after this many bytes of the body.
    pub cut_after: Option<usize>,
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Bytes>) -> Self {
        Self { status, headers: BTreeMap::new(), body: body.into(), cut_after: None }
    }

    pub fn error(status: u16, code: &str) -> Self {
        Self::new(status, format!("<Error><Code>{code}</Code><Message>As asked.</Message></Error>"))
    }

    pub fn with(mut self, header: &'static str, value: impl ToString) -> Self {
        self.headers.insert(header, value.to_string());
        self
    }

    pub fn without(mut self, header: &str) -> Self {
        self.headers.remove(header);
        self
    }
}

type Behaviour = Arc<dyn Fn(&Store, &Request) -> Reply + Send + Sync>;

#[derive(Clone)]
pub struct Store {
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// With their entity tags.
    objects: BTreeMap<String, (Bytes, String)>,
    requests: Vec<Request>,
    behaviour: Option<Behaviour>,
}

impl Store {
    pub fn start() -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let store = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let server = store.clone();
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let server = server.clone();
                std::thread::spawn(move || server.serve(connection));
            }
        });
        store
    }

    pub fn put(&self, key: &str, content: impl AsRef<[u8]>) {
        let tag = format!("\"{:.32}\"", blake3::hash(content.as_ref()).to_hex());
        self.state
            .lock()
            .unwrap()
            .objects
            .insert(key.into(), (Bytes::copy_from_slice(content.as_ref()), tag));
    }

    /// Replaces the server's answers. `answer` still gives the proper ones.
    pub fn behave(&self, behaviour: impl Fn(&Store, &Request) -> Reply + Send + Sync + 'static) {
        self.state.lock().unwrap().behaviour = Some(Arc::new(behaviour));
    }

    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }

    /// The URLs of a key in each scheme.
    pub fn urls(&self, key: &str) -> [String; 3] {
        [format!("s3://b/{key}"), format!("gs://b/{key}"), format!("{}/b/{key}", self.url)]
    }

    /// The binary, with both clouds' endpoints here, no credentials, and nowhere to spool.
    pub fn pghaul(&self, db: &Db, arguments: &str) -> Run {
        let run = db.pghaul(arguments).env("TMPDIR", "missing");
        run.env("AWS_ENDPOINT_URL", &self.url).env("GOOGLE_BASE_URL", &self.url)
    }

    pub fn load(&self, db: &Db, inputs: &str) -> Run {
        self.pghaul(db, &format!("load {inputs} -t t --anonymous"))
    }

    pub fn answer(&self, request: &Request) -> Reply {
        let objects = &self.state.lock().unwrap().objects;
        let key = match request.path.strip_prefix("/b") {
            Some("" | "/") => return list(objects, &request.query),
            Some(key) if key.starts_with('/') => &key[1..],
            _ => return Reply::error(404, "NoSuchBucket"),
        };
        let Some((content, tag)) = objects.get(key) else { return Reply::error(404, "NoSuchKey") };
        let reply = match request.range() {
            _ if !["", tag].contains(&request.header("if-match")) => Reply::error(412, "PreconditionFailed"),
            Some((start, _)) if start >= content.len() => Reply::error(416, "InvalidRange"),
            Some((start, end)) => {
                let end = end.min(content.len());
                let range = format!("bytes {start}-{}/{}", end - 1, content.len());
                Reply::new(206, content.slice(start..end)).with("content-range", range)
            }
            None => Reply::new(200, content.clone()),
        };
        reply.with("etag", tag).with("last-modified", "Mon, 03 Jun 2024 10:00:00 GMT")
    }

    fn serve(&self, mut connection: TcpStream) -> Option<()> {
        connection.set_nodelay(true).ok()?;
        let mut incoming = BufReader::new(connection.try_clone().ok()?);
        loop {
            let request = read_request(&mut incoming)?;
            let behaviour = {
                let mut state = self.state.lock().unwrap();
                state.requests.push(request.clone());
                state.behaviour.clone()
            };
            let reply = behaviour.map_or_else(|| self.answer(&request), |behave| behave(self, &request));
            let headers: String =
                reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
            let (status, length) = (reply.status, reply.body.len());
            let head = format!("HTTP/1.1 {status} -\r\ncontent-length: {length}\r\n{headers}\r\n");
            connection.write_all(head.as_bytes()).ok()?;
            if request.method != "HEAD" {
                let sent = reply.cut_after.unwrap_or(length).min(length);
                connection.write_all(&reply.body[..sent]).ok().filter(|()| sent == length)?;
            }
        }
    }
}

fn read_request(incoming: &mut BufReader<TcpStream>) -> Option<Request> {
    let mut lines = incoming.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next()?;
    let (method, target) = first.strip_suffix(" HTTP/1.1")?.split_once(' ')?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let header =
        |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
    let request = Request {
        method: method.into(),
        path: percent_encoding::percent_decode_str(path).decode_utf8_lossy().into(),
        query: url::form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
        headers: lines.filter_map(header).collect(),
    };
    incoming.read_exact(&mut vec![0; request.header("content-length").parse().unwrap_or(0)]).ok()?;
    Some(request)
}

/// ListObjectsV2. The continuation token is the last name of the page.
fn list(objects: &BTreeMap<String, (Bytes, String)>, query: &HashMap<String, String>) -> Reply {
    let parameter = |name: &str| query.get(name).map_or("", String::as_str);
    let prefix = parameter("prefix");
    let folder_of = |key: &str| key[prefix.len()..].find('/').filter(|_| parameter("delimiter") == "/");
    let names: BTreeSet<(&str, bool)> = (objects.keys().filter(|key| key.starts_with(prefix)))
        .map(|key| folder_of(key).map_or((&key[..], false), |end| (&key[..=prefix.len() + end], true)))
        .filter(|(name, _)| *name > parameter("continuation-token"))
        .collect();
    let mut page = String::new();
    for (name, is_folder) in names.iter().take(PAGE_KEYS) {
        page += &match objects.get(*name).filter(|_| !is_folder) {
            None => format!("<CommonPrefixes><Prefix>{name}</Prefix></CommonPrefixes>"),
            Some((content, tag)) => format!(
                "<Contents><Key>{name}</Key><Size>{}</Size><ETag>{tag}</ETag>\
                 <LastModified>2024-06-03T10:00:00.000Z</LastModified></Contents>",
                content.len()
            ),
        };
    }
    if let Some((last, _)) = names.iter().nth(PAGE_KEYS - 1).filter(|_| names.len() > PAGE_KEYS) {
        page += &format!("<NextContinuationToken>{last}</NextContinuationToken>");
    }
    Reply::new(200, format!("<ListBucketResult>{page}</ListBucketResult>"))
}
