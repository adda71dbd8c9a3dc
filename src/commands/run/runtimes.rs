//! The variables that make .NET, Mono, Python and Node.js name the code that they generate.
//!
//! Every command gets them, since a launcher script or a game's own executable does not show which
//! runtime is behind it. None is needed for whole stacks, which come from the instructions.

use std::ffi::OsString;
use std::path::Path;

use frameperf_record::Plan;

/// Set to 0, this keeps all the variables away.
const SWITCH: &str = "FRAMEPERF_RUNTIME_NAMES";

/// Takes the name of a variable of ours.
type Environment<'a> = &'a dyn Fn(&str) -> Option<OsString>;

#[derive(Debug, Default, PartialEq)]
struct Request {
    variables: Vec<(OsString, OsString)>,
    marks: Vec<&'static str>,
}

pub fn prepare(plan: &mut Plan) {
    if plan.scope.watches_command() {
        let request = request(&plan.scope.command, &|name| std::env::var_os(name));
        plan.variables = request.variables;
        plan.marks_of_asked_runtimes = request.marks;
    }
}

/// A runtime for which the user has made a choice gets nothing, and keeps its files.
fn request(command: &[OsString], environment: Environment) -> Request {
    let mut request = Request::default();
    if environment(SWITCH).is_some_and(|it| it == "0") {
        return request;
    }
    let is_any_set = |names: &[&str]| names.iter().any(|it| environment(it).is_some());
    let is_given = |variable: &str, starts: &[&str]| {
        let options = environment(variable).unwrap_or_default();
        let words = command
            .iter()
            .chain([&options])
            .map(|it| it.to_string_lossy());
        words.into_iter().any(|text| {
            let mut words = text.split_whitespace().map(|it| it.replace('_', "-"));
            words.any(|word| starts.iter().any(|it| word.starts_with(it)))
        })
    };
    let mut set = |name: &str, value: OsString| request.variables.push((name.into(), value));
    // The user's options come later, and so win.
    let before_users = |ours: &str, name: &str| {
        let words = std::iter::once(ours.into()).chain(environment(name));
        Vec::<OsString>::from_iter(words).join(" ".as_ref())
    };
    let mut marks = Vec::new();

    if !is_any_set(&["DOTNET_PerfMapEnabled", "COMPlus_PerfMapEnabled"]) {
        // Only the jitdump names precompiled code, and only the map is sure to be complete.
        set("DOTNET_PerfMapEnabled", "1".into());
        if !is_any_set(&[
            "DOTNET_PerfMapStubGranularity",
            "COMPlus_PerfMapStubGranularity",
        ]) {
            // By default .NET 10 dumps whole blocks of stubs, and gives up at an unmapped page.
            set("DOTNET_PerfMapStubGranularity", "2".into());
        }
        marks.extend(["[System.Private.CoreLib]", "stub<", "stub Report"]);
    }
    if !is_given("MONO_ENV_OPTIONS", &["--jitmap", "--jitdump"]) {
        set(
            "MONO_ENV_OPTIONS",
            before_users("--jitmap", "MONO_ENV_OPTIONS"),
        );
        marks.push("(wrapper ");
    }
    // Python turns its own JIT off for the trampolines that carry the names.
    let is_chosen = is_any_set(&["PYTHONPERFSUPPORT", "PYTHON_PERF_JIT_SUPPORT", "PYTHON_JIT"])
        || command
            .iter()
            .any(|it| ["-Xperf", "-Xperf_jit"].iter().any(|flag| it == flag))
        || command
            .windows(2)
            .any(|it| it[0] == "-X" && (it[1] == "perf" || it[1] == "perf_jit"));
    if !is_chosen {
        // Unlike the jitdump, the map is not buffered, so Ctrl-C loses no name.
        set("PYTHONPERFSUPPORT", "1".into());
        marks.push("py::");
    }
    if !is_given(
        "NODE_OPTIONS",
        &["--perf-prof", "--perf-basic-prof", "--no-perf-"],
    ) {
        let mut options = "--perf-prof --interpreted-frames-native-stack".to_owned();
        // V8 aborts if it cannot create its map, as in a sandbox without /tmp.
        let is_node = Path::new(&command[0])
            .file_name()
            .is_some_and(|it| it == "node" || it == "nodejs");
        if is_node && tempfile::tempfile_in("/tmp").is_ok() {
            options += " --perf-basic-prof";
        }
        set("NODE_OPTIONS", before_users(&options, "NODE_OPTIONS"));
        marks.push("Builtin:");
    }
    Request { marks, ..request }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request_for(command: &str, variables: &[(&str, &str)]) -> Request {
        let command = Vec::from_iter(command.split(' ').map(OsString::from));
        let environment = |name: &str| Some(variables.iter().find(|it| it.0 == name)?.1.into());
        request(&command, &environment)
    }

    fn value_in<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
        request.variables.iter().find(|it| it.0 == name)?.1.to_str()
    }

    #[test]
    fn the_users_options_are_kept_and_come_last() {
        let request = request_for("./start.sh", &[("MONO_ENV_OPTIONS", "--debug")]);
        assert_eq!(
            value_in(&request, "MONO_ENV_OPTIONS"),
            Some("--jitmap --debug")
        );
        assert_eq!(value_in(&request, "PYTHONPERFSUPPORT"), Some("1"));
        assert!(
            !value_in(&request, "NODE_OPTIONS")
                .unwrap()
                .contains("basic")
        );
    }

    #[test]
    fn a_runtime_that_the_user_has_set_up_is_left_alone() {
        let variables = [
            ("COMPlus_PerfMapEnabled", "0"),
            ("NODE_OPTIONS", "-r x --perf_basic_prof"),
        ];
        let none = Request::default();
        assert_eq!(
            request_for("python3 -X perf_jit a.py --jitmap", &variables),
            none
        );
        assert_eq!(request_for("./game", &[(SWITCH, "0")]), none);
    }
}
