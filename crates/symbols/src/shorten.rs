//! Short names for tables.
//!
//! Half of a PyTorch trace is `vectorized_elementwise_kernel`, and only a functor deep in the template
//! arguments says which operator ran. So detail is given up in order of worth, and the functor goes last.

/// Namespaces that nearly every kernel is in.
const NOISE_NAMESPACES: &[&str] =
    &["at", "native", "cuda", "c10", "std", "detail", "impl", "binary_internal", "at_cuda_detail", "memory"];
/// Template arguments that say how operands are addressed, not what is done to them.
const PLUMBING: &[&str] = &[
    "Array",
    "array",
    "OffsetCalculator",
    "TrivialOffsetCalculator",
    "LoadWithCast",
    "LoadWithoutCast",
    "StoreWithCast",
    "StoreWithoutCast",
    "TensorListMetadata",
    "TensorListScalarListMetadata",
    "FusedOptimizerTensorListMetadata",
];
/// Templates that only carry the functor among their arguments.
const WRAPPERS: &[&str] = &[
    "gpu_kernel_impl",
    "gpu_kernel_impl_nocast",
    "gpu_index_kernel",
    "func_wrapper_t",
    "ReduceOp",
    "AUnaryFunctor",
    "BUnaryFunctor",
    "BinaryFunctor",
];
const SCALAR_TYPES: &[&str] = &[
    "void", "bool", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "true", "false",
    "Half", "BFloat16", "__half", "complex",
];
/// Deeper template arguments would fit no table.
const MAX_DEPTH: usize = 8;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Brevity {
    /// All template arguments but the plumbing.
    Arguments,
    /// No numbers or scalar types beside a functor, and no namespace.
    Functors,
    /// No arguments of arguments either.
    BareFunctors,
}

/// `name` in at most `width` characters, without its return type, parameters and usual namespaces.
pub fn shorten(name: &str, width: usize) -> String {
    let name = name.replace("(anonymous namespace)::", "").replace("<unnamed>::", "");
    let Some(kernel) = Entity::parse(&name, 0) else { return cut_middle(&name, width) };
    let mut text = String::new();
    for brevity in [Brevity::Arguments, Brevity::Functors, Brevity::BareFunctors] {
        text = kernel.print(brevity, true);
        if text.chars().count() <= width {
            return text;
        }
    }
    match text.find('<') {
        Some(open) if kernel.arguments.iter().any(Entity::is_functor) => {
            let (head, functors) = text.split_at(open);
            let head = cut_end(head, width.saturating_sub(functors.chars().count()).max(width / 3));
            let room = width - head.chars().count();
            head + &cut_middle(functors, room)
        }
        Some(open) if text[..open].chars().count() < width => cut_end(&text, width),
        _ => cut_middle(kernel.name, width),
    }
}

/// The function's own name, without scopes, template arguments or parameters.
pub fn bare_name(name: &str) -> &str {
    let scopes = split_outside_brackets(name, "::").unwrap_or_default();
    let function = scopes.last().copied().unwrap_or(name);
    let bare = &function[..function.find(['<', '(']).unwrap_or(function.len())];
    let bare = bare.rsplit(' ').next().unwrap_or(bare);
    if bare.is_empty() { name } else { bare }
}

/// A function, type or value. A lambda stands as the function that defines it.
struct Entity<'a> {
    scopes: Vec<&'a str>,
    name: &'a str,
    arguments: Vec<Entity<'a>>,
    /// A lambda's first parameter, which in PyTorch is the element type.
    element: Option<&'a str>,
}

impl<'a> Entity<'a> {
    /// `None` if `text` is no C++ name.
    fn parse(text: &'a str, depth: usize) -> Option<Self> {
        let mut entity = Self { scopes: Vec::new(), name: "", arguments: Vec::new(), element: None };
        let mut arguments = "";
        for part in split_outside_brackets(without_return_type(without_cast(text.trim())), "::")? {
            if let Some(parameters) = part.strip_prefix("{lambda(").or(part.strip_prefix("[lambda(")) {
                let first = parameters.split([',', ')', '<']).next().and_then(|ty| ty.rsplit("::").next());
                entity.element = first.filter(|ty| !ty.is_empty());
            } else if !part.starts_with("operator()") && !part.starts_with("operator ()") {
                let (name, rest) = part.split_at(part.find(['<', '(']).unwrap_or(part.len()));
                if name.is_empty() || name.ends_with(' ') {
                    return None;
                }
                entity.scopes.push(name);
                arguments = rest.strip_prefix('<').map_or("", up_to_closing_bracket);
            }
        }
        entity.name = entity.scopes.pop()?;
        entity.scopes.retain(|scope| !NOISE_NAMESPACES.contains(scope));
        if depth < MAX_DEPTH {
            entity.arguments = split_outside_brackets(arguments, ",")?
                .into_iter()
                .filter_map(|argument| Self::parse(argument, depth + 1))
                .filter(|argument| !PLUMBING.contains(&argument.name))
                .map(Self::unwrapped)
                .collect();
        }
        Some(entity)
    }

