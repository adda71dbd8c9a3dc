//! The argument that would count and time the Java methods of some findings.

use frameperf_analysis::Finding;
use frameperf_profile::{Function, Origin, Profile};
use itertools::Itertools;

const DEX_IN_MEMORY: &str = "dexfile_in_memory";
const BYTECODE: [&str; 6] = [".apk", ".dex", ".jar", ".oat", ".odex", ".vdex"];
/// Made after a build's hooks, by D8, R8 or the JVM.
const SYNTHETIC: [&str; 3] = ["$$ExternalSynthetic", "$$InternalSynthetic", "$$Lambda"];
const MOST_METHODS: usize = 3;

/// `None` if they name no method that hooks could time and have not.
pub fn of(profile: &Profile, findings: &[Finding]) -> Option<String> {
    let methods = findings.iter().filter_map(|it| pattern(profile, it));
    let is_timed = |method: &str| {
        let timed = &profile.capture.timed_functions;
        timed
            .iter()
            .any(|it| hookable_name(&it.name) == Some(method))
    };
    let untimed = methods.unique().filter(|it| !is_timed(it));
    let patterns = untimed.take(MOST_METHODS).join(",");
    (!patterns.is_empty())
        .then(|| format!("Each call, with frameperf.jar's hooks: --time-functions '{patterns}'"))
}

/// What chooses the finding's method, if hooks could time that.
pub fn pattern<'a>(profile: &'a Profile, finding: &Finding) -> Option<&'a str> {
    apps_method(profile, &profile.functions[finding.cause.function?])
}

fn apps_method<'a>(profile: &Profile, function: &'a Function) -> Option<&'a str> {
    let path = &profile.libraries[function.library].path;
    let may_be_java = match profile.origin_of(function) {
        Origin::Jit => true,
        Origin::App => {
            path.starts_with(DEX_IN_MEMORY) || BYTECODE.iter().any(|end| path.ends_with(end))
        }
        _ => false,
    };
    hookable_name(function.name()).filter(|_| may_be_java && function.is_resolved)
}

/// `package.Class.method`, from that or from `void package.Class.method(int)`. Other JIT compilers'
/// names, and those that stand for several methods, have another shape.
fn hookable_name(name: &str) -> Option<&str> {
    let method = match name.strip_suffix(')').and_then(|it| it.split_once('(')) {
        Some((before, _)) => before.split_once(' ').map_or(before, |it| it.1),
        None => name,
    };
    let is_plain = |letter: char| letter.is_alphanumeric() || "._$<>-".contains(letter);
    let is_out_of_reach = ["frameperf.", "java.", "jdk.", "sun."]
        .iter()
        .any(|it| method.starts_with(it))
        || SYNTHETIC.iter().any(|it| method.contains(it));
    (method.contains('.') && method.chars().all(is_plain) && !is_out_of_reach).then_some(method)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_one_java_method_of_the_app_has_a_pattern() {
        for (name, pattern) in [
            (
                "com.example.Feed$1.<init>",
                Some("com.example.Feed$1.<init>"),
            ),
            ("int[] a.Feed.bind(a.Item, int)", Some("a.Feed.bind")),
            ("a.Feed.bind(Item)", Some("a.Feed.bind")),
            ("void java.util.ArrayList.sort()", None),
            ("a.Feed$$ExternalSyntheticLambda0.run", None),
            ("a.Store.load or a.Store.save", None),
            ("void a.b.c() [DEDUPED]", None),
            ("Interpreter", None),
            ("StubRoutines (1)", None),
            ("JS:*draw /game/main.js:3:1", None),
            ("a.b'; reboot '", None),
        ] {
            assert_eq!(super::hookable_name(name), pattern, "{name}");
        }
    }
}
