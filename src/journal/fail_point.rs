//! Named places, one at each durable step, where a test can stop the program.

/// With `PGHAUL_FAIL_POINT=NAME`, or `NAME:N` for the Nth visit, the program dies here as if killed.
/// With `PGHAUL_PAUSE_POINT`, it makes the file `paused` in its folder, and waits until that is gone.
#[cfg(debug_assertions)]
pub async fn fail_point(name: &str) {
    use std::sync::atomic::{AtomicU64, Ordering};

    static VISITS: [AtomicU64; 2] = [AtomicU64::new(0), AtomicU64::new(0)];
    let is_due = |variable: &str, visits: &AtomicU64| {
        let chosen = std::env::var(variable).unwrap_or_default();
        let (point, visit) = chosen.split_once(':').unwrap_or((&chosen, "1"));
        point == name && visit.parse() == Ok(visits.fetch_add(1, Ordering::Relaxed) + 1)
    };
    if is_due("PGHAUL_FAIL_POINT", &VISITS[0]) {
        std::process::exit(137);
    }
    if is_due("PGHAUL_PAUSE_POINT", &VISITS[1]) && std::fs::write("paused", name).is_ok() {
        while std::fs::exists("paused").unwrap_or(false) {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    }
}

#[cfg(not(debug_assertions))]
pub async fn fail_point(_name: &str) {}
