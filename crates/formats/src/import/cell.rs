//! One value of a row, from CSV, SQLite or JSON.

use super::decimal;

#[derive(Clone, Copy, Debug, Default)]
pub enum Cell<'a> {
    #[default]
    Absent,
    Integer(i64),
    Text(&'a [u8]),
}

impl<'a> Cell<'a> {
    pub fn text(self) -> &'a [u8] {
        if let Self::Text(text) = self { text } else { b"" }
    }

    pub fn string(self) -> String {
        String::from_utf8_lossy(self.text()).into_owned()
    }

    pub fn signed(self) -> Option<i64> {
        match self {
            Self::Absent => None,
            Self::Integer(value) => Some(value),
            Self::Text(text) => whole_number(text),
        }
    }

    pub fn unsigned<T: TryFrom<u64>>(self) -> Option<T> {
        let value = match self {
            Self::Text(text @ [b'0', b'x', ..]) => decimal::unsigned(text)?,
            Self::Text(text) => {
                whole_number(text.strip_prefix(b"Agent ").unwrap_or(text))?.try_into().ok()?
            }
            other => other.signed()?.try_into().ok()?,
        };
        value.try_into().ok()
    }

    /// Whether it is a number such as `8.1097E+14`, which does not spell all its digits.
    pub fn is_rounded(self) -> bool {
        let Some(at) = self.text().iter().position(|byte| matches!(byte, b'e' | b'E')) else { return false };
        let spelled = self.text()[..at].iter().filter(|byte| byte.is_ascii_digit()).count();
        self.signed().and_then(|value| value.unsigned_abs().checked_ilog10()) >= Some(spelled as u32)
    }
}

/// As any spreadsheet spells one: `1234`, `1234.0`, `1,234`, `1.234,00`, `1 234`, `1,234E+3` or `="1234"`.
fn whole_number(text: &[u8]) -> Option<i64> {
    if text.iter().all(u8::is_ascii_digit) {
        return decimal::scaled(text, 0);
    }
    let text = String::from_utf8_lossy(text);
    let text = text.trim().trim_matches(['=', '"', '\'']).replace('−', "-");
    if text.contains(['e', 'E']) {
        return decimal::scaled(text.replace(',', ".").as_bytes(), 0);
    }
    let (sign, text) = text.strip_prefix('-').map_or((1, text.trim_start_matches('+')), |rest| (-1, rest));
    let is_separator = |mark: char| mark.is_whitespace() || ".,'’_\u{fffd}".contains(mark);
    let mut groups: Vec<_> = text.split(is_separator).collect();
    let has_fraction = match groups[..] {
        [first, .., last] => first.len() > 3 || first == "0" || last.len() != 3,
        _ => false,
    };
    let fraction = groups.pop_if(|_| has_fraction).unwrap_or("");
    let is_grouped = groups[1..].iter().all(|group| matches!(group.len(), 2 | 3));
    let number = decimal::scaled(format!("{}.{fraction}", groups.concat()).as_bytes(), 0);
    number.filter(|_| is_grouped).map(|number| sign * number)
}

#[test]
fn numbers_read_the_same_however_they_are_spelled() {
    let spellings =
        ["1234567", "1234567.000", "1234567,0", "1,234,567", "1.234.567,00", "1\u{a0}234\u{a0}567"];
    for text in spellings.into_iter().chain(["12,34,567", "=\"1234567\"", "1,234567E+6", "+1234567"]) {
        let cell = Cell::Text(text.as_bytes());
        assert_eq!((cell.signed(), cell.is_rounded()), (Some(1_234_567), false), "{text}");
    }
    for text in ["", "None", "1.2.3", "12 ms", "-"] {
        assert_eq!(Cell::Text(text.as_bytes()).signed(), None, "{text}");
    }
    assert!(Cell::Text(b"1.23457E+6").is_rounded());
}
