//! The recorded command line, without the profiled program's arguments, which may hold secrets.
//!
//! A recording does not say where the recorder's flags end, so they are read again here. Taking a
//! switch for a flag with a value would skip the program and show its first argument. The line
//! therefore ends at any flag that is not listed.

use frameperf_perfdata::Recording;
use frameperf_symbols::printable;

/// Stands for the words that were left out.
const OMISSION: &str = "...";

// The flags of frameperf, simpleperf and perf. No flag is a switch in one and takes a value in
// another, except `-f`.
const SHORT_SWITCHES: &str = "abdginqsvzBINPRSTW";
const SHORT_WITH_VALUE: &str = "cefjkmoprtuCDFG";
const SWITCHES: &str = "all-cgroups all-cpus all-kernel all-user branch-any buildid-all \
    buildid-mmap compress data dump-symbols exclude-perf exit-with-parent in-app kcore \
    keep-failed-unwinding-debug-info keep-failed-unwinding-result kernel-callchains namespaces \
    no-bpf-event no-buffering no-buildid no-buildid-cache no-callchain-joiner no-cut-samples \
    no-dump-kernel-symbols no-dump-symbols no-inherit no-pager no-post-unwind no-thread-states \
    no-unwind off-cpu open overwrite per-thread post-unwind quiet raw-samples running-time \
    sample-cpu sample-identifier shows-frames stat stdio-controls-profiling strict-freq \
    switch-events threads timestamp trace-offcpu use-cmd-exit-code user-callchains verbose";
const WITH_VALUE: &str = "add-counter add-meta-info app branch-filter call-graph \
    callchain-joiner-min-matching-nodes cgroup clockid count cpu cpu-percent delay duration event \
    frame-function freq keep log max-size min-duration mmap-pages out-fd output pid repeat \
    size-limit start_profiling_fd stop-signal-fd symfs tid time-functions tracepoint \
    tracepoint-events uid user user-buffer-size vmlinux";

/// Safe to print. Unless `shows_arguments`, it ends with the name of the profiled program.
pub fn command_line(recording: &Recording, shows_arguments: bool) -> String {
    let words = Vec::from_iter(recording.host().cmdline.iter().map(String::as_str));
    let is_mapped = |word: &str| {
        let binaries = recording.binaries().iter().map(|it| &it.path);
        let mut paths = binaries.chain(recording.build_ids().iter().map(|it| &it.path));
        paths.any(|path| path.ends_with(word.trim_start_matches("./").as_bytes()))
    };
    let shown = match shows_arguments {
        true => words,
        false => without_arguments(&words, is_mapped),
    };
    printable(shown.join(" ").as_bytes()).into_owned()
}

fn without_arguments<'a>(words: &[&'a str], is_mapped: impl Fn(&str) -> bool) -> Vec<&'a str> {
    // A whole command in quotes is one word too, and perf keeps the file when it fails to start.
    let is_program = |word: &str| {
        let is_one_name = !word.contains(|it: char| it.is_whitespace() || it == '=');
        !word.starts_with('-') && (is_one_name || is_mapped(word))
    };
    let (own, mut rest) = words.split_at(recorders_words(words));
    let mut shown = own.to_vec();
    while let [program, arguments @ ..] = rest
        && is_program(program)
    {
        shown.push(program);
        rest = arguments;
        if file_name(program) != "env" {
            break;
        }
        // `env NAME=VALUE... PROGRAM`. Its own flags end the line.
        let is_variable = |word: &&&str| word.contains('=') && !word.starts_with('-');
        rest = &rest[rest.iter().take_while(is_variable).count()..];
        if rest.len() < arguments.len() && rest.first().is_some_and(|it| is_program(it)) {
            shown.push(OMISSION);
        } else {
            rest = arguments;
        }
    }
    shown.extend((!rest.is_empty()).then_some(OMISSION));
    shown
}

