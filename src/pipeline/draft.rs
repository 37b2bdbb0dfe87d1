//! A block's rows, drafted column by column. A value that isn't short and ordinary leaves a gap, which
//! is filled when its row is written.

use fearless_simd::Level;

use super::shortcut::Shortcut;
use crate::encode::{Cells, SLOT_BYTES, Slot};
use crate::format::{BLOCK_RECORDS, Block, Short};

/// The fields of a wider row are gaps from here on.
const MAX_LINE_BYTES: usize = 8000;

const _: () = assert!(BLOCK_RECORDS <= u64::BITS as usize);

type Offsets = [u16; BLOCK_RECORDS];

#[derive(Default)]
pub struct Draft {
    /// Each row's fields, back to back in a line of their own.
    lines: Vec<u8>,
    line_bytes: usize,
    /// Where each column starts in each line, and where the last one ends. A gap has no length.
    starts: Vec<Offsets>,
    /// A bit for each row that has a gap.
    gaps: u64,
}

impl Draft {
    #[inline(always)]
    pub fn fill(&mut self, shortcuts: &[Shortcut], block: &impl Block) {
        self.line_bytes = (shortcuts.len() * SLOT_BYTES).clamp(1, MAX_LINE_BYTES);
        self.lines.resize(self.lines.len().max(block.len() * self.line_bytes), 0);
        self.starts.resize(shortcuts.len() + 1, [0; _]);
        self.gaps = 0;
        // The encoders gain from the bit instructions that come with AVX2.
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = Level::new().as_avx2() {
            return fearless_simd::Simd::vectorize(
                avx2,
                #[inline(always)]
                || self.fill_columns(shortcuts, block),
            );
        }
        self.fill_columns(shortcuts, block);
    }

    #[inline(always)]
    fn fill_columns(&mut self, shortcuts: &[Shortcut], block: &impl Block) {
        let Self { lines, line_bytes, starts, gaps } = self;
        let Some((mut starts, rest)) = starts.split_first_mut() else { return };
        for (shortcut, ends) in shortcuts.iter().zip(rest) {
            *ends = *starts;
            match &shortcut.encoder {
                Some(encoder) => {
                    encoder.encode_short(Column {
                        shortcut,
                        block,
                        lines,
                        line_bytes: *line_bytes,
                        ends,
                        gaps,
                    });
                }
                None => *gaps = u64::MAX,
            }
            starts = ends;
        }
    }

    /// Appends a row's fields from `column` up to the next gap, and gives that gap's column.
    #[inline(always)]
    pub fn copy(&self, row: usize, column: usize, out: &mut Vec<u8>) -> usize {
        let start_of = |column: usize| usize::from(self.starts[column][row]);
        let count = self.starts.len() - 1;
        let gap = match self.gaps >> row & 1 != 0 {
            true => (column..count).find(|column| start_of(*column) == start_of(column + 1)).unwrap_or(count),
            false => count,
        };
        if gap > column {
            out.extend_from_slice(&self.lines[row * self.line_bytes..][start_of(column)..start_of(gap)]);
        }
        gap
    }
}

struct Column<'a, B> {
    shortcut: &'a Shortcut,
    block: &'a B,
    lines: &'a mut [u8],
    line_bytes: usize,
    ends: &'a mut Offsets,
    gaps: &'a mut u64,
}

impl<B: Block> Cells for Column<'_, B> {
    #[inline(always)]
    fn each(self, encode: impl Fn(Short, &mut Slot) -> Option<()>) {
        let Self { shortcut, block, lines, line_bytes, ends, gaps } = self;
        let (mut places, mut row) = (lines.chunks_exact_mut(line_bytes).zip(ends), 0);
        block.column(
            shortcut.field,
            // Without optimization, each of its hundreds of copies would get stack space of its own.
            #[cfg_attr(not(debug_assertions), inline(always))]
            |value| {
                let Some((line, end)) = places.next() else { return };
                let start = usize::from(*end);
                if let Some(mut slot) =
                    line.get_mut(start..start + SLOT_BYTES).and_then(<[u8]>::first_chunk_mut).map(Slot::new)
                    && shortcut.admits(value)
                    && encode(value, &mut slot).is_some()
                {
                    *end = (start + slot.used()) as u16;
                } else {
                    std::hint::cold_path();
                    *gaps |= 1 << row;
                }
                row += 1;
            },
        );
        if row < block.len() {
            *gaps = u64::MAX;
        }
    }
}
