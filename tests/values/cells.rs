//! Seeded cells: everyday spellings, edge cases, and both with typing errors.

use fastrand::Rng;

pub type Generator = fn(&mut Rng) -> String;

/// One of the choices that `|` separates.
fn pick(rng: &mut Rng, choices: &'static str) -> &'static str {
    choices.split('|').nth(rng.usize(..=choices.matches('|').count())).unwrap()
}

fn one_in(rng: &mut Rng, chances: u8) -> bool {
    rng.u8(..chances) == 0
}

/// Runs of zeros and nines are what break rounding and digit groups.
fn digits(rng: &mut Rng, most: usize) -> String {
    let alphabet = pick(rng, "0123456789|0123456789|0123456789|00001|99995|09").as_bytes();
    (0..rng.usize(1..=most)).map(|_| char::from(alphabet[rng.usize(..alphabet.len())])).collect()
}

/// Now and then a cell gets blanks around it, or gains, loses or changes a character.
pub fn mistyped(rng: &mut Rng, generator: Generator) -> String {
    let mut chars: Vec<char> = generator(rng).chars().collect();
    while one_in(rng, 8) {
        let stray = rng.choice("00159  \t\n\x0b--++..::/,_eETZx\\\"{}é".chars().collect::<Vec<_>>()).unwrap();
        let at = rng.usize(..=chars.len());
        match rng.u8(..6) {
            0 => chars.insert(0, ' '),
            1 => chars.push(' '),
            2 if at < chars.len() => drop(chars.remove(at)),
            3 | 4 if at < chars.len() => chars[at] = stray,
            _ => chars.insert(at, stray),
        }
    }
    chars.into_iter().collect()
}

pub fn boolean(rng: &mut Rng) -> String {
    pick(rng, "t|f|true|false|TRUE|False|1|0|y|N|yes|no|on|OFF|of|o|tr|fals|2|10|NA|truee|").into()
}

pub fn integer(rng: &mut Rng) -> String {
    let sign = pick(rng, "|||-|-|+");
    match rng.u8(..12) {
        0 => format!("{sign}{}", (1i128 << rng.choice([15, 31, 63]).unwrap()) + rng.i128(-2..=2)),
        1 => format!(
            "{sign}{}",
            pick(rng, "0|0x1F|0o17|0b11|1_000|1__0|_1|1.0|1e3|NA|NaN||00000000000000000000007")
        ),
        2..5 => format!("{sign}{}", digits(rng, 21)),
        _ => format!("{sign}{}", digits(rng, 6)),
    }
}

pub fn decimal(rng: &mut Rng) -> String {
    let sign = pick(rng, "||||-|-|+");
    let most = rng.choice([2, 2, 4, 9, 9, 40]).unwrap();
    match rng.u8(..16) {
        0 => format!(
            "{sign}{}",
            pick(
                rng,
                "NaN|nan|inf|Infinity|infinit|0|0.000|.|.5|5.|0e9|1e|1e 5|1_0.5|0x1F|NA||1e1001|1e200000"
            )
        ),
        1 | 2 => format!(
            "{sign}{}.{}{}{}",
            digits(rng, 3),
            digits(rng, most),
            pick(rng, "e|E|e-|e+"),
            digits(rng, 2)
        ),
        3..6 => format!("{sign}{}", digits(rng, most)),
        6 | 7 => format!("{sign}0.{}", digits(rng, most)),
        _ => format!("{sign}{}.{}", digits(rng, most), digits(rng, most)),
    }
}

pub fn float(rng: &mut Rng) -> String {
    match rng.u8(..8) {
        0 => format!("{:e}", f64::from_bits(rng.u64(..))),
        1 => format!("{:e}", f32::from_bits(rng.u32(..))),
        2 => format!(
            "{}.{}e{}",
            rng.u8(..10),
            digits(rng, 18),
            pick(rng, "38|-38|-45|-46|308|-308|-323|-324|-400")
        ),
        3 if one_in(rng, 4) => pick(rng, "nan(1)|0x1p3|-0|1.00000005960464477539062501|16777217|1f").into(),
        _ => decimal(rng),
    }
}

pub fn text(rng: &mut Rng) -> String {
    let parts = "a|b|Z| | |  |é|ÿ|€|語|😀|\\|\\N|\\.|\"|,|\t|\n|\r|\u{1}|NULL|{|}|'";
    (0..rng.usize(..7)).map(|_| pick(rng, parts)).collect()
}

pub fn date(rng: &mut Rng) -> String {
    let year = match rng.u8(..8) {
        0 => rng.u32(..10_000),
        1 => rng.choice([0, 1, 1582, 1899, 1900, 1999, 2000, 2100, 2400, 9999]).unwrap(),
        _ => rng.u32(1900..2105),
    };
    let (month, day) = match rng.u8(..12) {
        0 => (rng.u32(..14), rng.u32(..33)),
        1 => rng.choice([(2, 28), (2, 29), (2, 30), (12, 31), (1, 1), (3, 1)]).unwrap(),
        _ => (rng.u32(1..=12), rng.u32(1..=30)),
    };
    match rng.u8(..24) {
        0 => format!("{year:04}{month:02}{day:02}"),
        1 => format!("{year:04}/{month}/{day}"),
        2 => format!("{year:04}.{month:02}.{day:02}"),
        3 => format!("{year:04}-{month}-{day}"),
        4 => pick(
            rng,
            "infinity|-Infinity|+infinity|epoch|NA|n/a||2024-Mar-04|0044-03-15 BC|2024-064|J2451187",
        )
        .into(),
        _ => format!("{year:04}-{month:02}-{day:02}"),
    }
}

pub fn time(rng: &mut Rng) -> String {
    let (hour, minute, second) = match rng.u8(..16) {
        0 => (rng.u32(23..26), rng.choice([0, 59, 60]).unwrap(), rng.choice([0, 59, 60, 61]).unwrap()),
        1 => (23, 59, 59),
        _ => (rng.u32(..24), rng.u32(..60), rng.u32(..60)),
    };
    let clock = match rng.u8(..16) {
        0 => format!("{hour}:{minute:02}"),
        1 => format!("{hour}:{minute}:{second}"),
        2 => format!("{}:{minute:02}:{second:02}{}", hour % 14, pick(rng, " AM| PM|am|pm")),
        3 => format!("{hour:02}{minute:02}{second:02}"),
        4 => format!("{hour:02}:{minute:02}:{second:02}.{}5", digits(rng, 7)),
        5..9 => format!("{hour:02}:{minute:02}:{second:02}.{}", digits(rng, 10)),
        _ => format!("{hour:02}:{minute:02}:{second:02}"),
    };
    let offsets =
        "Z|Z|z| UTC| GMT|+00|+00:00|-05|+5|+0530|-03:30| +01:00| -0800|+5:45|-00:01:15|+15:59|+16|+530| EST";
    if rng.bool() { clock } else { clock + pick(rng, offsets) }
}

pub fn timestamp(rng: &mut Rng) -> String {
    let date = date(rng);
    if one_in(rng, 10) { date } else { format!("{date}{}{}", pick(rng, " | | |T|T|t|  "), time(rng)) }
}

/// A night's hours in the months in which clocks change.
pub fn clock_change(rng: &mut Rng) -> String {
    let (year, month) = (rng.u32(1905..2060), rng.choice([3, 4, 9, 10, 11]).unwrap());
    let days = (1..=30)
        .filter(|day| jiff::civil::date(year as i16, month, *day).weekday().to_sunday_zero_offset() == 0);
    let day = rng.choice(days.collect::<Vec<_>>()).unwrap();
    format!(
        "{year}-{month:02}-{day:02} 0{}:{}",
        rng.u8(..4),
        pick(rng, "00:00|30:00|59:59|59:59.9999999|15:00")
    )
}

pub fn interval(rng: &mut Rng) -> String {
    let count = |rng: &mut Rng| {
        let most = rng.choice([2, 2, 2, 4, 10]).unwrap();
        let fraction = if one_in(rng, 12) { format!(".{}", digits(rng, 7)) } else { String::new() };
        format!("{}{}{fraction}", pick(rng, "||||||-|-|+"), digits(rng, most))
    };
    let mut parts = Vec::new();
    match rng.u8(..10) {
        0 => {
            return pick(
                rng,
                "1-2|1 2:03:04|@ 1 day ago|infinity|NA||.|P|PT|1 day 1 day|1:30|1:30.5|5 ms|1 h 2 y",
            )
            .into();
        }
        1 => return count(rng),
        2..5 => {
            for unit in ["Y", "M", "W", "D", "T", "H", "M", "S"] {
                match unit {
                    "T" => parts.push("T".into()),
                    _ if rng.bool() => parts.push(count(rng) + unit),
                    _ => {}
                }
            }
            return format!("P{}", parts.concat());
        }
        _ => {}
    }
    let dates =
        [" year| years|y| YR| yrs", " mon| mons| month| months", " weeks|w| week", " day| days|d| days,"];
    let times = [" hours|h| hr| hrs| hour", " min|m| minutes| mins| minute", " s| secs| seconds|sec| second"];
    let has_clock = rng.bool();
    for names in dates.iter().chain(if has_clock { &[][..] } else { &times }) {
        if one_in(rng, 3) {
            parts.push(count(rng) + pick(rng, names));
        }
    }
    if has_clock {
        let seconds = format!(":{:02}{}", rng.u8(..61), pick(rng, "||.5|.000001|.9995|.1234567"));
        parts.push(format!(
            "{}:{:02}{}",
            count(rng),
            rng.u8(..61),
            if one_in(rng, 4) { "" } else { &seconds }
        ));
    }
    parts.join(" ")
}

pub fn uuid(rng: &mut Rng) -> String {
    let id = uuid::Uuid::from_u128(rng.u128(..));
    match rng.u8(..10) {
        0 => id.simple().to_string(),
        1 => format!("{:X}", id.braced()),
        2 => id.urn().to_string(),
        3 => id.as_bytes().chunks(2).map(hex::encode).collect::<Vec<_>>().join(pick(rng, "-|--| ")),
        _ => id.to_string(),
    }
}

pub fn json(rng: &mut Rng) -> String {
    let list = |rng: &mut Rng, item: Generator| {
        (0..rng.usize(..4)).map(|_| item(rng)).collect::<Vec<_>>().join(pick(rng, ",|, |\n,\t"))
    };
    match rng.u8(..10) {
        0 | 1 => format!("[{}]", list(rng, json)),
        2 | 3 => format!("{{{}}}", list(rng, |rng| format!("\"{}\":{}", pick(rng, "a|b|é|"), json(rng)))),
        4 | 5 => serde_json::to_string(&text(rng)).unwrap(),
        6 => format!("{}{}", rng.i32(..), pick(rng, "|.50|e5|E-02|.0e+1")),
        7 if one_in(rng, 3) => {
            pick(rng, r#"01|1.|-|NaN|"\u0000"|"\ud83d"|"\ud83d\ude00"|"\u00e9\/"|"\x"|1e999999|[1,]|"#).into()
        }
        _ => pick(rng, "true|false|null|0|-0|[]|{}").into(),
    }
}

pub fn bytea(rng: &mut Rng) -> String {
    let (start, parts) = match rng.bool() {
        true => ("\\x", "00|ff|5C|0a|de|AD|be|7f| |\n"),
        false => ("", "a|é|\\\\|\\000|\\377|\\134|\\400| |'|x|\\X"),
    };
    (0..rng.usize(..6)).fold(start.to_owned(), |cell, _| cell + pick(rng, parts))
}

pub fn address(rng: &mut Rng) -> String {
    let (width, kept) = if rng.bool() { (32, rng.u32(..=32)) } else { (128, rng.u32(..=128)) };
    let bits = (rng.u128(..) >> rng.choice([0, 0, 0, 80, 100]).unwrap()) & !u128::MAX.unbounded_shr(kept);
    let address = match width {
        _ if one_in(rng, 10) => pick(
            rng,
            "10|10.1|010.1.1.1|224.0.0.0|::|::ffff:1.2.3.4|1:2:3:4:5:6:7::|::1.2.3.4|fe80::1%0|0x0a|NA|",
        )
        .into(),
        32 => std::net::Ipv4Addr::from_bits((bits >> 96) as u32).to_string(),
        _ => std::net::Ipv6Addr::from_bits(bits).to_string(),
    };
    if one_in(rng, 3) { address } else { format!("{address}/{}", (kept + rng.u32(..4)).saturating_sub(1)) }
}

pub fn mood(rng: &mut Rng) -> String {
    pick(rng, "sad|ok|so so|é|NULL||OK|happy").into()
}

pub fn array(rng: &mut Rng, element: Generator) -> String {
    fn list(rng: &mut Rng, lengths: &[usize], element: Generator) -> String {
        let Some((&length, inner)) = lengths.split_first() else {
            return match rng.u8(..10) {
                0 => pick(rng, "NULL|null|\"NULL\"").into(),
                1..5 => element(rng),
                _ => format!("\"{}\"", element(rng).replace('\\', "\\\\").replace('"', "\\\"")),
            };
        };
        let items: Vec<_> =
            (0..length + usize::from(one_in(rng, 40))).map(|_| list(rng, inner, element)).collect();
        format!("{{{}}}", items.join(pick(rng, ",|,|, | , ")))
    }
    match rng.u8(..16) {
        0 => {
            pick(rng, "{}|{ }|{{}}|{,}|[]|NA||{NULL}|{{NULL},NULL}|{{{{{{{NULL}}}}}}}|{ {NULL}}|[0:0]={NULL}")
                .into()
        }
        1 => list(rng, &[2, 2], element),
        2 => list(rng, &[1, 2, 1], element),
        _ => {
            let length = rng.usize(1..4);
            list(rng, &[length], element)
        }
    }
}

pub fn range(rng: &mut Rng, bound: Generator) -> String {
    match one_in(rng, 10) {
        true => pick(rng, "empty|(,)|NA").into(),
        false => format!("{}{},{}{}", pick(rng, "[|("), bound(rng), bound(rng), pick(rng, "]|)")),
    }
}

pub fn money(rng: &mut Rng) -> String {
    format!("{}{}{}", pick(rng, "|$|-$|1,"), digits(rng, 4), pick(rng, "|.5|.25|.255"))
}
