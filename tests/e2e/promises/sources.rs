//! Source text is shown only if it is what was compiled.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use frameperf_testkit::{has_tools, run};

use crate::support::{Lab, assert_fails_in_one_line, holds};

const PROGRAM: &str = "volatile long sum;
int main(void) {
  for (long i = 0; i < 50000000; i++) sum += i; // hot
}
";
const HOUR: Duration = Duration::from_secs(3600);

fn record(compiler: &str) -> Option<Lab> {
    let lab = has_tools(&["gcc", "clang", "git"]).then(Lab::new)?;
    fs::write(lab.path("p.c"), PROGRAM).unwrap();
    run(&mut lab.command(&format!("{compiler} p.c -o p")));
    lab.record("-e task-clock:u ./p");
    Some(lab)
}

fn save(lab: &Lab, text: &str, time: SystemTime) {
    fs::write(lab.path("p.c"), text).unwrap();
    let file = File::options().write(true).open(lab.path("p.c")).unwrap();
    file.set_modified(time).unwrap();
}

/// Both views must agree.
#[track_caller]
fn is_shown(lab: &Lab, flags: &str) -> bool {
    let [listing, page] = ["annotate main", "html --add-source-code -o -"].map(|view| {
        holds(
            lab.output(&format!("{view} {flags}")).as_bytes(),
            "volatile long",
        )
    });
    assert_eq!(listing, page);
    listing
}

#[test]
fn a_checksum_decides_whatever_the_files_age() {
    let Some(lab) = record("clang -gdwarf-5") else {
        return;
    };
    save(&lab, PROGRAM, SystemTime::now() + HOUR);
    assert!(is_shown(&lab, ""));
    save(&lab, &PROGRAM.replace("+=", "-="), SystemTime::now() - HOUR);
    assert!(!is_shown(&lab, "--ignore-source-age"));
}

#[test]
fn without_a_checksum_lines_and_age_must_both_fit() {
    for compiler in ["gcc -g", "clang -gdwarf-4"] {
        let Some(lab) = record(compiler) else {
            return;
        };
        let (earlier, later) = (SystemTime::now() - HOUR, SystemTime::now() + HOUR);
        let edited = PROGRAM.replace("+=", "-=");
        assert!(is_shown(&lab, ""));
        assert_fails_in_one_line(&mut lab.frameperf("html -o p.c"), "being read");
        save(&lab, &format!("void unused(void) {{}}\n{PROGRAM}"), earlier);
        assert!(!is_shown(&lab, "--ignore-source-age"));
        save(&lab, &edited, later);
        assert!(!is_shown(&lab, ""));
        save(&lab, PROGRAM, later);
        assert!(!is_shown(&lab, "") && is_shown(&lab, "--ignore-source-age"));

        let commit = |time: SystemTime| {
            let seconds = time
                .duration_since(SystemTime::UNIX_EPOCH)
                .unwrap()
                .as_secs();
            run(&mut lab.command("git add p.c"));
            let mut git = lab.command("git -c user.name=a -c user.email=a@b commit -qm text");
            run(git.env("GIT_COMMITTER_DATE", format!("@{seconds} +0000")));
        };
        run(&mut lab.command("git init -q"));
        commit(earlier);
        assert!(is_shown(&lab, ""), "a fresh checkout");
        save(&lab, &edited, later);
        assert!(!is_shown(&lab, ""), "an edit");
        commit(later);
        assert!(!is_shown(&lab, ""), "a later commit");
    }
}