    fn unwrapped(mut self) -> Self {
        match self.arguments.iter().position(Self::is_functor) {
            Some(functor) if WRAPPERS.contains(&self.name) => self.arguments.swap_remove(functor),
            _ => self,
        }
    }

    fn is_functor(&self) -> bool {
        let first_word = self.name.split([' ', '*']).next().unwrap_or("");
        !first_word.starts_with(|c: char| c.is_ascii_digit() || c == '-')
            && !SCALAR_TYPES.contains(&first_word)
    }

    fn print(&self, brevity: Brevity, outermost: bool) -> String {
        let mut text = String::new();
        if brevity == Brevity::Arguments {
            text.extend(self.scopes.iter().flat_map(|scope| [scope, "::"]));
        }
        text.push_str(self.name);
        if brevity == Brevity::BareFunctors && !outermost {
            return text;
        }
        let only_functors = brevity >= Brevity::Functors && self.arguments.iter().any(Self::is_functor);
        let arguments: Vec<String> = (self.arguments.iter())
            .filter(|argument| !only_functors || argument.is_functor())
            .map(|argument| argument.print(brevity, false))
            .collect();
        match self.element {
            _ if !arguments.is_empty() => format!("{text}<{}>", arguments.join(", ")),
            Some(element) => format!("{text}({element})"),
            None => text,
        }
    }
}

/// `(int)4` is `4`.
fn without_cast(text: &str) -> &str {
    let Some(cast) = text.strip_prefix('(') else { return text };
    cast.get(up_to_closing_bracket(cast).len() + 1..).unwrap_or(text)
}

fn without_return_type(text: &str) -> &str {
    let words = split_outside_brackets(text, " ").unwrap_or_default();
    match words.iter().position(|word| word.contains('(')) {
        Some(function) if !words[function].starts_with('(') => {
            &text[words[..function].iter().map(|word| word.len() + 1).sum()..]
        }
        _ => text.strip_prefix("void ").unwrap_or(text),
    }
}

fn depth_change(byte: u8) -> isize {
    match byte {
        b'<' | b'(' | b'{' | b'[' => 1,
        b'>' | b')' | b'}' | b']' => -1,
        _ => 0,
    }
}

/// `text` follows an opening bracket.
fn up_to_closing_bracket(text: &str) -> &str {
    let mut depth = 1;
    let close = text.bytes().position(|byte| {
        depth += depth_change(byte);
        depth == 0
    });
    &text[..close.unwrap_or(text.len())]
}

/// `None` if a bracket closes that never opened. One left open is fine: long names get cut.
fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Option<Vec<&'a str>> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, byte) in text.bytes().enumerate() {
        depth += depth_change(byte);
        if depth < 0 {
            return None;
        }
        if depth == 0 && at >= start && text.as_bytes()[at..].starts_with(separator.as_bytes()) {
            parts.push(&text[start..at]);
            start = at + separator.len();
        }
    }
    parts.push(&text[start..]);
    Some(parts)
}

fn cut_end(text: &str, width: usize) -> String {
    cut(text, width, 0)
}

/// Generated names (`ampere_sgemm_128x64_tn`) differ at both ends.
fn cut_middle(text: &str, width: usize) -> String {
    cut(text, width, width / 3)
}

fn cut(text: &str, width: usize, tail: usize) -> String {
    let length = text.chars().count();
    if length <= width {
        return text.to_owned();
    }
    let Some(head) = width.checked_sub(tail + 1) else { return String::new() };
    text.chars().take(head).chain(['…']).chain(text.chars().skip(length - tail)).collect()
}
