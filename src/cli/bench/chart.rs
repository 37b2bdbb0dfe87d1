//! A comparison as an SVG bar chart. It brings its own background, light or dark as the viewer
//! prefers, so that it can be read on any page.

use quick_xml::escape::escape;

use super::table::{figures, legend, subtitle, time_heading, title};
use crate::bench::Comparison;
use crate::model::printable;

const WIDTH: f64 = 880.0;
const MARGIN: f64 = 24.0;
const BARS_LEFT: f64 = 216.0;
/// The longest bar leaves room for its figure before the columns.
const BARS_WIDTH: f64 = 335.0;
/// The right edges of the ratio, the WAL and the time.
const COLUMNS: [f64; 3] = [680.0, 766.0, WIDTH - MARGIN];
const FIRST_ROW: f64 = 116.0;
const ROW_HEIGHT: f64 = 28.0;
const BAR_HEIGHT: f64 = 18.0;
const NOTE_HEIGHT: f64 = 18.0;
/// What fits across the chart.
const TITLE_CHARS: usize = 70;
const NOTE_CHARS: usize = 125;

const STYLE: &str = "
text { font: 13px system-ui, -apple-system, 'Segoe UI', Helvetica, Arial, sans-serif; fill: #1f2328 }
.title { font-size: 18px; font-weight: 600 }
.faint { font-size: 12px; fill: #59636e }
.chosen { font-weight: 700 }
.end { text-anchor: end }
.card { fill: #ffffff; stroke: #d1d9e0 }
.band { fill: #eaf3fe }
.other { fill: #a3adb8 }
.pghaul { fill: #2f7fe0 }
.spread { fill: none; stroke: #1f2328; stroke-opacity: 0.7 }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc }
  .faint { fill: #9ea7b3 }
  .card { fill: #0d1117; stroke: #3d444d }
  .band { fill: #14233a }
  .other { fill: #656f7b }
  .pghaul { fill: #4493f8 }
  .spread { stroke: #f0f6fc }
}
";

pub fn svg(comparison: &Comparison) -> String {
    let mut body = text(MARGIN, 38.0, "title", &shortened(&title(comparison), TITLE_CHARS));
    body += &text(MARGIN, 59.0, "faint", &subtitle(comparison));
    let heading_line = FIRST_ROW - ROW_HEIGHT + 4.0;
    body += &text(BARS_LEFT, heading_line, "faint", "rows per second");
    for (x, heading) in COLUMNS.into_iter().zip(["ratio", "WAL", &time_heading(comparison)]) {
        body += &text(x, heading_line, "faint end", heading);
    }

    let fastest =
        comparison.strategies.iter().map(|standing| standing.max_rows_per_second).fold(0.0, f64::max);
    let length = |speed: f64| (speed / fastest * BARS_WIDTH).max(1.0);
    let mut y = FIRST_ROW;
    for standing in &comparison.strategies {
        let is_chosen = standing.strategy == comparison.recommended;
        let (weight, baseline) = (if is_chosen { "chosen" } else { "" }, y + 4.5);
        if is_chosen {
            body += &rectangle(MARGIN / 2.0, y, WIDTH - MARGIN, ROW_HEIGHT, "band");
        }
        body += &text(MARGIN, baseline, weight, &standing.name);
        let colour = if standing.strategy.is_pghaul() { "pghaul" } else { "other" };
        body += &rectangle(BARS_LEFT, y, length(standing.rows_per_second), BAR_HEIGHT, colour);
        let [low, high] = [standing.min_rows_per_second, standing.max_rows_per_second]
            .map(|speed| BARS_LEFT + length(speed));
        // Any narrower, and it would only be a blot.
        if high - low >= 3.0 {
            body += &format!("<path class=\"spread\" d=\"M{low:.1} {}v8m0-4H{high:.1}m0-4v8\"/>\n", y - 4.0);
        }
        let [speed, others @ ..] = figures(comparison, standing);
        body += &text(high + 7.0, baseline, weight, &speed);
        for (x, figure) in COLUMNS.into_iter().zip(others) {
            body += &text(x, baseline, &format!("end {weight}"), &figure);
        }
        y += ROW_HEIGHT;
    }

    y += NOTE_HEIGHT / 2.0;
    let key =
        "Blue bars are pghaul load; the highlighted one is recommended. Whiskers span the rounds.".to_owned();
    let notes = comparison.notes.iter().map(|note| format!("Note: {note}."));
    for line in [key].into_iter().chain(legend(comparison)).chain(notes).flat_map(|note| wrapped(&note)) {
        body += &text(MARGIN, y, "faint", &line);
        y += NOTE_HEIGHT;
    }
    let height = y + 2.0;
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" viewBox=\"0 0 {WIDTH} {height}\" role=\"img\">\n\
         <title>{}</title>\n<style>{STYLE}</style>\n\
         <rect class=\"card\" x=\"0.5\" y=\"0.5\" width=\"{}\" height=\"{}\" rx=\"8\"/>\n{body}</svg>\n",
        as_xml(&title(comparison)),
        WIDTH - 1.0,
        height - 1.0,
    )
}

fn text(x: f64, y: f64, class: &str, content: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y}\" class=\"{}\">{}</text>\n", class.trim(), as_xml(content))
}

fn rectangle(x: f64, middle: f64, width: f64, height: f64, class: &str) -> String {
    let y = middle - height / 2.0;
    format!(
        "<rect x=\"{x}\" y=\"{y}\" width=\"{width:.1}\" height=\"{height}\" rx=\"2\" class=\"{class}\"/>\n"
    )
}

/// XML has no way to write control characters, nor the two at the end of the basic plane.
fn as_xml(text: &str) -> String {
    escape(printable(text)).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn shortened(text: &str, limit: usize) -> String {
    if text.chars().count() > limit {
        text.chars().take(limit - 1).chain(['…']).collect()
    } else {
        text.to_owned()
    }
}

fn wrapped(note: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in note.split(' ') {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < NOTE_CHARS => {
                line.extend([" ", word])
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}
