//! Respells demangled C++ as LLVM prints it, so that names match those of Android's tools.

const LITERAL_SUFFIXES: [(&str, &str); 5] = [
    ("(unsigned int)", "u"),
    ("(long)", "l"),
    ("(unsigned long)", "ul"),
    ("(long long)", "ll"),
    ("(unsigned long long)", "ull"),
];
const LAMBDA: &str = "{lambda(";

pub fn as_llvm(mut name: String) -> String {
    for (cast, suffix) in LITERAL_SUFFIXES {
        if name.contains(cast) {
            name = with_suffix(&name, cast, suffix);
        }
    }
    // From the right, so that a lambda among another's parameters comes first.
    let mut end = name.len();
    while let Some(start) = name[..end].rfind(LAMBDA) {
        if let Some((length, text)) = lambda(&name[start..]) {
            name.replace_range(start..start + length, &text);
        }
        end = start;
    }
    name
}

/// `(unsigned int)128` becomes `128u`.
fn with_suffix(name: &str, cast: &str, suffix: &str) -> String {
    let mut pieces = name.split(cast);
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let unsigned = piece.strip_prefix('-').unwrap_or(piece);
        let rest = unsigned.trim_start_matches(|it: char| it.is_ascii_digit());
        if rest.len() < unsigned.len() {
            text.extend([&piece[..piece.len() - rest.len()], suffix, rest]);
        } else {
            text.extend([cast, piece]);
        }
    }
    text
}

/// `{lambda(int)#1}` becomes `'lambda'(int)`, and the second one `'lambda0'(int)`.
fn lambda(text: &str) -> Option<(usize, String)> {
    let (parameters, rest) = text[LAMBDA.len()..].split_once(")#")?;
    let (digits, rest) = rest.split_once('}')?;
    let number = digits.parse::<u32>().ok()?.checked_sub(2);
    let number = number.map_or(String::new(), |number| number.to_string());
    let respelled = format!("'lambda{number}'({parameters})");
    Some((text.len() - rest.len(), respelled))
}
