//! Generated cells of every type.

use std::collections::HashMap;

use fastrand::Rng;
use pghaul::internals::{Declined, Encoder};

use crate::cells::{self, Generator};
use crate::comparison::{load_with_copy, load_with_pghaul, stored_differences};
use crate::support::Db;

const QUICK_CELLS: u64 = 150;
/// A longer run goes in rounds of this many cells.
const ROUND_CELLS: u64 = 10_000;

const TYPES: &str = "
    create type mood as enum ('sad', 'ok', 'so so', 'é', 'NULL', '');
    create domain positive as int check (value > 0);
    create domain price as numeric(7,2) not null;
    create domain code as varchar(3);
    create domain numbers as int[];
    create type pair as (n int, word varchar(3));";

fn variable(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

/// Compares pghaul with COPY for each of the types that `;` separates.
fn agree(db: &Db, types: &str, generator: Generator) {
    let mut rng = Rng::with_seed(variable("PGHAUL_FUZZ_SEED", 1));
    for type_sql in types.split("; ") {
        let has_dates = ["date", "timestamp"].iter().any(|name| type_sql.starts_with(name));
        let (mut left, mut stored) = (variable("PGHAUL_FUZZ_CELLS", QUICK_CELLS), 0);
        while left > 0 {
            let generated = std::iter::repeat_with(|| cells::mistyped(&mut rng, generator));
            let usable = generated.filter(|cell| !has_dates || has_years_first(cell, type_sql));
            let cells: Vec<String> = usable.take(left.min(ROUND_CELLS) as usize).collect();
            load_with_copy(db, type_sql, &cells);
            let mut differences = encoded_differences(db, &cells);
            load_with_pghaul(db, &cells);
            differences.extend(stored_differences(db));
            assert!(differences.is_empty(), "{type_sql}:\n{}", differences.join("\n"));
            stored += db.count("ours");
            left -= cells.len() as u64;
            println!("compared {} cells of {type_sql}", cells.len());
        }
        assert!(stored > 0, "no cell of {type_sql} was stored");
    }
}

/// Dates in any other order are ambiguous, and exempt from the promise.
fn has_years_first(cell: &str, type_sql: &str) -> bool {
    let is_nested = type_sql.ends_with("[]") || type_sql.ends_with("range");
    cell.split(|c| is_nested && "{}[](),\"\\".contains(c)).all(|value| {
        let run = value.trim_start().bytes().take_while(u8::is_ascii_digit).count();
        matches!(run, 4 | 8) || !value.contains(|c: char| c.is_ascii_digit())
    })
}

/// Checks the encoder alone: what it calls invalid is refused, and a canonical field is the one that
/// the server sends back.
fn encoded_differences(db: &Db, cells: &[String]) -> Vec<String> {
    let Some(encoder) = encoder_of(db) else { return Vec::new() };
    // The field follows the record's column count and the column's type.
    let sent = db.rows("select id, encode(substr(record_send(row(v)), 9), 'hex') from theirs");
    let sent: HashMap<usize, &str> = sent
        .iter()
        .map(|row| row.split_once('|').unwrap())
        .map(|(id, hex)| (id.parse().unwrap(), hex))
        .collect();
    let difference = |(id, cell): (usize, &String)| {
        let (mut field, sent) = (Vec::new(), *sent.get(&id)?);
        match encoder.encode(cell.as_bytes(), &mut field) {
            Err(Declined::Invalid(why)) => Some(format!("COPY takes {cell:?}, which supposedly {why}")),
            Ok(()) if encoder.is_canonical() && hex::encode(&field) != sent => {
                Some(format!("{cell:?} is encoded as {}, and sent back as {sent}", hex::encode(&field)))
            }
            _ => None,
        }
    };
    cells.iter().enumerate().filter_map(difference).take(12).collect()
}

/// The encoder that a load picks for `theirs.v`.
pub fn encoder_of(db: &Db) -> Option<Encoder> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let conninfo = db.server.conninfo(&db.name, &db.name);
        let (client, connection) = tokio_postgres::connect(&conninfo, tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        client.batch_execute("begin").await.unwrap();
        let columns = pghaul::internals::Table::get(&client, "theirs").await.unwrap().columns;
        let settings = pghaul::internals::read_value_settings(&client, &columns).await.unwrap();
        Encoder::new(&columns[1].kind, &settings)
    })
}

