//! The two ways in which our C++ names differ from simpleperf's.

use std::collections::BTreeSet;

/// In names with these words, the demanglers place spaces, brackets, `&&` or `const` differently.
/// Ours also loses the parameter of one `basic_string` constructor.
const SPELLED_OTHERWISE: [&str; 12] = [
    "GrGLMakeAssembled",
    "IBase",
    "__emplace_unique_key_args",
    "__is_forward_iterator",
    "art::CheckedCall",
    "art::VisitClassLoaderDex",
    "basic_string<std::nullptr_t>",
    "glm::detail::compute_",
    "hiddenapi::AccessContext",
    "kEventLogEventClass",
    "scudo_malloc_postinit",
    "skstd::make_unique",
];

/// A name of ours, as it is compared.
pub fn ours(name: &str) -> String {
    assert!(!name.starts_with("_Z"), "{name} is still mangled");
    if !SPELLED_OTHERWISE.iter().any(|word| name.contains(word)) {
        return name.to_owned();
    }
    let words = name.split(|it: char| !it.is_alphanumeric() && it != '_');
    let words: BTreeSet<_> = words.filter(|word| !["", "const"].contains(word)).collect();
    Vec::from_iter(words).join(" ")
}

/// A name of simpleperf's, which leaves some mangled.
pub fn theirs(name: &str) -> String {
    ours(&frameperf_symbols::demangle(name.as_bytes()))
}
