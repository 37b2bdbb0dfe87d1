//! Both paths against plain SQL, on seeded random cases.

use fastrand::Rng;

use crate::concurrency::wait_until_blocked;
use crate::support::Db;
use crate::{PATHS, Path, fates, padded};

/// Each type with some values. A few are other spellings of one value, or need the server's parser.
const TYPES: [(&str, &[&str]); 8] = [
    ("numeric", &["1.5", "1.50", "", "NaN"]),
    ("numeric(6,2)", &["1.5", "1.50", "-2"]),
    ("text", &["a", "A", "", "\"\"", "\"x\ty\\\nz\""]),
    ("char(3)", &["a", "\"a \"", "b"]),
    ("date", &["1970-01-01", "epoch", "2024-02-29", ""]),
    ("jsonb", &["[1]", "[ 1 ]", "[1.0]"]),
    ("float8", &["0", "-0", "NaN"]),
    ("int[]", &["{1}", "{NULL}", "{}", ""]),
];
const KEY_TYPES: [&str; 4] = ["int", "text", "numeric(9,1)", "char(6)"];
const KEYS: u32 = 150;

struct Case {
    random: Rng,
    values: [&'static [&'static str]; 2],
    mode: &'static str,
    has_newer: bool,
    has_scope: bool,
}

impl Case {
    fn new(seed: u64, db: &Db) -> Self {
        let mut random = Rng::with_seed(seed);
        let [(a, a_values), (b, b_values)] = [(); 2].map(|()| random.choice(TYPES).unwrap());
        let key = random.choice(KEY_TYPES).unwrap();
        db.exec(&format!(
            "drop table if exists t, model, feed, start;
             create table feed (a {a}, k {key}, at int, part int, b {b}, n serial);
             create table start as select a, k, at, part, b, 'kept' as kept from feed;
             create table model (like start, primary key (part, k))"
        ));
        db.exec(if random.bool() {
            "create table t (like model including all, check (at <> 0))"
        } else {
            "create table t (like model including all, check (at <> 0)) partition by list (part);
             create table t0 partition of t for values in (0); create table t1 partition of t default"
        });
        let mode = ["insert-new", "upsert", "sync", "sync"][seed as usize % 4];
        let (has_newer, has_scope) = (mode != "insert-new" && random.bool(), mode == "sync" && random.bool());
        Self { random, values: [a_values, b_values], mode, has_newer, has_scope }
    }

    fn row(&mut self, key: u32, at: std::ops::Range<u32>) -> String {
        let [a, b] = self.values.map(|values| *self.random.choice(values).unwrap());
        format!("{a},{},{},{},{b}\n", key / 2 + 1, self.random.u32(at), key % 2)
    }

    /// The table's rows, and a feed that mostly repeats them. The table refuses rows with `at` 0.
    fn rows(&mut self) -> (String, Vec<String>) {
        let (mut table, mut feed) = (String::new(), Vec::new());
        for key in 0..KEYS {
            let row = self.row(key, 1..4);
            if self.random.u8(..10) > 0 {
                table += &row;
            }
            if self.random.u8(..10) > 1 {
                feed.push(row);
            }
            while self.random.u8(..5) == 0 {
                feed.push(self.row(key, 0..5));
            }
        }
        self.random.shuffle(&mut feed);
        (table, feed)
    }

    fn flags(&self) -> String {
        let newer = if self.has_newer { "--newer at" } else { "" };
        let scope = if self.has_scope { "--scope 'part = 1'" } else { "" };
        let limit = if self.mode == "sync" { "--max-delete 100%" } else { "" };
        format!("--mode {} {newer} {scope} {limit} --max-rejects 100%", self.mode)
    }

