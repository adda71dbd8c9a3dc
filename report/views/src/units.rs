//! The units that views give figures in.

pub fn milliseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e6
}

/// Such as `16.7 ms`, `826 ms` and `1.00 s`.
pub fn duration(nanoseconds: u64) -> String {
    match milliseconds(nanoseconds) {
        ms @ ..99.95 => format!("{ms:.1} ms"),
        ms @ ..999.5 => format!("{ms:.0} ms"),
        ms @ ..9995.0 => format!("{:.2} s", ms / 1e3),
        ms => format!("{:.1} s", ms / 1e3),
    }
}

/// In lines of 100 columns, the first indented by `first` and the others by `rest`.
pub fn wrapped(text: &str, first: usize, rest: usize) -> String {
    let [first, rest] = [first, rest].map(|it| " ".repeat(it));
    let options = textwrap::Options::new(100).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(
        text,
        options.initial_indent(&first).subsequent_indent(&rest),
    )
}
