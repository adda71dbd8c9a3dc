//! The parts of a Java method's recorded name.

use frameperf_profile::Function;
use frameperf_symbols::art::{ALTERNATIVE, SHARED_CODE};

use super::signature::Signature;

/// `pkg.Class.method`, also where ART wrote `void pkg.Class.method(int)`.
pub fn method_name(function: &Function) -> &str {
    split_signature(function.name()).0
}

/// The same of a symbol. `None` for code that several methods share.
pub fn bare_method_name(symbol: &str) -> Option<&str> {
    (!is_shared(symbol)).then(|| split_signature(symbol).0)
}

pub fn split_signature(name: &str) -> (&str, Option<Signature>) {
    let Some((head, tail)) = name.split_once('(') else {
        return (name, None);
    };
    let (result, method) = head.rsplit_once(' ').unwrap_or(("", head));
    let parameters = tail.split(')').next().unwrap_or(tail);
    (method, Some(Signature::of_source(result, parameters)))
}

/// A name between the marks for shared code that stand before and after it, if any.
pub fn split_marks(name: &str) -> [&str; 3] {
    let bare = name.strip_prefix(SHARED_CODE).map_or(name, str::trim_start);
    let before = &name[..name.len() - bare.len()];
    let method = bare.strip_suffix(SHARED_CODE).map_or(bare, str::trim_end);
    [before, method, &bare[method.len()..]]
}

/// Whether the name is that of code which several methods share.
pub fn is_shared(name: &str) -> bool {
    name.contains(SHARED_CODE) || name.contains(ALTERNATIVE)
}