    /// Applies `feed` to `model`.
    fn model(&self, db: &Db) {
        let order = if self.has_newer { "at desc," } else { "" };
        let conflict = match (self.mode, self.has_newer) {
            ("insert-new", _) => "nothing",
            (_, false) => "update set (a, at, b) = (excluded.a, excluded.at, excluded.b)",
            (_, true) => {
                "update set (a, at, b) = (excluded.a, excluded.at, excluded.b) where excluded.at > model.at"
            }
        };
        if self.mode == "sync" {
            let scope = if self.has_scope { "part = 1" } else { "true" };
            db.exec(&format!(
                "delete from model where {scope} and (part, k) not in (select part, k from feed)"
            ));
        }
        db.exec(&format!(
            "insert into model (a, k, at, part, b)
             select distinct on (part, k) a, k, at, part, b from feed where at <> 0 order by part, k, {order} n desc
             on conflict (part, k) do {conflict}"
        ));
    }
}

/// The inserted, updated and deleted rows between `start` and `model`.
fn differences(db: &Db) -> [u64; 3] {
    [
        "model where (part, k) not in (select part, k from start)",
        "model join start using (part, k) where model::text <> start::text",
        "start where (part, k) not in (select part, k from model)",
    ]
    .map(|rows| db.count(rows))
}

fn check(seed: u64, db: &Db, has_writer: bool) {
    let mut case = Case::new(seed, db);
    let (table, feed) = case.rows();
    db.copy_in("copy start (a, k, at, part, b) from stdin csv", table).unwrap();
    db.copy_in("copy feed (a, k, at, part, b) from stdin csv", feed.concat()).unwrap();
    let (first, second) = feed.split_at(case.random.usize(1..feed.len()));
    db.file("1.csv", padded(&format!("a,k,at,part,b\n{}", first.concat())));
    db.file("2.csv", padded(&format!("a,k,at,part,b\n{}", second.concat())));
    db.exec("update start set kept = 'kept'; insert into model table start");
    case.model(db);
    let changes = differences(db);

    // The writer edits rows that the load changes too, so it comes first.
    let choice = case.random.u32(..3);
    let edits = |table: &str| {
        format!(
            "update {table} set kept = 'theirs' where (part, k) in (select part, k from contested where n % 2 = 0);
             delete from {table} where (part, k) in (select part, k from contested where n % 2 = 1);
             insert into {table} (part, k, at, kept) select part, k, 2, 'theirs' from contested where n is null and part = 0"
        )
    };
    if has_writer {
        db.exec(&format!(
            "drop table if exists contested;
             create table contested as select part, k, start.at + {choice} as n from model left join start using (part, k)
             where start is null or model::text <> start::text;
             truncate model; insert into model table start; {}",
            edits("model")
        ));
        case.model(db);
    }

    let mut all_fates = Vec::new();
    for path in PATHS {
        db.exec("truncate t; insert into t table start");
        let command = format!("load 1.csv 2.csv -t t {} {} --lock-timeout 0", path.flags(), case.flags());
        let writer = has_writer.then(|| db.session());
        writer.iter().for_each(|writer| writer.exec(&format!("begin; {}", edits("t"))));
        let mut running = db.pghaul(&command).spawn();
        if let Some(writer) = writer {
            wait_until_blocked(db, &mut running);
            writer.exec("commit");
        }
        let outcome = running.wait().says(path.says()).never_says("nothing was loaded");
        let rows = |table: &str| db.rows(&format!("table {table} order by part, k"));
        assert_eq!(rows("t"), rows("model"), "seed {seed}: {command}\n{}", outcome.stderr);
        let [inserted, updated, unchanged, deleted, skipped, rejected] = fates(&outcome);
        assert_eq!(inserted + updated + unchanged + skipped + rejected, feed.len() as u64, "seed {seed}");
        assert!(
            has_writer || [inserted, updated, deleted] == changes,
            "seed {seed}: {changes:?}\n{}",
            outcome.stdout
        );
        assert!(path == Path::Staged || !outcome.stderr.contains("hashes: 0 of"), "seed {seed}");
        all_fates.push(fates(&outcome));
    }
    assert_eq!(all_fates[0], all_fates[1], "seed {seed}");
}

#[test]
fn both_paths_agree_with_the_model() {
    let db = Db::new();
    (0..12).for_each(|seed| check(seed, &db, false));
}

#[test]
fn both_paths_agree_with_the_model_beside_a_writer() {
    let db = Db::new();
    (100..108).for_each(|seed| check(seed, &db, true));
}
