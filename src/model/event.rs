use std::sync::Arc;

/// What a load tells its caller while it runs. Texts may quote the input, so escape them before
/// they reach a terminal.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// Something that the user should know: a skipped column, a detected dialect.
    Notice(String),
    /// Something for `-v`.
    Detail(String),
    /// How far the input has been read.
    Progress(Progress),
    /// A step after or before the rows, such as an index build. Repeated as `fraction` grows.
    Phase { name: String, fraction: Option<f64> },
}

#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Progress {
    pub rows: u64,
    /// Bytes as they are stored, so compressed ones for a compressed input.
    pub bytes: u64,
    pub total_bytes: Option<u64>,
}

/// Hands events to the caller, from any thread.
#[derive(Clone)]
pub struct Reporter(Arc<dyn Fn(Event) + Send + Sync>);

impl Reporter {
    pub fn new(listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self(Arc::new(listener))
    }

    pub fn silent() -> Self {
        Self::new(drop)
    }

    pub fn send(&self, event: Event) {
        (self.0)(event);
    }

    pub fn notice(&self, text: impl Into<String>) {
        self.send(Event::Notice(text.into()));
    }

    pub fn detail(&self, text: impl Into<String>) {
        self.send(Event::Detail(text.into()));
    }

    pub fn phase(&self, name: impl Into<String>, fraction: Option<f64>) {
        self.send(Event::Phase { name: name.into(), fraction });
    }
}
