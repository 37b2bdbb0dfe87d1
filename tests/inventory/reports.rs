//! Reports as S3 writes them.

use std::ops::Range;

use md5::{Digest, Md5};
use serde_json::{Value, json};

use crate::packing::gzip;
use crate::support::{Db, Outcome};

pub const ALL_FIELDS: &str =
    "Bucket, Key, VersionId, IsLatest, IsDeleteMarker, Size, LastModifiedDate, ETag, StorageClass";

pub fn md5(content: &[u8]) -> String {
    hex::encode(Md5::digest(content))
}

/// The report of a day in June 2024, in the folder `inv/BUCKET/daily`.
pub struct Report {
    pub bucket: String,
    pub day: u32,
    pub manifest: Value,
    pub data: Vec<(String, Vec<u8>)>,
}

impl Report {
    pub fn of_files(bucket: &str, day: u32, format: &str, schema: &str, files: Vec<Vec<u8>>) -> Self {
        let suffix = if format == "CSV" { "csv.gz" } else { "parquet" };
        let data: Vec<_> = files
            .into_iter()
            .map(|file| (format!("inv/{bucket}/daily/data/{}.{suffix}", md5(&file)), file))
            .collect();
        let listed = data
            .iter()
            .map(|(key, file)| json!({ "key": key, "size": file.len(), "MD5checksum": md5(file) }));
        let manifest = json!({
            "sourceBucket": bucket,
            "destinationBucket": "arn:aws:s3:::b",
            "version": "2016-11-30",
            "creationTimestamp": (1_717_117_200_000 + u64::from(day) * 86_400_000).to_string(),
            "fileFormat": format,
            "fileSchema": schema,
            "files": listed.collect::<Vec<_>>(),
        });
        Self { bucket: bucket.into(), day, manifest, data }
    }

    /// Each file is lines of fields, split by `|`, that follow the bucket's.
    pub fn csv(bucket: &str, day: u32, schema: &str, files: &[&str]) -> Self {
        let record = |line: &str| format!("\"{bucket}\",\"{}\"\n", line.trim().replace('|', "\",\""));
        let files = files.iter().map(|lines| gzip(lines.lines().map(record).collect::<String>()));
        Self::of_files(bucket, day, "CSV", schema, files.collect())
    }

    /// Objects whose sizes are the numbers in `files`.
    pub fn sized(bucket: &str, day: u32, files: &[Range<u32>]) -> Self {
        let lines =
            |sizes: &Range<u32>| sizes.clone().map(|size| format!("k{size}|{size}\n")).collect::<String>();
        let files: Vec<_> = files.iter().map(lines).collect();
        Self::csv(bucket, day, "Bucket, Key, Size", &files.iter().map(String::as_str).collect::<Vec<_>>())
    }

    pub fn one(bucket: &str, day: u32, sizes: Range<u32>) -> Self {
        Self::sized(bucket, day, &[sizes])
    }

    pub fn folder(&self) -> String {
        format!("inv/{}/daily/2024-06-{:02}T01-00Z", self.bucket, self.day)
    }

    /// Every path with its content. The checksum is last.
    pub fn files(&self) -> Vec<(String, Vec<u8>)> {
        let (folder, manifest) = (self.folder(), self.manifest.to_string().into_bytes());
        let checksum = (format!("{folder}/manifest.checksum"), (md5(&manifest) + "\n").into());
        [self.data.clone(), vec![(format!("{folder}/manifest.json"), manifest), checksum]].concat()
    }

    pub fn write(&self, db: &Db) -> &Self {
        self.files().iter().for_each(|(path, content)| drop(db.file(path, content)));
        self
    }

    /// Writes the report, and loads it into `inv`.
    pub fn load(&self, db: &Db, flags: &str) -> Outcome {
        db.pghaul(&format!("inventory load {} -t inv --json {flags}", self.write(db).folder())).run()
    }
}

/// Each report in `inv` as `bucket|day|objects|bytes`.
pub fn held(db: &Db) -> Vec<String> {
    db.rows("select bucket, extract(day from report_date at time zone 'UTC'), count(*), sum(size) from inv group by 1, 2 order by 1, 2")
}

pub fn table_count(db: &Db) -> u64 {
    db.count("pg_tables where schemaname not in ('pg_catalog', 'information_schema')")
}
