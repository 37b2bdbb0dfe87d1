//! What ends an input without being data: a footer, blank lines, COPY's end marker.

use super::dialect::Layout;

pub struct Trailer {
    /// Where the data ends. In bytes that aren't the whole rest of the input, it ends here at the earliest.
    pub start: usize,
    pub blank_lines: u64,
}

pub fn find(bytes: &[u8], layout: &Layout, footer_lines: u16) -> Trailer {
    let mut start = bytes.len();
    let mut drop_last_if = |is_dropped: &dyn Fn(&[u8]) -> bool| {
        let (line_start, line) = last_line(&bytes[..start], layout.dialect.lone_cr_ends_line);
        let drops = start > 0 && is_dropped(line);
        if drops {
            start = line_start;
        }
        drops
    };
    let mut blank_lines = 0;
    if footer_lines > 0 {
        while drop_last_if(&<[u8]>::is_empty) {}
        for _ in 0..footer_lines {
            drop_last_if(&|_| true);
        }
    }
    if layout.dialect.is_copy_text {
        // pg_dump leaves blank lines after the marker.
        let ends_in_marker = bytes.trim_ascii_end().ends_with(b"\\.");
        while ends_in_marker && drop_last_if(&<[u8]>::is_empty) {}
        drop_last_if(&|line| line == b"\\.");
    } else if layout.is_tolerant && layout.is_one_column() {
        while drop_last_if(&<[u8]>::is_empty) {
            blank_lines += 1;
        }
    }
    Trailer { start, blank_lines }
}

/// Where the last line starts, and its text without the line end.
fn last_line(bytes: &[u8], lone_cr_ends_line: bool) -> (usize, &[u8]) {
    let text = bytes.strip_suffix(b"\n").unwrap_or(bytes);
    let text = text.strip_suffix(b"\r").unwrap_or(text);
    let cr = if lone_cr_ends_line { b'\r' } else { b'\n' };
    let start = memchr::memrchr2(b'\n', cr, text).map_or(0, |line_end| line_end + 1);
    (start, &text[start..])
}
