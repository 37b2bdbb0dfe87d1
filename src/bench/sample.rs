//! The rows that every strategy loads.
//!
//! The pipeline reads the start of the input into the scratch table, with all its reading and
//! shaping. The server writes those rows back as plain CSV, into a temporary file that has no name.
//! So every strategy starts from the same bytes, and memory holds only a hash for each row.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use tokio_postgres::Client;

use super::BenchOptions;
use crate::copy::{Policy, Writer, Written};
use crate::load::{Flow, Run};
use crate::model::{Error, ErrorKind, Result, counted, grouped};
use crate::pg::name::{TableName, ident_list};
use crate::pipeline::Batch;
use crate::plan::Plan;
use crate::source::{Bytes, Object, ReadAt};

/// The limits of a sample whose size isn't given. They bound the time that checking the rows takes.
const DEFAULT_ROWS: u64 = 1_000_000;
const DEFAULT_BYTES: usize = 128 << 20;
/// A reader is ahead of its rows, so it takes this much of the input to tell how many rows it has.
const ESTIMATE_BYTES: usize = 32 << 20;
/// Keeps the input's order, which partitions would lose. It decides what an index costs.
const POSITION: &str = "\"pghaul position\"";
/// The file's first line, which readers skip. A first value can't then be taken for a file's signature.
const HEADER: &[u8] = b"pghaul bench sample\n";

pub struct Sample {
    /// The columns that the input fills, in the order of the file.
    pub columns: Vec<String>,
    pub csv: Arc<dyn ReadAt>,
    /// How many rows the whole input gives, unless its size is unknown.
    pub input_rows: Option<u64>,
    /// The server's hash of each row.
    hashes: Vec<i32>,
}

impl Sample {
    /// `plan` leads to the scratch table, which is left with the rows and one more column.
    pub async fn take(
        run: &Run,
        plan: &Plan,
        client: &Client,
        columns: Vec<String>,
        options: &BenchOptions,
    ) -> Result<Self> {
        let table = &plan.table.name;
        client.batch_execute(&format!("ALTER TABLE {table} ADD {POSITION} bigserial")).await?;
        let input_rows = fill(run, plan, client, options).await?;

        let (list, hash) = (ident_list(&columns), hash_sql(&columns));
        let select = format!("SELECT {hash}, {list} FROM {table} ORDER BY {POSITION}");
        let mut lines = pin!(client.copy_out(&format!("COPY ({select}) TO STDOUT (FORMAT csv)")).await?);
        let unwritable = |cause| {
            Error::io(format!("keep the sample in {} (TMPDIR)", std::env::temp_dir().display()), cause)
        };
        let file = tempfile::tempfile().map_err(unwritable)?;
        let (mut writer, mut hashes, mut size) = (BufWriter::new(&file), Vec::new(), HEADER.len() as u64);
        writer.write_all(HEADER).map_err(unwritable)?;
        // The server sends each row as one message.
        while let Some(line) = lines.try_next().await? {
            let (hash, row) = split_hash(&line)
                .ok_or_else(|| Error::new(ErrorKind::Server, "the server garbled the sample"))?;
            // Alone on its line, this would end a COPY.
            let row = if row == b"\\.\n" { b"\"\\.\"\n" } else { row };
            hashes.push(hash);
            size += row.len() as u64;
            writer.write_all(row).map_err(unwritable)?;
        }
        writer.flush().map_err(unwritable)?;
        drop(writer);
        if hashes.is_empty() {
            let hint = "no row of the sample matches --where; take more with --sample";
            return Err(if plan.shape.filter.is_some() { no_rows().with_hint(hint) } else { no_rows() });
        }
        Ok(Self { columns, csv: Arc::new(Spool { file, size }), input_rows, hashes })
    }

    pub fn rows(&self) -> u64 {
        self.hashes.len() as u64
    }

    /// The file, as an input of the pipeline.
    pub fn object(&self) -> Arc<dyn Object> {
        Arc::new(SampleFile { name: "the sample".into(), csv: self.csv.clone() })
    }

