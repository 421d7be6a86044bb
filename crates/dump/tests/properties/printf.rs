use std::ffi::CString;

use kernscope_dump::write::Argument;
use proptest::prelude::*;

use super::{Item, read, seeded, writer};

fn ours(format: &str, arguments: &[Argument]) -> String {
    let mut out = writer();
    out.printf(0, format.as_bytes(), arguments).unwrap();
    let content = read(&out.into_inner());
    assert_eq!(content.notes, []);
    let [(_, Item::Message { text, .. })] = &content.items[..] else { panic!("{content:?}") };
    String::from_utf8_lossy(text).into()
}

macro_rules! libc {
    ($format:expr, $($argument:expr),+) => {{
        let (format, mut text) = (CString::new($format).unwrap(), [0u8; 512]);
        // SAFETY: the size is the buffer's, and each caller passes the types that its format reads.
        let len = unsafe { libc::snprintf(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), $($argument),+) };
        String::from_utf8_lossy(&text[..len as usize]).into_owned()
    }};
}

const FLAGS: &str = r"%[-+ #0]{0,3}([1-9][0-9]?)?(\.[0-9]?|\.1[0-9])?";

fn floats() -> impl Strategy<Value = f32> {
    // Multiples of a power of two fall on ties.
    let ties = (-4096..4096i16, 0..12).prop_map(|(whole, shift)| f32::from(whole) / (1 << shift) as f32);
    prop_oneof![any::<f32>(), -1e4..1e4f32, ties, Just(f32::INFINITY), Just(f32::NAN)]
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn literal_text_of_any_length_is_kept(before in "[^%\\x00]{0,20}", after in "[\\x01$&a]{0,20}", value in -12..12i64) {
        let text = ours(&format!("{before}%d{after}%u"), &[Argument::Signed(value); 2]);
        prop_assert_eq!(text, format!("{before}{value}{after}{}", value as u64));
    }

    #[test]
    fn integers_are_as_in_c(flags in FLAGS, size in "|l|ll|z|h|hh", letter in "[diuoxX]", value: i64, shift in 0..64) {
        let value: i64 = value >> shift;
        // Every slot has 64 bits.
        let expected = libc!(format!("{flags}{}{letter}", if size.contains('h') { &size } else { "ll" }), value);
        prop_assert_eq!(ours(&format!("{flags}{size}{letter}"), &[Argument::Signed(value)]), expected);
    }

    #[test]
    fn floats_are_as_in_c(flags in FLAGS, letter in "l?[fFeEgGaA]", value in floats()) {
        let format = flags + &letter;
        prop_assert_eq!(ours(&format, &[Argument::Float(value)]), libc!(format, f64::from(value)));
    }

    #[test]
    fn a_slot_with_an_upper_half_is_a_double(flags in FLAGS, letter in "[fega]", value in proptest::num::f64::NORMAL) {
        let format = flags + &letter;
        prop_assert_eq!(ours(&format, &[Argument::Unsigned(value.to_bits())]), libc!(format, value));
    }

    #[test]
    fn strings_and_starred_fields_are_as_in_c(width in -20..20i32, precision in -2..12i32, text in "[ -~]{0,10}") {
        let arguments = [width, precision].map(|number| Argument::Signed(number.into()));
        let arguments = [&arguments[..], &[Argument::Text(text.as_bytes()), Argument::Signed(65)]].concat();
        let c_text = CString::new(&*text)?;
        let expected = libc!("<%*.*s>%3c%%", width, precision, c_text.as_ptr(), 65);
        prop_assert_eq!(ours("<%*.*s>%3c%%", &arguments), expected);
    }
}
