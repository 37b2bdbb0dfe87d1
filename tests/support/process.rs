//! Running a program apart from the user's settings, and judging what it did.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Db, Proxy, Server, TIME_LIMIT, wait_for};

/// Unless a test names its own server, whatever a client would contact by default is a loopback
/// port on which nothing listens.
const DEAD_ENDS: [(&str, &str); 8] = [
    ("PGHOST", "127.0.0.1"),
    ("PGPORT", "1"),
    ("AWS_ENDPOINT_URL", "http://127.0.0.1:1"),
    ("AWS_METADATA_ENDPOINT", "http://127.0.0.1:1"),
    ("GOOGLE_BASE_URL", "http://127.0.0.1:1"),
    ("GCE_METADATA_HOST", "127.0.0.1:1"),
    ("GCE_METADATA_ROOT", "127.0.0.1:1"),
    ("GCE_METADATA_IP", "127.0.0.1:1"),
];

/// A program that has yet to start.
#[must_use = "nothing happens until `run` or `spawn`"]
pub struct Run {
    command: Command,
    stdin: Vec<u8>,
    time_limit: Duration,
}

#[allow(clippy::wrong_self_convention)] // "As" names a role here, not a conversion.
impl Run {
    /// `folder` is its working, home and temporary folder. It inherits only `PATH`.
    pub fn new(program: impl AsRef<OsStr>, folder: &Path) -> Self {
        let mut command = Command::new(program);
        command.current_dir(folder).env_clear().envs(DEAD_ENDS);
        command.env("HOME", folder).env("TMPDIR", folder);
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        Self { command, stdin: Vec::new(), time_limit: TIME_LIMIT }
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn env_remove(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn as_role(self, role: &str) -> Self {
        self.env("PGUSER", role)
    }

    pub fn as_superuser(self, db: &Db) -> Self {
        self.as_role(Server::SUPERUSER).env("PGPASSWORD", &db.server.superuser_password)
    }

    /// Connects to the database through `proxy`.
    pub fn through(self, proxy: &Proxy) -> Self {
        self.env("PGPORT", proxy.port().to_string())
    }

    /// What `run` writes to the program's stdin, which is a pipe.
    pub fn stdin(mut self, content: impl AsRef<[u8]>) -> Self {
        self.stdin = content.as_ref().to_vec();
        self
    }

    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = limit;
        self
    }

    /// Runs the program to its end.
    #[track_caller]
    pub fn run(mut self) -> Outcome {
        let content = std::mem::take(&mut self.stdin);
        let mut running = self.spawn();
        let mut pipe = running.take_stdin();
        // The write fails if the program ends without reading everything, as it may.
        std::thread::spawn(move || pipe.write_all(&content));
        running.wait()
    }

    /// Starts the program, with its stdin left open for [`Running::write`].
    pub fn spawn(mut self) -> Running {
        // Files, unlike pipes, never fill up and can be read at any time.
        let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        self.command.stdin(Stdio::piped());
        self.command.stdout(stdout.try_clone().unwrap());
        self.command.stderr(stderr.try_clone().unwrap());
        let child = self.command.spawn();
        Running {
            child: child.unwrap_or_else(|error| panic!("{:?}: {error}", self.command)),
            stdout,
            stderr,
            deadline: Instant::now() + self.time_limit,
        }
    }

    /// The bare command, for a test that needs its own pipes or a terminal.
    pub fn into_command(self) -> Command {
        self.command
    }
}

/// A started program, killed on drop.
pub struct Running {
    child: Child,
    stdout: File,
    stderr: File,
    deadline: Instant,
}

impl Running {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn write(&mut self, content: impl AsRef<[u8]>) {
        let pipe = self.child.stdin.as_mut().expect("stdin was taken");
        pipe.write_all(content.as_ref()).unwrap();
    }

    /// Dropping the result ends the program's input.
    pub fn take_stdin(&mut self) -> ChildStdin {
        self.child.stdin.take().expect("stdin was taken")
    }

    /// Sends a signal such as `INT`, `TERM` or `KILL`.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.id());
        let status = Command::new("sh").args(["-c", &kill]).status().unwrap();
        assert!(status.success(), "{kill} failed");
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// What it has written to stderr so far.
    pub fn stderr(&self) -> String {
        text_of(&self.stderr)
    }

    #[track_caller]
    pub fn wait_until_it_says(&self, text: &str) {
        wait_for(text, || self.stderr().contains(text));
    }

    /// Waits for the end. Stdin stays open, unless it was taken and dropped.
    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        while !self.has_ended() {
            let in_time = Instant::now() < self.deadline;
            assert!(in_time, "the program hangs. Its stderr:\n{}", self.stderr());
            std::thread::sleep(Duration::from_millis(3));
        }
        let status = self.child.wait().unwrap();
        Outcome {
            code: status.code().or(status.signal().map(|n| -n)).unwrap(),
            stdout: text_of(&self.stdout),
            stderr: self.stderr(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn text_of(file: &File) -> String {
    let mut bytes = vec![0; file.metadata().unwrap().len() as usize];
    file.read_exact_at(&mut bytes, 0).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// How a program ended. The assertions chain, and show its whole output when they fail.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The exit code, or minus the signal that killed it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == code, "expected exit code {code}\n{self}");
        self
    }

    /// Stderr contains `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected {text:?}\n{self}");
        self
    }

    /// Neither stderr nor stdout contains `text`.
    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        let found = self.stderr.contains(text) || self.stdout.contains(text);
        assert!(!found, "did not expect {text:?}\n{self}");
        self
    }

    /// The object that `--json` printed has this number under `key`.
    #[track_caller]
    pub fn counts(self, key: &str, expected: u64) -> Self {
        let matches = self.json()[key] == expected;
        assert!(matches, "expected {key} to be {expected}\n{self}");
        self
    }

    /// The object that `--json` printed.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("stdout is not one JSON value: {error}\n{self}"),
        }
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        writeln!(f, "exit code: {}", self.code)?;
        write!(f, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr)
    }
}
