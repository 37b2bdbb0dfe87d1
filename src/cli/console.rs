//! Shows events on stderr: a bar on a terminal, and occasional plain lines elsewhere.

use std::io::{IsTerminal, Write, stderr};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use super::OutputOptions;
use crate::model::{Event, Progress, grouped, printable};
use crate::pipeline::lock;

/// A load that ends sooner shows no bar, which would only flicker.
const BAR_PERIOD: Duration = Duration::from_millis(100);
const LINE_PERIOD: Duration = Duration::from_secs(5);
/// Lines get rarer, so that a load of hours doesn't fill its log.
const LONGEST_LINE_PERIOD: Duration = Duration::from_secs(60);
const BAR_STEPS: u64 = 1000;

/// Prints a line on stderr. Nothing in it can act on a terminal, and a closed stderr is no error.
pub fn say(line: &str) {
    let _ = stderr().write_all(format!("{}\n", printable(line)).as_bytes());
}

pub struct Console {
    is_quiet: bool,
    is_verbose: bool,
    shows_progress: bool,
    is_terminal: bool,
    state: Mutex<State>,
}

struct State {
    bar: Option<ProgressBar>,
    last_shown: Instant,
    line_period: Duration,
    /// When the rows began to flow, and how many the latest event had.
    flow: Option<(Instant, u64)>,
    phase: Option<String>,
    is_closed: bool,
}

impl Console {
    pub fn new(options: &OutputOptions) -> Self {
        let state = State {
            bar: None,
            last_shown: Instant::now(),
            line_period: LINE_PERIOD,
            flow: None,
            phase: None,
            is_closed: false,
        };
        Self {
            is_quiet: options.quiet,
            is_verbose: options.verbose,
            shows_progress: !options.quiet && !options.no_progress,
            is_terminal: stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb"),
            state: Mutex::new(state),
        }
    }

    pub fn show(&self, event: Event) {
        let mut state = lock(&self.state);
        match event {
            _ if state.is_closed => {}
            Event::Notice(text) if !self.is_quiet => state.say(&text),
            Event::Detail(text) if self.is_verbose => state.say(&text),
            Event::Progress(progress) if self.shows_progress => {
                // Fewer rows than before: another load has begun, or this one has started over.
                let began = state
                    .flow
                    .filter(|(_, rows)| *rows <= progress.rows)
                    .map_or_else(Instant::now, |(began, _)| began);
                (state.flow, state.phase) = (Some((began, progress.rows)), None);
                if self.is_due(&state) {
                    let (text, fraction) = describe(progress, began.elapsed());
                    self.update(&mut state, text, fraction);
                }
            }
            Event::Phase { name, fraction } if self.shows_progress => {
                let is_new = state.phase.as_ref() != Some(&name);
                let follows_progress = state.bar.is_some() || state.line_period > LINE_PERIOD;
                if self.is_due(&state) || is_new && follows_progress {
                    self.update(&mut state, name.clone(), fraction);
                }
                state.phase = Some(name);
            }
            _ => {}
        }
    }

    pub fn close(&self) {
        let mut state = lock(&self.state);
        state.is_closed = true;
        if let Some(bar) = state.bar.take() {
            bar.finish_and_clear();
        }
    }

    fn is_due(&self, state: &State) -> bool {
        state.last_shown.elapsed() >= if self.is_terminal { BAR_PERIOD } else { state.line_period }
    }

    fn update(&self, state: &mut State, text: String, fraction: Option<f64>) {
        state.last_shown = Instant::now();
        if !self.is_terminal {
            state.line_period = (state.line_period * 3 / 2).min(LONGEST_LINE_PERIOD);
            return say(
                &fraction.map_or(text.clone(), |fraction| format!("{:.0}%: {text}", 100.0 * fraction))
            );
        }
        let bar = state.bar.get_or_insert_with(|| {
            let bar = ProgressBar::new(BAR_STEPS);
            bar.enable_steady_tick(2 * BAR_PERIOD);
            bar
        });
        let template =
            if fraction.is_some() { "{bar:20} {percent:>3}%  {wide_msg}" } else { "{spinner} {wide_msg}" };
        if let Ok(style) = ProgressStyle::with_template(template) {
            bar.set_style(style);
        }
        bar.set_position((fraction.unwrap_or(0.0) * BAR_STEPS as f64) as u64);
        bar.set_message(printable(&text).into_owned());
    }
}

impl State {
    fn say(&self, line: &str) {
        match &self.bar {
            Some(bar) => bar.suspend(|| say(line)),
            None => say(line),
        }
    }
}

fn describe(progress: Progress, elapsed: Duration) -> (String, Option<f64>) {
    let rate = progress.rows as f64 / elapsed.as_secs_f64().max(0.05);
    let mut text = format!("{} rows, {} rows/s", grouped(progress.rows), grouped(rate as u64));
    let fraction = progress
        .total_bytes
        .filter(|total| *total > 0)
        .map(|total| (progress.bytes as f64 / total as f64).min(1.0));
    let left = fraction
        .and_then(|done| Duration::try_from_secs_f64(elapsed.as_secs_f64() * (1.0 - done) / done).ok());
    if let Some(left) = left {
        text += &format!(", {} left", HumanDuration(left));
    }
    (text, fraction)
}
