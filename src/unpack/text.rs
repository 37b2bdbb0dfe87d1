//! Unpacked bytes to UTF-8.

use std::io::{self, BufRead, BufReader, Chain, Cursor, Read};
use std::ops::Range;

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

use super::Stream;
use crate::model::{Error, Result};

/// Stands for a malformed sequence. It is never valid UTF-8, so the parser reports it with its line.
const MALFORMED: u8 = 0xff;

const BUFFER_BYTES: usize = 32 << 10;

/// A stream as UTF-8, without its byte order mark. UTF-8 itself passes through unchecked.
pub struct Text {
    encoding: &'static Encoding,
    bytes: Decoding,
}

type AfterMark = Chain<Cursor<Vec<u8>>, Stream>;

enum Decoding {
    Unchanged(AfterMark),
    Transcoded(Box<Transcoder>),
}

/// A byte order mark wins over `encoding`. With neither, the stream is UTF-8.
pub fn decode(mut stream: Stream, encoding: Option<&'static Encoding>) -> Result<Text> {
    let mut head = Vec::with_capacity(4);
    (&mut stream).take(4).read_to_end(&mut head).map_err(|cause| Error::io("read it", cause))?;
    if matches!(head[..], [0xff, 0xfe, 0, 0] | [0, 0, 0xfe, 0xff]) {
        return Err(Error::refused("UTF-32 is not supported")
            .with_hint("pipe it in: iconv -f UTF-32 -t UTF-8 FILE | pghaul load - ...")
            .at(stream.name().whole()));
    }
    let (encoding, mark) = Encoding::for_bom(&head).unwrap_or((encoding.unwrap_or(UTF_8), 0));
    head.drain(..mark);
    let rest = Cursor::new(head).chain(stream);
    let bytes = if encoding == UTF_8 {
        Decoding::Unchanged(rest)
    } else {
        Decoding::Transcoded(Box::new(Transcoder {
            source: BufReader::with_capacity(BUFFER_BYTES, rest),
            decoder: Some(encoding.new_decoder_without_bom_handling()),
            decoded: vec![0; BUFFER_BYTES],
            unread: 0..0,
        }))
    };
    Ok(Text { encoding, bytes })
}

impl Text {
    /// The encoding that the stream is read in.
    pub fn encoding(&self) -> &'static Encoding {
        self.encoding
    }
}

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.bytes {
            Decoding::Unchanged(bytes) => bytes.read(buffer),
            Decoding::Transcoded(bytes) => bytes.read(buffer),
        }
    }
}

struct Transcoder {
    source: BufReader<AfterMark>,
    /// `None` once the source has ended.
    decoder: Option<Decoder>,
    decoded: Vec<u8>,
    unread: Range<usize>,
}

impl Read for Transcoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty()
            && let Some(decoder) = &mut self.decoder
        {
            let source = self.source.fill_buf()?;
            let is_last = source.is_empty();
            // The last byte is kept free for `MALFORMED`.
            let room = &mut self.decoded[..BUFFER_BYTES - 1];
            let (result, read, written) = decoder.decode_to_utf8_without_replacement(source, room, is_last);
            self.source.consume(read);
            self.unread = 0..written;
            match result {
                DecoderResult::Malformed(..) => {
                    self.decoded[written] = MALFORMED;
                    self.unread.end += 1;
                }
                DecoderResult::InputEmpty if is_last => self.decoder = None,
                DecoderResult::InputEmpty | DecoderResult::OutputFull => {}
            }
        }
        let length = (&self.decoded[self.unread.clone()]).read(buffer)?;
        self.unread.start += length;
        Ok(length)
    }
}