    /// Fails unless `table` holds the first `rows` rows of the sample, and no others.
    pub async fn verify(&self, client: &Client, table: &TableName, rows: u64) -> Result<()> {
        let query = format!("SELECT count(*), coalesce(sum({}), 0) FROM {table}", hash_sql(&self.columns));
        let found = client.query_typed_one(&query, &[]).await?;
        let (count, sum) = (found.try_get::<_, i64>(0)?.unsigned_abs(), found.try_get::<_, i64>(1)?);
        let expected: i64 = self.hashes.iter().take(rows as usize).copied().map(i64::from).sum();
        let fault = match () {
            () if count != rows => {
                format!("it sent {}, but the table holds {}", counted(rows, "row"), grouped(count))
            }
            () if sum != expected => "the rows that it left differ from the sample".to_owned(),
            () => return Ok(()),
        };
        Err(Error::new(ErrorKind::Server, fault))
    }
}

pub fn no_rows() -> Error {
    Error::refused("the input gives no rows to compare the strategies with")
}

fn hash_sql(columns: &[String]) -> String {
    format!("hashtext(ROW({})::text COLLATE \"C\")", ident_list(columns))
}

fn split_hash(line: &[u8]) -> Option<(i32, &[u8])> {
    let (hash, rest) = line.split_at(memchr::memchr(b',', line)?);
    Some((str::from_utf8(hash).ok()?.parse().ok()?, rest.get(1..)?))
}

/// How much of the input has been read.
#[derive(Default)]
struct Tally {
    rows: u64,
    bytes: usize,
    stored_bytes: u64,
    is_whole: bool,
}

impl Tally {
    async fn next(&mut self, flow: &Flow) -> Result<Option<Batch>> {
        let batch = flow.batches.next().await?;
        match &batch {
            Some(batch) => {
                self.rows += batch.rows.iter().map(|rows| rows.ends.len() as u64).sum::<u64>();
                self.bytes += batch.extent.bytes;
                self.stored_bytes += batch.stored_bytes;
            }
            None => self.is_whole = true,
        }
        Ok(batch)
    }
}

/// Writes the sample, and estimates the rows of the whole input.
async fn fill(run: &Run, plan: &Plan, client: &Client, options: &BenchOptions) -> Result<Option<u64>> {
    let (max_rows, max_bytes, max_time) = match options.sample {
        Some(rows) => (u64::from(rows), usize::MAX, Duration::MAX),
        None => (DEFAULT_ROWS, DEFAULT_BYTES, options.budget),
    };
    let flow = Flow::start(run, plan, plan.encoding_settings(true))?;
    let mut writer = Writer::new(client, Policy { checks_at_once: true, ..flow.policy.clone() });
    let (mut read, mut sent, mut writing) = (Tally::default(), 0, Duration::ZERO);
    while let Some(batch) = read.next(&flow).await? {
        let started = Instant::now();
        for rows in batch.rows {
            let wanted = rows.ends.len().min((max_rows - sent) as usize);
            sent += wanted as u64;
            match wanted {
                0 => {}
                _ if wanted < rows.ends.len() => writer.write(rows.select(0..wanted)).await?,
                _ => writer.write(rows).await?,
            }
        }
        writing += started.elapsed();
        if sent == max_rows || read.bytes >= max_bytes || writing > max_time {
            break;
        }
    }
    let Written { stored, .. } = writer.finish().await?;

    let total_bytes = plan.readers.stored_bytes();
    // A bad row past the sample is none of its business.
    while total_bytes.is_some()
        && read.bytes < ESTIMATE_BYTES
        && matches!(read.next(&flow).await, Ok(Some(_)))
    {}
    let share_read = match total_bytes {
        _ if read.is_whole => Some(1.0),
        total => total.map(|total| read.stored_bytes.max(1) as f64 / total.max(1) as f64),
    };
    let share_kept = stored as f64 / sent.max(1) as f64;
    Ok(share_read.map(|share_read| (read.rows as f64 / share_read.min(1.0) * share_kept).round() as u64))
}

struct Spool {
    file: File,
    size: u64,
}

impl ReadAt for Spool {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        self.file.read_exact_at(buffer, offset).map_err(|cause| Error::io("read the sample", cause))
    }
}

struct SampleFile {
    name: Arc<str>,
    csv: Arc<dyn ReadAt>,
}

impl Object for SampleFile {
    fn name(&self) -> &Arc<str> {
        &self.name
    }

    fn size(&self) -> Option<u64> {
        Some(self.csv.size())
    }

    fn open(&self) -> Result<Bytes> {
        Ok(self.csv.clone().read_range(0..self.csv.size()))
    }

    fn random_access(&self) -> Result<Option<Arc<dyn ReadAt>>> {
        Ok(Some(self.csv.clone()))
    }
}
