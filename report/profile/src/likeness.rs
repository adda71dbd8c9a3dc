//! Which functions a name that a user typed may mean.

use frameperf_symbols::art::{ALTERNATIVE, SHARED_CODE};

use crate::code::Function;

/// How well a name fits a function. Only the functions that it fits best count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// The name lacks parameters, template arguments or outer scopes.
    Shortened,
    Exact,
}

impl Likeness {
    pub fn of(name: &str, function: &Function) -> Option<Self> {
        let full = function.name();
        if name == full || name.as_bytes() == function.raw_name() {
            return Some(Self::Exact);
        }
        let ends_with_name = |form: &str| {
            let scopes = form.strip_suffix(name);
            scopes.is_some_and(|it| it.is_empty() || it.ends_with([':', '.', ' ']))
        };
        let sharers = full
            .trim_end_matches(SHARED_CODE)
            .trim_end()
            .split(ALTERNATIVE);
        let mut forms = sharers.flat_map(|it| [it, without_parameters(it), stem(it)]);
        (!name.is_empty() && forms.any(ends_with_name)).then_some(Self::Shortened)
    }
}

fn without_parameters(name: &str) -> &str {
    match name.rfind(')') {
        Some(end) if !name[end..].contains("::") => before_group(&name[..=end], '(', ')'),
        _ => name,
    }
}

/// A name without its parameters and template arguments.
pub fn stem(name: &str) -> &str {
    before_group(without_parameters(name), '<', '>')
}

/// What precedes the brackets that `text` ends with, if it ends with any.
fn before_group(text: &str, open: char, close: char) -> &str {
    let mut depth = 0;
    for (index, character) in text.char_indices().rev() {
        depth += i32::from(character == close) - i32::from(character == open);
        if depth <= 0 {
            return if character == open && depth == 0 {
                &text[..index]
            } else {
                text
            };
        }
    }
    text
}
