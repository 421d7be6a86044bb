//! Itanium C++ symbols, spelled as `c++filt` spells them.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// Substitutions let a short symbol expand exponentially.
const MAX_NAME_BYTES: usize = 256 << 10;
/// The library's default of 96 refuses PyTorch's nested lambdas and CUTLASS's layouts.
const MAX_DEPTH: u32 = 1024;
/// Holds `MAX_DEPTH` frames of a debug build. Only the pages touched are allocated.
const STACK_BYTES: usize = 32 << 20;
/// Real symbols take well under a millisecond; the rest is room for a busy machine.
const PATIENCE: Duration = Duration::from_secs(1);
/// Past this many parsers that will not stop, symbols stay mangled.
const MAX_RUNAWAYS: usize = 2;

static RUNAWAYS: AtomicUsize = AtomicUsize::new(0);

/// The C++ name that `symbol` encodes, or `symbol` itself if it encodes none, or an absurd one.
pub fn demangle(symbol: &str) -> String {
    // Without the prefix, the parser would read a C kernel called `f` as the type `float`.
    let name = if symbol.starts_with("_Z") { demangle_within_bounds(symbol) } else { None };
    name.unwrap_or_else(|| symbol.to_owned())
}

/// The parser backtracks, for exponential time on some malformed input, and cannot be interrupted.
/// A thread of its own can be left behind, and has a stack of known size.
fn demangle_within_bounds(symbol: &str) -> Option<String> {
    if RUNAWAYS.load(Ordering::Relaxed) >= MAX_RUNAWAYS {
        return None;
    }
    let (sender, receiver) = mpsc::sync_channel(0);
    let symbol = symbol.to_owned();
    let parser = move || {
        if sender.send(parse_and_print(&symbol)).is_err() {
            RUNAWAYS.fetch_sub(1, Ordering::Relaxed);
        }
    };
    thread::Builder::new().name("demangle".into()).stack_size(STACK_BYTES).spawn(parser).ok()?;
    match receiver.recv_timeout(PATIENCE) {
        Ok(name) => name,
        Err(RecvTimeoutError::Timeout) => {
            RUNAWAYS.fetch_add(1, Ordering::Relaxed);
            None
        }
        Err(RecvTimeoutError::Disconnected) => None,
    }
}

fn parse_and_print(symbol: &str) -> Option<String> {
    let parsed =
        Symbol::new_with_options(symbol, &ParseOptions::default().recursion_limit(MAX_DEPTH)).ok()?;
    let mut name = BoundedText(String::new());
    parsed.structured_demangle(&mut name, &DemangleOptions::new().recursion_limit(MAX_DEPTH)).ok()?;
    Some(move_const_out_of_lambdas(&drop_inner_return_types(&respell_literals(&name.0))))
}

struct BoundedText(String);

impl fmt::Write for BoundedText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > MAX_NAME_BYTES {
            return Err(fmt::Error);
        }
        self.0.push_str(text);
        Ok(())
    }
}

/// Writes `(unsigned long)2` as `2ul`, as `c++filt` and torch.profiler do, so that names can be compared.
fn respell_literals(name: &str) -> String {
    const SUFFIXES: [(&str, &str); 5] = [
        ("(unsigned int)", "u"),
        ("(long)", "l"),
        ("(unsigned long)", "ul"),
        ("(long long)", "ll"),
        ("(unsigned long long)", "ull"),
    ];
    let mut respelled = String::with_capacity(name.len());
    let mut rest = name;
    while let Some(open) = rest.find('(') {
        respelled.push_str(&rest[..open]);
        rest = &rest[open..];
        let literal = SUFFIXES.iter().find_map(|&(cast, suffix)| {
            let number = rest.strip_prefix(cast)?;
            let digits = number.strip_prefix('-').unwrap_or(number);
            let after = digits.trim_start_matches(|c: char| c.is_ascii_digit());
            (after.len() < digits.len()).then(|| (&number[..number.len() - after.len()], suffix, after))
        });
        let (text, suffix, after) = literal.unwrap_or(("(", "", &rest[1..]));
        respelled.extend([text, suffix]);
        rest = after;
    }
    respelled + rest
}

/// `c++filt` gives no return type to the function around a lambda. In kernel names it is `void`.
fn drop_inner_return_types(name: &str) -> String {
    let mut pieces = name.split("void ");
    let mut text = pieces.next().unwrap_or("").to_owned();
    for piece in pieces {
        let starts_argument = text.ends_with(['<', '(']) || text.ends_with(", ");
        let word = piece.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or("");
        let names_function = !["", "const", "volatile"].contains(&word) || piece.starts_with("(anonymous");
        if !(starts_argument && names_function) {
            text.push_str("void ");
        }
        text.push_str(piece);
    }
    text
}

/// The library prints `{lambda(Half)#1} const&` as `{lambda(Half const)#1}&`. A symbol never keeps the
/// `const` of a parameter passed by value, so one found there belongs to the lambda.
fn move_const_out_of_lambdas(name: &str) -> String {
    let mut pieces = name.split("{lambda(");
    let mut text = pieces.next().unwrap_or("").to_owned();
    for piece in pieces {
        text.push_str("{lambda(");
        let misplaced = piece.split_once('}').and_then(|(lambda, rest)| {
            let at = lambda.find(" const,").or(lambda.find(" const)"))?;
            let (before, after) = (&lambda[..at], &lambda[at + " const".len()..]);
            let is_parameter = before.matches('<').count() == before.matches('>').count();
            (is_parameter && rest.starts_with('&')).then_some([before, after, "} const", rest])
        });
        text.extend(misplaced.unwrap_or([piece, "", "", ""]));
    }
    text
}
