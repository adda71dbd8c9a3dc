//! Imports go one way: no file of a crate reaches itself through the files that it names.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use frameperf_testkit::{run, workspace_root};
use regex_lite::Regex;

/// Such as `["kernel", "sys"]`.
type Module = Vec<String>;

#[test]
fn no_crate_has_an_import_circle() {
    let folders = source_folders();
    assert!(folders.len() > 1, "the workspace has only {folders:?}");
    let mut circles = String::new();
    for folder in folders {
        let mut sources = BTreeMap::new();
        read_modules(&folder, &[], &mut sources);
        assert!(!sources.is_empty(), "{folder:?} has no code");
        let modules = in_circles(&sources);
        if !modules.is_empty() {
            circles += &format!("\n{}: {modules:?}", folder.display());
        }
    }
    assert!(circles.is_empty(), "these modules are in circles:{circles}");
}

#[test]
fn a_circle_is_found_through_groups_and_re_exports() {
    let sources = [
        ("", "mod a; mod b; mod c; mod d; mod e;"),
        ("a", "use crate::{c::Leaf, b::{self, Thing}};"),
        ("b", "mod inner; pub use self::inner::Thing;"),
        ("b::inner", "fn f() { super::super::a::g() }"),
        ("c", "#[cfg(test)]\nmod tests { use crate::a; }"),
        ("d", "use crate::e;"),
        ("e", "#[cfg(all(test, unix))]\nmod tests { use crate::d; }"),
    ];
    let sources = sources.map(|(name, text)| (words(name), text.to_owned()));
    assert_eq!(in_circles(&sources.into()), ["a", "b", "b::inner"]);
}

/// The `src` of each crate that Cargo counts to the workspace.
fn source_folders() -> Vec<PathBuf> {
    let metadata = run(Command::new(env!("CARGO"))
        .args(["metadata", "--no-deps", "--offline", "--format-version=1"])
        .current_dir(workspace_root()));
    let metadata: serde_json::Value = serde_json::from_str(&metadata).unwrap();
    let packages = metadata["packages"].as_array().unwrap().iter();
    packages
        .map(|it| Path::new(it["manifest_path"].as_str().unwrap()).with_file_name("src"))
        .collect()
}

fn read_modules(folder: &Path, parent: &[String], sources: &mut BTreeMap<Module, String>) {
    for path in folder.read_dir().unwrap().map(|it| it.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let module = match name {
            "bin" | "tests" => continue,
            "mod" | "lib" | "main" => parent.to_vec(),
            name => [parent, &[name.to_owned()]].concat(),
        };
        if path.is_dir() {
            read_modules(&path, &module, sources);
        } else if path.extension().is_some_and(|it| it == "rs") {
            sources.insert(module, fs::read_to_string(path).unwrap());
        }
    }
}

fn in_circles(sources: &BTreeMap<Module, String>) -> Vec<String> {
    let imports: BTreeMap<_, _> = (sources.keys())
        .map(|it| (it, imports_of(it, sources)))
        .collect();
    let reaches_itself = |start: &&Module| {
        let (mut seen, mut next) = (BTreeSet::new(), Vec::from_iter(&imports[start]));
        while let Some(module) = next.pop() {
            if seen.insert(module) {
                next.extend(&imports[module]);
            }
        }
        seen.contains(start)
    };
    (sources
        .keys()
        .filter(reaches_itself)
        .map(|it| it.join("::")))
    .collect()
}

/// The files that the paths in a file's code, without its tests, lead into.
fn imports_of(module: &Module, sources: &BTreeMap<Module, String>) -> BTreeSet<Module> {
    let tests = Regex::new(r"#\[cfg\((all\()?test\b.*\nmod tests \{").unwrap();
    let code = tests.split(&sources[module]).next().unwrap();
    let code = Regex::new("//.*").unwrap().replace_all(code, "");
    let paths = Regex::new(r"use ([^;]+);|\b(\w+(?:::\w+)+)").unwrap();
    let trees = paths
        .captures_iter(&code)
        .filter_map(|it| it.get(1).or(it.get(2)));
    let mut imports = BTreeSet::new();
    for path in trees.flat_map(|tree| flatten(tree.as_str())) {
        let mut target = module.clone();
        for word in words(&path) {
            match word.as_str() {
                "crate" => target.clear(),
                "super" => drop(target.pop()),
                "self" => {}
                _ if sources.contains_key(&[&target[..], std::slice::from_ref(&word)].concat()) => {
                    target.push(word)
                }
                _ => break,
            }
        }
        imports.extend((target != *module).then_some(target));
    }
    imports
}

/// `a::{b, c::{d, e}}` gives `a::b`, `a::c::d` and `a::c::e`.
fn flatten(tree: &str) -> Vec<String> {
    let (mut prefixes, mut path, mut paths) = (vec![String::new()], String::new(), Vec::new());
    for character in tree.chars().chain([',']) {
        let prefix = prefixes.last().unwrap();
        match character {
            '{' => prefixes.push(format!("{prefix}{}", std::mem::take(&mut path))),
            ',' | '}' => {
                if !path.trim().is_empty() {
                    paths.push(format!("{prefix}{path}"));
                }
                path.clear();
                prefixes.truncate((prefixes.len() - usize::from(character == '}')).max(1));
            }
            _ => path.push(character),
        }
    }
    paths
}

fn words(path: &str) -> Vec<String> {
    let words = path
        .split("::")
        .filter_map(|it| it.split_whitespace().next());
    words.map(str::to_owned).collect()
}
