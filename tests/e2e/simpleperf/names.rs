//! The ways in which our names differ from simpleperf's.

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
    if let Some(library) = hidden_kernel_address(name) {
        return format!("{library}[kernel address]");
    }
    if !SPELLED_OTHERWISE.iter().any(|word| name.contains(word)) {
        return name.to_owned();
    }
    let words = name.split(|it: char| !it.is_alphanumeric() && it != '_');
    let words: BTreeSet<_> = words.filter(|word| !["", "const"].contains(word)).collect();
    Vec::from_iter(words).join(" ")
}

/// The library, if simpleperf shows a kernel address in `name`, or we an offset in its place.
fn hidden_kernel_address(name: &str) -> Option<&str> {
    let (library, address) = name.strip_suffix(']')?.rsplit_once("[+")?;
    let address = u64::from_str_radix(address, 16).ok()?;
    let is_hidden = address >= 1 << 63 || (0x4000_0000..0x6000_0000).contains(&address);
    (library == "[kernel.kallsyms]" || (library == "unknown" && is_hidden)).then_some(library)
}

/// A name of simpleperf's, which leaves some mangled.
pub fn theirs(name: &str) -> String {
    ours(&frameperf_symbols::demangle(name.as_bytes()))
}
