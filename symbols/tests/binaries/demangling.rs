//! C++ names from real compilers and libraries, against LLVM's demangler.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use frameperf_symbols::{Binary, demangle};
use frameperf_testkit::{Workload, has_tools, run};

fn mangled_names(file: &Path) -> Vec<String> {
    let binary = Binary::open(file).unwrap();
    let names = binary
        .symbols()
        .iter()
        .map(|it| str::from_utf8(it.name).unwrap());
    let mangled = names.filter(|it| it.starts_with("_Z") && !it.contains('@'));
    mangled.map(str::to_owned).collect()
}

/// LLVM's versions differ in these.
fn without_spaces_and_parentheses(name: &str) -> String {
    name.replace([' ', '(', ')'], "")
}

#[test]
fn the_names_of_large_libraries_are_spelled_as_llvm_spells_them() {
    if !has_tools(&["llvm-cxxfilt", "llvm-config", "g++"]) {
        return;
    }
    let standard = run(Command::new("g++").arg("-print-file-name=libstdc++.so"));
    let llvm = run(Command::new("llvm-config").args(["--link-shared", "--libfiles"]));
    let names = [standard, llvm]
        .map(|it| mangled_names(Path::new(it.trim())))
        .concat();
    let directory = tempfile::tempdir().unwrap();
    let list = directory.path().join("names");
    fs::write(&list, names.join("\n")).unwrap();
    let theirs = run(Command::new("llvm-cxxfilt").stdin(File::open(list).unwrap()));
    assert!(names.len() > 20_000);
    let mut different = Vec::new();
    for (name, theirs) in names.iter().zip(theirs.lines()) {
        let ours = demangle(name.as_bytes());
        assert_ne!(ours, *name);
        let [ours, theirs] = [&*ours, theirs].map(without_spaces_and_parentheses);
        different.extend((ours != theirs && theirs != *name).then_some(name));
    }
    // LLVM 14 is wrong about a constructor with an ABI tag, and about some lambdas in templates.
    different.retain(|it| !it.contains("7failureB5cxx11") && !it.contains("EUl"));
    assert_eq!(different, [""; 0]);
}

#[test]
fn what_compilers_make_of_cpp20_is_demangled() {
    let directory = tempfile::tempdir().unwrap();
    let workload = Workload::new("cpp20.cpp").flags("-std=c++20 -O0 -shared -fPIC");
    let Some(library) = workload.build(directory.path()) else {
        return;
    };
    let names = mangled_names(&library);
    let names = Vec::from_iter(names.iter().map(|it| demangle(it.as_bytes())));
    assert!(names.iter().all(|it| !it.starts_with("_Z")), "{names:#?}");
    for (start, end) in [
        ("stream_level(", "(.actor)"),
        ("int step<int>(", "int)"),
        (
            "auto draw()::'lambda'",
            "operator()<int, int>(int, int) const",
        ),
    ] {
        let is_it = |name: &str| name.starts_with(start) && name.ends_with(end);
        assert!(names.iter().any(|it| is_it(it)), "{start}: {names:#?}");
    }
}
