//! Bad input gets a one-line error, and costs no recording.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use frameperf_testkit::Workload;

use crate::support::{Lab, Running, assert_fails_in_one_line};

const READERS: &[&str] = &[
    "report",
    "flamegraph",
    "export --format folded",
    "export --format script",
    "dump",
];

#[test]
fn a_file_that_is_no_recording_is_refused_by_every_reader() {
    let lab = lab!(Workload::new("shares.c").named("program.data"));
    fs::write(lab.path("empty.data"), "").unwrap();
    fs::write(lab.path("text.data"), "not a recording\n".repeat(100)).unwrap();
    fs::write(lab.path("stub.data"), "PERFILE2").unwrap();
    fs::create_dir(lab.path("folder.data")).unwrap();
    fs::write(lab.path("flamegraph.svg"), "an earlier graph").unwrap();
    for reader in READERS {
        assert_fails_in_one_line(&mut lab.frameperf(reader), "perf.data");
        for name in ["missing", "empty", "text", "program", "stub", "folder"] {
            let file = format!("{name}.data");
            assert_fails_in_one_line(lab.frameperf(reader).args(["-i", &file]), &file);
        }
    }
    assert_eq!(lab.read("flamegraph.svg"), b"an earlier graph");
}

#[test]
fn a_readers_refusal_names_its_cause() {
    let lab = Lab::with_sample();
    let units = [0xfeff]
        .into_iter()
        .chain(lab.read("plain.data").into_iter().map(u16::from));
    let as_text: Vec<_> = units.flat_map(u16::to_le_bytes).collect();
    fs::write(lab.path("redirected.data"), as_text).unwrap();
    for (arguments, cause) in [
        ("report -i redirected.data", "saved as text"),
        ("report --vmlinux missing", "missing is not a file"),
        ("cache -i -", "save standard input to a file"),
    ] {
        assert_fails_in_one_line(&mut lab.frameperf(arguments), cause);
    }
}

#[test]
fn a_recording_that_cannot_start_leaves_the_earlier_one() {
    let lab = lab!();
    let mut ended = Running::start(&mut lab.command("true"));
    ended.wait();
    let dead = ended.pid().to_string();
    fs::write(lab.path("not-executable"), "").unwrap();
    fs::write(lab.path("script"), "#!/no/such/shell\n").unwrap();
    fs::set_permissions(lab.path("script"), fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(lab.path("perf.data"), "the earlier recording").unwrap();
    for (arguments, cause) in [
        ("-e no-such-event true", "no-such-event"),
        ("-e no_such:tracepoint true", "no_such:tracepoint"),
        (&format!("-p {dead}"), &dead),
        (&format!("-t {dead}"), &dead),
        ("no-such-command", "no-such-command"),
        ("./not-executable", "not-executable"),
        ("./script", "interpreter"),
        ("-e cycles:pp true", "unknown modifier \"pp\""),
        ("--cpu 4000 true", "4000"),
        ("-o no-such-folder/perf.data true", "no-such-folder"),
    ] {
        assert_fails_in_one_line(&mut lab.frameperf(&format!("record {arguments}")), cause);
        assert_eq!(
            lab.read("perf.data"),
            b"the earlier recording",
            "after {arguments}"
        );
        assert!(!lab.path("perf.data.old").exists(), "after {arguments}");
    }
}

#[test]
fn a_truncated_recording_gives_what_is_left_and_says_so() {
    let lab = lab!(Workload::new("shares.c"));
    lab.record("-e task-clock:u -g ./shares 300");
    let all_samples = lab.report("").samples();
    let bytes = lab.read("perf.data");
    fs::write(lab.path("perf.data"), &bytes[..bytes.len() / 2 + 3]).unwrap();
    assert!((1..all_samples).contains(&lab.report("").samples()));
    assert!(!lab.frameperf("report").output().unwrap().stderr.is_empty());
}

#[test]
fn wrong_usage_exits_with_2() {
    let lab = lab!();
    for arguments in [
        "no-such-command",
        "record --call-graph sideways true",
        "record -f 0 true",
        "export --format bmp",
    ] {
        let output = lab.frameperf(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{arguments}");
    }
}

#[test]
fn a_result_sent_to_a_redirected_descriptor_joins_its_file() {
    let lab = Lab::with_sample();
    for name in ["/dev/stderr", "/dev/fd/2", "/proc/self/fd/2"] {
        fs::write(lab.path("log"), "earlier\n").unwrap();
        let log = fs::File::options().append(true).open(lab.path("log"));
        let mut report = lab.frameperf(&format!("report -i plain.data -o {name}"));
        assert!(report.stderr(log.unwrap()).status().unwrap().success());
        let log = String::from_utf8(lab.read("log")).unwrap();
        assert!(
            log.starts_with("earlier\n") && log.contains("Overhead"),
            "{name}: {log}"
        );
    }
}
