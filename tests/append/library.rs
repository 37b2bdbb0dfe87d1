use std::io::Cursor;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use pghaul::{
    CancellationToken, ConnectOptions, ErrorKind, Event, Failure, LoadOptions, Observer, Origin, Summary,
};

use crate::support::Db;
use crate::{TABLE, big_csv};

/// On a task of its own, which also shows that the future is `Send`.
async fn load(db: &Db, csv: String, observer: Observer) -> Result<Summary, Failure> {
    let connection = ConnectOptions { dbname: Some(db.url()), ..ConnectOptions::default() };
    let inputs = [Origin::reader("rows.csv", Cursor::new(csv))];
    let task =
        tokio::spawn(
            async move { pghaul::load(&inputs, &connection, &LoadOptions::new("t"), observer).await },
        );
    task.await.unwrap()
}

#[tokio::test]
async fn loads_from_a_reader_with_progress_typed_errors_and_cancellation() {
    let db = Db::new();
    db.exec(TABLE);

    let failure = load(&db, "id\n1\nx\n".to_owned(), Observer::default()).await.unwrap_err();
    let (error, line) = (&failure.error, failure.error.place().unwrap().line);
    assert_eq!((error.kind(), line, error.column()), (ErrorKind::BadData, Some(3), Some("id")));

    let cancel = CancellationToken::new();
    let observer = Observer::default().cancel_with(cancel.clone());
    let observer = observer.on_event(move |event| {
        matches!(event, Event::Progress(_)).then(|| cancel.cancel()).unwrap_or_default()
    });
    let failure = load(&db, big_csv(20_000, |_| None), observer).await.unwrap_err();
    assert_eq!((failure.error.kind(), db.count("t")), (ErrorKind::Interrupted, 0));

    let rows = Arc::new(AtomicU64::new(0));
    let seen = rows.clone();
    let observer = Observer::default().on_event(move |event| {
        if let Event::Progress(progress) = event {
            seen.store(progress.rows, Ordering::Relaxed);
        }
    });
    let summary = load(&db, big_csv(20_000, |_| None), observer).await.unwrap();
    assert_eq!(
        (summary.counts.rows_inserted, rows.load(Ordering::Relaxed), db.count("t")),
        (20_000, 20_000, 20_000)
    );
}
