//! What `--once` knows an input by: the hash of its unpacked bytes and then, for each field that its
//! folders gave, a short hash of the name and one of the value.

use std::collections::HashMap;
use std::io::Read;

use blake3::OUT_LEN;

use crate::format::{CHUNK_BYTES, folder_fields, name_key};
use crate::model::{Error, Result};
use crate::pipeline::Readers;
use crate::unpack::Input;

const SHORT_BYTES: usize = 16;

pub fn of_input(readers: &Readers, index: usize) -> Result<Vec<u8>> {
    let input = readers.input(index)?;
    let mut content = hash(input)?;
    if !folder_fields(input, &readers.options, &readers.evidence).is_empty() {
        // The file may have some of those fields itself.
        for field in &readers.open(index)?.header().folder_fields {
            let value = field.value.as_ref().map_or([0; SHORT_BYTES], |value| short(value));
            content.extend([short(name_key(&field.name).as_bytes()), value].as_flattened());
        }
    }
    Ok(content)
}

/// Several inputs as one, whose folders count as one field.
pub fn of_set(contents: &[Vec<u8>]) -> Vec<u8> {
    let (hashes, fields): (Vec<&[u8]>, Vec<&[u8]>) = contents.iter().map(|content| split(content)).unzip();
    let (mut set, fields) = (blake3::hash(&hashes.concat()).as_bytes().to_vec(), fields.concat());
    if !fields.is_empty() {
        set.extend([short(b""), short(&fields)].as_flattened());
    }
    set
}

/// The hash of the bytes, and the rest.
pub fn split(content: &[u8]) -> (&[u8], &[u8]) {
    content.split_at(content.len().min(OUT_LEN))
}

/// The inputs that have been loaded.
#[derive(Default)]
pub struct Known(HashMap<Vec<u8>, Vec<Vec<u8>>>);

impl Known {
    pub fn add(&mut self, content: &[u8]) {
        let (hash, fields) = split(content);
        self.0.entry(hash.to_vec()).or_default().push(fields.to_vec());
    }

    /// The same bytes in another partition are other rows. A field that only one side has makes no
    /// difference, since the table may have gained its column, or the file been moved.
    pub fn has(&self, content: &[u8]) -> bool {
        let (hash, own) = split(content);
        let differ = |one: &[u8], other: &[u8]| one[..SHORT_BYTES] == other[..SHORT_BYTES] && one != other;
        let agrees = |others: &Vec<u8>| {
            own.chunks_exact(2 * SHORT_BYTES)
                .all(|own| !others.chunks_exact(2 * SHORT_BYTES).any(|other| differ(own, other)))
        };
        self.0.get(hash).is_some_and(|known| known.iter().any(agrees))
    }
}

fn short(bytes: &[u8]) -> [u8; SHORT_BYTES] {
    let hash = blake3::hash(bytes);
    std::array::from_fn(|at| hash.as_bytes()[at])
}

fn hash(input: &Input) -> Result<Vec<u8>> {
    let (mut stream, mut hasher, mut block) = (input.open()?, blake3::Hasher::new(), Vec::new());
    loop {
        block.clear();
        let read = stream.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut block);
        if read.map_err(|cause| Error::io("read the input", cause).at(input.name().whole()))? == 0 {
            return Ok(hasher.finalize().as_bytes().to_vec());
        }
        hasher.update(&block);
    }
}
