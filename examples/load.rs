//! Loads generated rows into a new table, with progress and Ctrl-C.
//!
//!     PGDATABASE=mydb cargo run --example load

use std::io::Cursor;

use pghaul::{CancellationToken, ConnectOptions, Event, LoadOptions, Observer, Origin};

#[tokio::main]
async fn main() -> Result<(), pghaul::Failure> {
    let rows: String = (1..=100_000u64).map(|number| format!("{number},{}\n", number * number)).collect();
    let input = Origin::reader("squares.csv", Cursor::new(format!("number,square\n{rows}")));

    let mut options = LoadOptions::new("squares");
    options.shaping.create = true;

    let cancel = CancellationToken::new();
    let observer = Observer::default().cancel_with(cancel.clone()).on_event(|event| {
        if let Event::Progress(progress) = event {
            eprintln!("{} rows so far", progress.rows);
        }
    });
    tokio::spawn(async move { tokio::signal::ctrl_c().await.map(|()| cancel.cancel()) });

    let summary = pghaul::load(&[input], &ConnectOptions::default(), &options, observer).await?;
    println!("{} rows are in {}", summary.counts.rows_inserted, summary.table);
    Ok(())
}