/// How many words are surely the recorder's: its path, its subcommand and its flags.
pub fn recorders_words(words: &[&str]) -> usize {
    let Some(recorder) = words.first().filter(|it| !it.contains(" -")) else {
        return 0;
    };
    // `frameperf-record` needs no subcommand, so that `run` may be its program.
    let mut count = match words[1..] {
        ["record", ..] => 2,
        ["--no-pager", "record" | "run", ..] => 3,
        ["--log", _, "record", ..] => 4,
        ["run", ..] if file_name(recorder) == "frameperf" => 2,
        _ => 1,
    };
    while let Some(&word) = words.get(count) {
        if word == "--" {
            return count + 1;
        }
        match length_of_flag(word, words.get(count + 1).copied()) {
            Some(length) => count += length,
            None => break,
        }
    }
    count.min(words.len())
}

/// In words, with its value. `None` if `word` is no flag that is known.
fn length_of_flag(word: &str, next: Option<&str>) -> Option<usize> {
    let lists = |names: &str, name: &str| names.split(' ').any(|it| it == name);
    if let Some(long) = word.strip_prefix("--") {
        return match long.split_once('=') {
            Some((name, _)) => (lists(WITH_VALUE, name) || lists(SWITCHES, name)).then_some(1),
            None if lists(WITH_VALUE, long) => Some(2),
            None => lists(SWITCHES, long).then_some(1),
        };
    }
    let letters = word.strip_prefix('-').filter(|it| !it.is_empty())?;
    let mut rest = (letters.trim_start_matches(|it| SHORT_SWITCHES.contains(it))).chars();
    match (rest.next(), rest.as_str()) {
        (None, _) => Some(1),
        // An old perf's `-f` is a switch.
        (Some('f'), "") => next?.parse::<u64>().ok().map(|_| 2),
        (Some(letter), "") => SHORT_WITH_VALUE.contains(letter).then_some(2),
        (Some(letter), _) => SHORT_WITH_VALUE.contains(letter).then_some(1),
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_ends_at_the_program_or_at_the_first_doubt() {
        // What follows `|` is left out, and `_` is a space inside a word.
        for case in [
            "frameperf record -g -f 100 --duration=2 ./game|--token=x",
            "frameperf --no-pager run --open -o a.data ./game|x -- y",
            "/bin/frameperf run -- sh|-c TOKEN=x_./game",
            "frameperf record -gp 12",
            "frameperf record -g",
            "frameperf record -o",
            "frameperf record run|x",
            "frameperf-record run|x",
            "frameperf-record -g record|x",
            "frameperf record /My_Game/game|x",
            "frameperf record env ./game|x",
            "frameperf record env|-S ./game_x",
            "frameperf record env|A=x -u x ./game",
            "frameperf record env|A=x",
            "simpleperf --log debug record -e cpu-clock --in-app ls|x",
            "perf record -F999 -ag --call-graph dwarf,8192 -- ./game|x",
            "perf record -g|-f ./game x",
            "perf record|--unknown ./game -- x",
            "perf record|--debuginfod=https://me:x@host ./game",
            "perf record|./game_x",
            "perf record|TOKEN=x ./game",
        ] {
            let line = case.replace('|', " ");
            let words = Vec::from_iter(line.split(' ').map(|it| it.replace('_', " ")));
            let words = Vec::from_iter(words.iter().map(String::as_str));
            let shown = without_arguments(&words, |it| it == "/My Game/game").join(" ");
            let expected = case.split_once('|').map(|(kept, _)| format!("{kept} ..."));
            assert_eq!(shown, expected.unwrap_or(line).replace('_', " "));
        }
    }

    #[test]
    fn the_program_behind_env_is_named_without_the_variables() {
        let words = ["perf", "record", "/bin/env", "A=x", "B=y", "./game", "x"];
        let shown = without_arguments(&words, |_| false).join(" ");
        assert_eq!(shown, "perf record /bin/env ... ./game ...");
    }
}
