//! Keeps a kernel's text, or a file's name, from commanding the terminal that shows it.

use std::fmt::Write;

/// Line ends and tabs stay. Other control characters, and bytes that are not UTF-8, are spelt out.
pub fn escape(text: &[u8]) -> String {
    let mut safe = String::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        let mut characters = chunk.valid().chars().peekable();
        while let Some(character) = characters.next() {
            match character {
                '\n' | '\t' => safe.push(character),
                '\r' if characters.peek() == Some(&'\n') => {}
                _ if character.is_control() => drop(write!(safe, "\\x{:02x}", u32::from(character))),
                _ => safe.push(character),
            }
        }
        safe.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    safe
}

#[test]
fn only_what_a_terminal_would_obey_is_spelt_out() {
    assert_eq!(escape("结果\t1\r\n".as_bytes()), "结果\t1\n");
    assert_eq!(escape(b"\x1b[2J\rx\xff\xc2\x9b"), r"\x1b[2J\x0dx\xff\x9b");
}
