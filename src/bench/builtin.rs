//! The data for a comparison without an input: orders, the same ones every time.

use std::io::{self, Cursor, Read, Write};

use jiff::{SignedDuration, Timestamp};

use crate::source::Origin;

pub const NAME: &str = "built-in orders";
pub const COLUMNS: &str = "id bigint PRIMARY KEY, customer_id integer NOT NULL, placed_at timestamptz NOT NULL, \
    quantity smallint NOT NULL, total numeric(12,2) NOT NULL, is_paid boolean NOT NULL, status text NOT NULL, note text";
pub const INDEXED: [&str; 2] = ["customer_id", "placed_at"];

const HEADER: &str = "id,customer_id,placed_at,quantity,total,is_paid,status,note\n";
const STATUSES: [&str; 4] = ["new", "packed", "shipped", "returned"];
const NOTES: [&str; 4] =
    ["", "gift wrap", "\"leave it at the back door, under the mat\"", "call ahead and ring the bell twice"];
/// 2024-01-01
const FIRST_ORDER: Timestamp = Timestamp::constant(1_704_067_200, 0);

/// It has no end.
pub fn origin() -> Origin {
    let orders = Orders { random: fastrand::Rng::with_seed(1), id: 0, line: Cursor::new(HEADER.into()) };
    Origin::reader(NAME, orders)
}

struct Orders {
    random: fastrand::Rng,
    id: u32,
    line: Cursor<Vec<u8>>,
}

impl Orders {
    fn next_line(&mut self) -> io::Result<()> {
        self.id = self.id.wrapping_add(1);
        let (id, random) = (self.id, &mut self.random);
        let placed_at = FIRST_ORDER + SignedDuration::from_secs(i64::from(id) * 5 + random.i64(0..600));
        let (customer, quantity, cents) =
            (random.u32(1..=100_000), random.u8(1..=20), random.u32(99..200_000));
        let (is_paid, status, note) = (
            random.bool(),
            random.choice(STATUSES).unwrap_or_default(),
            random.choice(NOTES).unwrap_or_default(),
        );
        self.line.set_position(0);
        let line = self.line.get_mut();
        line.clear();
        writeln!(
            line,
            "{id},{customer},{placed_at},{quantity},{}.{:02},{is_paid},{status},{note}",
            cents / 100,
            cents % 100
        )
    }
}

impl Read for Orders {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = self.line.read(buffer)?;
        while let Some(rest) = buffer.get_mut(filled..).filter(|rest| !rest.is_empty()) {
            self.next_line()?;
            filled += self.line.read(rest)?;
        }
        Ok(filled)
    }
}
