//! A column's short values, for several rows at once. The client spends its time here. Each type has
//! a loop of its own, so that nothing is decided again for each value.

use super::field::{NULL, Out, Slot};
use super::{Encoder, Kind, boolean, datetime, float, integer, uuid};
use crate::format::{Padded, Short};

/// The values of one column, each with a place for its field.
pub trait Cells {
    /// A value that `encode` declines is left for [`Encoder::encode`], which also says why.
    fn each(self, encode: impl Fn(Short, &mut Slot) -> Option<()>);
}

impl Encoder {
    #[inline(always)]
    pub fn encode_short(&self, cells: impl Cells) {
        macro_rules! each {
            (|$padded:ident, $slot:ident| $encode:expr) => {
                self.each(
                    cells,
                    #[inline(always)]
                    |$padded, $slot| $encode,
                )
            };
        }
        match &self.0 {
            Kind::Int2 => each!(|it, slot| integer::put_int2(integer::parse_padded(it)?, slot).ok()),
            Kind::Int4 => each!(|it, slot| integer::put_int4(integer::parse_padded(it)?, slot).ok()),
            Kind::Int8 => each!(|it, slot| integer::put_int8(integer::parse_padded(it)?, slot).ok()),
            Kind::Numeric(numeric) => each!(|it, slot| numeric.encode_padded(it, slot)),
            Kind::Text => each!(|it, slot| slot.put_text(it)),
            Kind::LimitedText(limited) => {
                each!(|it, slot| if limited.takes_as_it_is(it.text()) { slot.put_text(it) } else { None })
            }
            Kind::Date => each!(|it, slot| datetime::encode_date(it.text(), slot).ok()),
            Kind::Bool => each!(|it, slot| boolean::encode(it.text(), slot).ok()),
            Kind::Float4 => each!(|it, slot| float::encode_float4(it.text(), slot).ok()),
            Kind::Float8 => each!(|it, slot| float::encode_float8(it.text(), slot).ok()),
            Kind::Time(unit) => each!(|it, slot| datetime::encode_time(it.text(), *unit, slot).ok()),
            Kind::Timestamp(unit) => {
                each!(|it, slot| datetime::encode_timestamp(it.text(), *unit, None, slot).ok())
            }
            Kind::TimestampTz(unit, zone) => {
                each!(|it, slot| datetime::encode_timestamp(it.text(), *unit, Some(zone), slot).ok())
            }
            Kind::Uuid => each!(|it, slot| uuid::encode(it.text(), slot).ok()),
            _ => cells.each(|_, _| None),
        }
    }

    #[inline(always)]
    fn each(&self, cells: impl Cells, encode_text: impl Fn(Padded, &mut Slot) -> Option<()>) {
        cells.each(
            #[inline(always)]
            |cell, slot| match cell {
                Short::Text(text) => encode_text(text, slot),
                Short::Typed(value) => self.encode_fixed(value, slot).ok(),
                Short::Null => {
                    slot.push_part(NULL, NULL.len());
                    Some(())
                }
                Short::Other => None,
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encode::{SLOT_BYTES, ValueSettings};
    use crate::model::{ColumnType, NumericLimits};

    /// One value, and where its field goes.
    struct One<'a>(Short<'a>, &'a mut Option<Vec<u8>>);

    impl Cells for One<'_> {
        fn each(self, encode: impl Fn(Short, &mut Slot) -> Option<()>) {
            let mut bytes = [0xaa; SLOT_BYTES];
            let mut slot = Slot::new(&mut bytes);
            *self.1 = encode(self.0, &mut slot).map(|()| slot.used()).map(|used| bytes[..used].to_vec());
        }
    }

    #[test]
    fn what_follows_a_value_never_changes_its_field() {
        let numeric = |precision, scale| ColumnType::Numeric(Some(NumericLimits { precision, scale }));
        let kinds = [
            ColumnType::Int2,
            ColumnType::Int4,
            ColumnType::Int8,
            ColumnType::Numeric(None),
            numeric(15, 2),
            numeric(5, 5),
            numeric(6, 0),
            ColumnType::Char { chars: Some(3) },
            ColumnType::Text { max_chars: Some(5) },
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for kind in kinds {
            let (encoder, mut taken) = (Encoder::new(&kind, &ValueSettings::default()).unwrap(), 0);
            for _ in 0..20_000 {
                let data: Vec<u8> =
                    (0..64).filter_map(|_| random.choice(*b"0000123456789959..-+e ,:/")).collect();
                let (length, mut short, mut whole) = (random.usize(..19), None, Vec::new());
                encoder.encode_short(One(Short::Text(Padded::at(&data, 0, length).unwrap()), &mut short));
                let expected = encoder.encode(&data[..length], &mut whole).ok().map(|()| whole);
                assert!(
                    short.is_none() || short == expected,
                    "{kind:?}: {length} of {}",
                    data.escape_ascii()
                );
                taken += usize::from(short.is_some());
            }
            assert!(taken > 50, "{kind:?}");
        }
    }
}
