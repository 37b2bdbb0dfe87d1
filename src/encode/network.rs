//! `inet` and `cidr`, with the address written in full.

use std::net::IpAddr;

use super::scanner::Scanner;
use super::{Declined, Encoded, field};

/// The server's own numbers for the address families.
const IPV4: u8 = 2;
const IPV6: u8 = 3;

const NOT_AN_ADDRESS: Declined = Declined::Invalid("is not an IP address");

pub fn encode(text: &[u8], is_cidr: bool, out: &mut Vec<u8>) -> Encoded {
    let (address, prefix) = parse(text).ok_or_else(|| unknown_spelling(text))?;
    let (family, width, bits) = match address {
        IpAddr::V4(address) => (IPV4, 32, u128::from(address.to_bits()) << 96),
        IpAddr::V6(address) => (IPV6, 128, address.to_bits()),
    };
    let prefix = prefix.unwrap_or(width);
    if prefix > width {
        return Err(Declined::Invalid("has a prefix that is longer than the address"));
    }
    if is_cidr && bits.unbounded_shl(prefix) != 0 {
        return Err(Declined::Invalid("has bits set beyond its prefix, so it is not a network"));
    }
    field::put_with(out, |out| {
        out.extend_from_slice(&[family, prefix as u8, u8::from(is_cidr), width as u8 / 8]);
        out.extend_from_slice(&bits.to_be_bytes()[..width as usize / 8]);
        Ok(())
    })
}

fn parse(text: &[u8]) -> Option<(IpAddr, Option<u32>)> {
    let mut scanner = Scanner(text);
    let address = str::from_utf8(scanner.take_while(|byte| byte != b'/')).ok()?.parse().ok()?;
    let prefix = match scanner.0 {
        [] => return Some((address, None)),
        [_, b'0', _, ..] => return None,
        _ => scanner.require(b'/').and_then(|()| scanner.number(3))?,
    };
    scanner.is_done().then_some((address, Some(prefix)))
}

/// The server also reads shortened, zero-padded and hexadecimal addresses.
#[cold]
fn unknown_spelling(text: &[u8]) -> Declined {
    let is_plausible = text.iter().all(|byte| byte.is_ascii_hexdigit() || b".:/xX".contains(byte));
    if is_plausible && !text.is_empty() { Declined::Unsure } else { NOT_AN_ADDRESS }
}
