//! What the names that .NET, Mono, Node.js and Python give their code tell.

use frameperf_profile::{Origin, Profile};

/// How V8 begins the names of functions. A sign for the compiler follows.
const V8_KINDS: [&str; 5] = ["JS:", "Eval:", "Script:", "LazyCompile:", "Function:"];
const V8_TIERS: [char; 4] = ['~', '^', '+', '*'];
/// What .NET appends in brackets.
const DOTNET_TIERS: &str = "PreJIT PreJit-cold QuickJitted Optimized OptimizedTier1 \
    OptimizedTier1OSR InstrumentedTier InstrumentedTierOptimized MinOptJitted ReadyToRun";
/// Stubs of .NET, Mono and V8, and Mono's class library.
const RUNTIME_STARTS: [&str; 11] = [
    "(null)",
    "delegate_invoke_",
    "delegate_virtual_invoke_",
    "stub ",
    "stub<",
    "(wrapper ",
    "Builtin:",
    "BytecodeHandler:",
    "RegExp:",
    "System.",
    "Mono.",
];

/// A runtime compiles one function several times, which must not split its time among names.
pub fn remove_tier(name: &mut Vec<u8>) {
    let Ok(text) = str::from_utf8(name) else {
        return;
    };
    let v8_kind = V8_KINDS
        .iter()
        .find(|kind| (text.strip_prefix(**kind)).is_some_and(|rest| rest.starts_with(V8_TIERS)));
    if let Some(kind) = v8_kind {
        name.remove(kind.len());
    } else if let Some((method, tier)) = text.strip_suffix(']').and_then(|it| it.rsplit_once('['))
        && DOTNET_TIERS.split_ascii_whitespace().any(|it| it == tier)
    {
        name.truncate(method.len());
    }
}

/// So that findings name the script's function, and not the runtime's or its standard library's.
pub fn mark_runtimes_functions(profile: &mut Profile) {
    let generated = profile.functions.iter().filter(|(_, it)| {
        profile.libraries[it.library].origin == Origin::Jit
            && is_runtimes(&String::from_utf8_lossy(it.raw_name()))
    });
    for id in Vec::from_iter(generated.map(|it| it.0)) {
        profile.functions[id].is_platforms = true;
    }
}

fn is_runtimes(name: &str) -> bool {
    if name.starts_with("py::") {
        let is_installed = name.contains("-packages/");
        return name.contains(":<frozen ") || name.contains("/lib/python3") && !is_installed;
    }
    if V8_KINDS.iter().any(|it| name.starts_with(it)) {
        return name.contains(" node:");
    }
    // .NET has the method's assembly as a word of its own, after the type of the result.
    let mut assemblies = name
        .split(' ')
        .filter_map(|it| it.strip_prefix('[')?.strip_suffix(']'));
    match assemblies.next().filter(|_| name.contains("::")) {
        Some(assembly) => assembly.starts_with("System."),
        None => {
            RUNTIME_STARTS.iter().any(|it| name.starts_with(it))
                || name.contains("_trampoline") && !name.contains(' ')
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_has_one_name_and_one_owner() {
        for (announced, shown, is_of_runtime) in [
            ("JS:*tick /a.js:1:1", "JS:tick /a.js:1:1", false),
            ("JS:~emit node:events:4:2", "JS:emit node:events:4:2", true),
            (
                "int32[] [Game] A::B()[QuickJitted]",
                "int32[] [Game] A::B()",
                false,
            ),
            (
                "class [System.Runtime]System.Type [Game] A::B()",
                "class [System.Runtime]System.Type [Game] A::B()",
                false,
            ),
            (
                "void [System.Linq] A::B()[PreJIT]",
                "void [System.Linq] A::B()",
                true,
            ),
            (
                "System.Array:Sort (int[])",
                "System.Array:Sort (int[])",
                true,
            ),
            ("Map::operator[]", "Map::operator[]", false),
            (
                "py::f:/usr/lib/python3.13/re.py",
                "py::f:/usr/lib/python3.13/re.py",
                true,
            ),
            ("py::f:/game/main.py", "py::f:/game/main.py", false),
        ] {
            let mut name = announced.as_bytes().to_vec();
            remove_tier(&mut name);
            assert_eq!(
                (&name[..], is_runtimes(shown)),
                (shown.as_bytes(), is_of_runtime)
            );
        }
    }
}
