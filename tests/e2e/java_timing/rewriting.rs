//! `java -jar frameperf.jar`, on sound and on damaged input.

use std::fs;

use frameperf_testkit::{has_tools, run};

use super::jvm::{HOOK, assert_tangle_is_counted, javac, lab_with};
use crate::support::Lab;

/// The exit status, and standard error.
fn outcome(lab: &Lab, line: &str) -> (i32, String) {
    let output = lab.command(line).output().unwrap();
    let messages = String::from_utf8(output.stderr).unwrap();
    assert!(!messages.contains("\tat "), "{line}: {messages}");
    (output.status.code().unwrap(), messages)
}

#[test]
fn a_folder_and_a_jar_are_hooked_once() {
    let Some(lab) = lab_with(&["Tangle"]) else {
        return;
    };
    fs::write(lab.path("classes/level.txt"), "a resource").unwrap();
    let (_, said) = outcome(&lab, &format!("{HOOK} com.example -o once.jar classes"));
    assert!(
        said.starts_with("frameperf: hooked 24 methods of 4 classes"),
        "{said}"
    );
    let (_, said) = outcome(&lab, &format!("{HOOK} * -o twice once.jar"));
    assert!(said.contains("no method got new hooks"), "{said}");
    assert_eq!(lab.read("twice/level.txt"), b"a resource");

    let members =
        |classes| run(&mut lab.command(&format!("javap -p -cp {classes} com.example.Tangle")));
    assert_eq!(members("twice"), members("classes"));

    let java = "java -Xverify:all -cp twice:frameperf.jar com.example.Tangle";
    let plain = run(&mut lab.command("java -cp classes com.example.Tangle"));
    assert_eq!(run(&mut lab.command(java)), plain);
    lab.output(&format!(
        "record -f 100 --time-functions com.example.* {java}"
    ));
    assert_tangle_is_counted(&lab);
}

#[test]
fn what_cannot_be_hooked_is_kept_and_named() {
    let Some(lab) = lab_with(&[]) else { return };
    // Each call takes 3 bytes, and a method may have 65,535.
    let calls = "Thread.yield();".repeat(21_844);
    let source = format!("class Big {{ void huge() {{ {calls} }} void small() {{ huge(); }} }}");
    fs::write(lab.path("Big.java"), source).unwrap();
    run(javac(&lab).arg("Big.java"));
    let sound = lab.read("classes/Big.class");
    let mut newer = sound.clone();
    newer[7] = 120;
    let kept = [("Cut", &sound[..200]), ("Empty", &[]), ("Newer", &newer)];
    for (name, bytes) in kept {
        fs::write(lab.path(&format!("classes/{name}.class")), bytes).unwrap();
    }

    let (status, said) = outcome(&lab, &format!("{HOOK} * -o hooked classes"));
    assert_eq!(status, 0);
    assert!(said.contains("Big.huge is not hooked"), "{said}");
    assert!(said.contains("hooked 1 methods"), "{said}");
    for (name, bytes) in kept {
        assert!(
            said.contains(&format!("{name}.class is not hooked")),
            "{said}"
        );
        assert!(lab.read(&format!("hooked/{name}.class")) == bytes);
    }
}

#[test]
fn wrong_usage_and_bad_files_get_one_clear_error() {
    let Some(lab) = lab_with(&[]).filter(|_| has_tools(&["zip"])) else {
        return;
    };
    fs::create_dir(lab.path("inner")).unwrap();
    fs::write(lab.path("text"), "no jar").unwrap();
    run(lab
        .command("zip -q ../up.jar ../text")
        .current_dir(lab.path("inner")));
    for (arguments, status, cause) in [
        (
            "a.*.b -o out.jar inner",
            2,
            "is not how a class's name begins",
        ),
        ("a inner", 2, "give --packages, -o"),
        ("a -o out.jar missing", 1, "there is no jar or folder"),
        ("a -o out.jar text", 1, "text is no sound jar"),
        ("a -o up.jar up.jar", 1, "would change the input"),
        ("a -o inner up.jar", 1, "would land outside"),
    ] {
        let outcome = outcome(&lab, &format!("{HOOK} {arguments}"));
        assert!(
            outcome.0 == status && outcome.1.contains(cause),
            "{outcome:?}"
        );
    }
    assert!(!lab.path("out.jar").exists() && !lab.path("out.jar.partial").exists());
    let (status, said) = outcome(&lab, "java -javaagent:frameperf.jar -version");
    assert!(status == 2 && said.contains("PACKAGE_PREFIX"), "{said}");
}
