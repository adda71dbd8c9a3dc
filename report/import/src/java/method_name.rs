//! The name of a Java method, without its signature.

use frameperf_profile::Function;

/// `pkg.Class.method`, also where an old ART wrote `void pkg.Class.method(int)`.
pub fn method_name(function: &Function) -> &str {
    match function.name().split_once('(') {
        Some((head, _)) => head.rsplit(' ').next().unwrap_or(head),
        None => function.name(),
    }
}