fn database() -> Db {
    let db = Db::new();
    db.exec(TYPES);
    db
}

/// For this session and all later ones.
pub fn set(db: &Db, setting: &str) {
    db.exec(&format!("alter database {} set {setting}; set {setting}", db.name));
}

#[test]
fn numbers() {
    let db = database();
    agree(&db, "smallint; int; bigint; positive", cells::integer);
    agree(&db, "real; float8", cells::float);
    agree(&db, "numeric; numeric(15,2); numeric(5); numeric(4,4); numeric(38,9); price", cells::decimal);
    if db.server.version() >= 15 {
        agree(&db, "numeric(5,-2); numeric(3,5)", cells::decimal);
    }
}

#[test]
fn words_and_bytes() {
    let db = database();
    agree(&db, "bool", cells::boolean);
    agree(&db, "text; varchar(4); char(1); char(5); bpchar; code", cells::text);
    agree(&db, "mood", cells::mood);
    agree(&db, "uuid", cells::uuid);
    agree(&db, "json; jsonb", cells::json);
    agree(&db, "bytea", cells::bytea);
    agree(&db, "inet; cidr", cells::address);
}

#[test]
fn dates_and_times() {
    let db = database();
    for (style, zone) in [("ISO, MDY", "UTC"), ("German, DMY", "Europe/Berlin")] {
        set(&db, &format!("datestyle = '{style}'"));
        set(&db, &format!("timezone = '{zone}'"));
        agree(&db, "date", cells::date);
        agree(&db, "timestamptz", cells::timestamp);
        agree(&db, "timetz", cells::time);
    }
    set(&db, "datestyle = 'SQL, YMD'");
    agree(&db, "date; timestamp; timestamp(0); timestamptz(3)", cells::timestamp);
    agree(&db, "time; time(1); timetz(0)", cells::time);
}

#[test]
fn zones() {
    let db = database();
    for zone in ["America/New_York", "Australia/Lord_Howe", "Europe/Dublin", "CET-1CEST,M3.5.0,M10.5.0/3"] {
        set(&db, &format!("timezone = '{zone}'"));
        agree(&db, "timestamptz", cells::clock_change);
    }
    for zone in ["UTC+3", "-7.5", "Asia/Kolkata"] {
        set(&db, &format!("timezone = '{zone}'"));
        agree(&db, "timestamptz", cells::timestamp);
    }
}

#[test]
fn intervals() {
    let db = database();
    let restricted = "interval year; interval year to month; interval day; interval day to hour; \
                      interval hour to minute; interval minute to second(1)";
    agree(&db, &format!("interval; interval(2); {restricted}"), cells::interval);
    set(&db, "intervalstyle = sql_standard");
    agree(&db, "interval", cells::interval);
}

#[test]
fn arrays() {
    let db = database();
    agree(&db, "int[]; positive[]; numbers", |rng| cells::array(rng, cells::integer));
    agree(&db, "numeric(9,2)[]; float8[]", |rng| cells::array(rng, cells::decimal));
    agree(&db, "text[]; char(4)[]; code[]", |rng| cells::array(rng, cells::text));
    agree(&db, "mood[]", |rng| cells::array(rng, cells::mood));
    agree(&db, "jsonb[]", |rng| cells::array(rng, cells::json));
    agree(&db, "timestamptz(0)[]", |rng| cells::array(rng, cells::timestamp));
    set(&db, "array_nulls = off");
    agree(&db, "text[]", |rng| cells::array(rng, cells::text));
}

#[test]
fn types_that_only_the_server_reads() {
    let db = database();
    agree(&db, "int8range", |rng| cells::range(rng, cells::integer));
    agree(&db, "daterange", |rng| cells::range(rng, cells::date));
    agree(&db, "pair", |rng| format!("({},{})", cells::integer(rng), cells::text(rng)));
    agree(&db, "money", cells::money);
    agree(&db, "tsvector", cells::text);
}

#[test]
fn other_encodings() {
    let latin: Generator = |rng| cells::text(rng).replace(['€', '語', '😀'], "ß");
    for (encoding, text) in [("LATIN1", latin), ("SQL_ASCII", cells::text)] {
        let db = Db::with_encoding(encoding);
        agree(&db, "varchar(4); char(5)", text);
        agree(&db, "bytea", cells::bytea);
    }
}
