//! How bytes are packed, as their start or their name tells.

use crate::model::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    Plain,
    Gzip,
    Zstd,
    Zip,
    Unsupported(Unsupported),
}

/// A container that would otherwise be misread as broken text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unsupported {
    Bzip2,
    Xz,
    Lz4,
    SevenZip,
    Rar,
    Tar,
    Xls,
    Xlsx,
    Ods,
    NestedZip,
}

/// The unsupported ones are here so that `a.csv.xz` in a folder is refused, not passed over.
const SUFFIXES: [(&str, Packing); 10] = [
    ("gz", Packing::Gzip),
    ("gzip", Packing::Gzip),
    ("zst", Packing::Zstd),
    ("zstd", Packing::Zstd),
    ("zip", Packing::Zip),
    ("bz2", Packing::Unsupported(Unsupported::Bzip2)),
    ("xz", Packing::Unsupported(Unsupported::Xz)),
    ("lz4", Packing::Unsupported(Unsupported::Lz4)),
    ("7z", Packing::Unsupported(Unsupported::SevenZip)),
    ("rar", Packing::Unsupported(Unsupported::Rar)),
];

impl Packing {
    pub fn of_head(head: &[u8]) -> Self {
        Self::Unsupported(match head {
            [0x1f, 0x8b, ..] => return Self::Gzip,
            // The second is a skippable frame, with which pzstd begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => return Self::Zstd,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] | [b'P', b'K', 7, 8, ..] => return Self::Zip,
            [b'P', b'K', b'0', b'0', b'P', b'K', 3, 4, ..] => return Self::Zip,
            [b'B', b'Z', b'h', b'1'..=b'9', block @ ..] if block.starts_with(b"1AY&SY") => Unsupported::Bzip2,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Unsupported::Xz,
            [0x04, 0x22, 0x4d, 0x18, ..] => Unsupported::Lz4,
            [b'7', b'z', 0xbc, 0xaf, 0x27, 0x1c, ..] => Unsupported::SevenZip,
            [b'R', b'a', b'r', b'!', 0x1a, 0x07, ..] => Unsupported::Rar,
            [0xd0, 0xcf, 0x11, 0xe0, 0xa1, 0xb1, 0x1a, 0xe1, ..] => Unsupported::Xls,
            _ if matches!(head.get(257..265), Some(b"ustar\x0000" | b"ustar  \0")) => Unsupported::Tar,
            _ => return Self::Plain,
        })
    }

    /// What the last suffix of `name` claims.
    pub fn of_name(name: &str) -> Self {
        let suffix = name.rsplit_once('.').map_or("", |(_, suffix)| suffix);
        let known = SUFFIXES.iter().find(|(known, _)| known.eq_ignore_ascii_case(suffix));
        known.map_or(Self::Plain, |(_, packing)| *packing)
    }
}

/// The extension under any suffixes of compression: `CSV` for `2024/a.CSV.gz`.
pub fn extension(path: &str) -> Option<&str> {
    let mut name = file_name(path);
    loop {
        let (stem, suffix) = name.rsplit_once('.')?;
        if Packing::of_name(name) == Packing::Plain {
            return Some(suffix);
        }
        name = stem;
    }
}

/// Some Windows programs write backslashes into zips.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

impl From<Unsupported> for Error {
    fn from(container: Unsupported) -> Self {
        const UNPACK: &str = "unpack it, and load the folder";
        const SAVE: &str = "save the sheet as CSV";
        let (what, hint) = match container {
            Unsupported::Bzip2 => ("bzip2 files", "pipe it in: bzip2 -dc FILE | pghaul load - ..."),
            Unsupported::Xz => ("xz files", "pipe it in: xz -dc FILE | pghaul load - ..."),
            Unsupported::Lz4 => ("lz4 files", "pipe it in: lz4 -dc FILE | pghaul load - ..."),
            Unsupported::SevenZip => ("7z archives", UNPACK),
            Unsupported::Rar => ("RAR archives", UNPACK),
            Unsupported::Tar => ("tar archives", UNPACK),
            Unsupported::Xls => ("Excel workbooks (xls)", SAVE),
            Unsupported::Xlsx => ("Excel workbooks (xlsx)", SAVE),
            Unsupported::Ods => ("OpenDocument spreadsheets (ods)", SAVE),
            Unsupported::NestedZip => {
                ("zips inside other archives", "unpack the outer one, and load what it holds")
            }
        };
        Error::refused(format!("{what} are not supported")).with_hint(hint)
    }
}
