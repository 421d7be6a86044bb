//! Text that fits a terminal, and cannot take control of it.

use std::env;
use std::os::fd::AsFd;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// For tables that go to a file or a pipe.
const DEFAULT_WIDTH: usize = 100;
const MIN_WIDTH: usize = 30;

#[derive(Clone)]
pub struct Page {
    text: String,
    /// `None` if there is no terminal. Sentences then stay on one line, for `grep`.
    columns: Option<usize>,
}

impl Page {
    pub fn new(columns: Option<usize>) -> Self {
        Self { text: String::new(), columns: columns.map(|columns| columns.max(MIN_WIDTH)) }
    }

    /// As wide as `COLUMNS` says, or else as the terminal behind `stream`.
    pub fn fitting(stream: impl AsFd) -> Self {
        let asked = env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let measured = rustix::termios::tcgetwinsize(stream).ok().map(|size| size.ws_col);
        Self::new(asked.into_iter().chain(measured).find(|&columns| columns > 0).map(usize::from))
    }

    pub fn width(&self) -> usize {
        self.columns.unwrap_or(DEFAULT_WIDTH)
    }

    /// One line, cut if it is too long.
    pub fn line(&mut self, line: &str) {
        self.text.push_str(&clip(line, self.width()));
        self.text.push('\n');
    }

    /// Wrapped between words, so that a path can still be copied.
    pub fn sentence(&mut self, sentence: &str) {
        self.wrap("", 2, sentence);
    }

    /// A sentence whose lines all start where `bullet` ends.
    pub fn indented(&mut self, bullet: &str, sentence: &str) {
        self.wrap(bullet, bullet.len(), sentence);
    }

    pub fn lines(&self) -> usize {
        self.text.lines().count()
    }

    fn wrap(&mut self, bullet: &str, indent: usize, sentence: &str) {
        self.text.push_str(bullet);
        let mut used = bullet.len();
        for (index, word) in escape(sentence).split(' ').enumerate() {
            if index > 0 && self.columns.is_some_and(|columns| used + 1 + word.width() > columns) {
                self.text.extend(["\n", &" ".repeat(indent)]);
                used = indent;
            } else if index > 0 {
                self.text.push(' ');
                used += 1;
            }
            self.text.push_str(word);
            used += word.width();
        }
        self.text.push('\n');
    }

    /// At most one empty line, and none at the top.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn into_text(mut self) -> String {
        if self.text.ends_with("\n\n") {
            self.text.pop();
        }
        self.text
    }
}

/// Spells out control characters, and those that break a line or reverse the text after them.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// `text`, escaped, in at most `width` of a terminal's columns.
pub fn clip(text: &str, width: usize) -> String {
    let text = escape(text);
    if text.width() <= width {
        return text;
    }
    let mut used = 0;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used < width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
