//! Times the client's stages on TPC-H lineitem, with no server. Every figure includes reading the
//! file from the page cache.

use std::error::Error;
use std::io::{BufWriter, Write};
use std::time::Instant;

use pghaul::internals::{Column, ColumnType, NumericLimits, Stage, Stages};
use pghaul::{LoadOptions, Origin};
use tpchgen::csv::LineItemCsv;
use tpchgen::generators::LineItemGenerator;

const SCALE: f64 = 0.2;
const ROUNDS: usize = 7;

type Outcome<T> = Result<T, Box<dyn Error>>;

fn columns() -> Vec<Column> {
    let kind = |name: &str| match name {
        "l_orderkey" => ColumnType::Int8,
        "l_partkey" | "l_suppkey" | "l_linenumber" => ColumnType::Int4,
        "l_quantity" | "l_extendedprice" | "l_discount" | "l_tax" => {
            ColumnType::Numeric(Some(NumericLimits { precision: 15, scale: 2 }))
        }
        "l_returnflag" | "l_linestatus" => ColumnType::Char { chars: Some(1) },
        date if date.ends_with("date") => ColumnType::Date,
        _ => ColumnType::Text { max_chars: None },
    };
    LineItemCsv::header().split(',').map(|name| Column::new(name, kind(name), "")).collect()
}

fn main() -> Outcome<()> {
    let file = tempfile::Builder::new().suffix(".csv").tempfile()?;
    let (mut writer, mut rows) = (BufWriter::new(file.as_file()), 0);
    writeln!(writer, "{}", LineItemCsv::header())?;
    for item in LineItemGenerator::new(SCALE, 1, 1) {
        writeln!(writer, "{}", LineItemCsv::new(item))?;
        rows += 1;
    }
    writer.flush()?;
    let megabytes = file.as_file().metadata()?.len() as f64 / 1e6;
    let cores = std::thread::available_parallelism()?.get();
    println!("lineitem: {rows} rows, {megabytes:.0} MB. Medians of {ROUNDS} rounds, on {cores} cores.");

    let stages = Stages::new(Origin::new(file.path()), columns(), &LoadOptions::new("lineitem"))?;
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let time = |name: &str, work: &dyn Fn() -> Outcome<u64>| -> Outcome<()> {
        let mut seconds = Vec::new();
        for _ in 0..ROUNDS {
            let started = Instant::now();
            assert_eq!(work()?, rows, "{name} must see every row");
            seconds.push(started.elapsed().as_secs_f64());
        }
        seconds.sort_by(f64::total_cmp);
        println!("{name:<44} {:>6.0} MB/s", megabytes / seconds[ROUNDS / 2]);
        Ok(())
    };

    time("split into fields with the csv crate", &|| {
        let (mut reader, mut record, mut count) =
            (csv::Reader::from_path(file.path())?, csv::ByteRecord::new(), 0);
        while reader.read_byte_record(&mut record)? {
            count += 1;
        }
        Ok(count)
    })?;
    time("cut into chunks", &|| Ok(stages.run(Stage::Cut)?.1))?;
    time("cut, check UTF-8 and split into fields", &|| Ok(stages.run(Stage::Parse)?.1))?;
    time("cut, parse and encode", &|| Ok(stages.run(Stage::Encode)?.1))?;
    for threads in [1, 2, 4, 8].into_iter().filter(|threads| *threads <= cores) {
        let name = format!("pipeline into a discarding sink, {threads} thread(s)");
        time(&name, &|| Ok(runtime.block_on(stages.discard(threads))?))?;
    }
    Ok(())
}
