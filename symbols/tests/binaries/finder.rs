//! Where binaries are found, and which copies are refused.

use std::os::unix::ffi::OsStrExt;

use frameperf_symbols::{BuildId, Finder, Found, SearchOptions, Wanted};

use crate::support::Workshop;

/// A library as it ran (`stripped`), with symbols (`full`), its `debug` file, and an `other` build.
struct Builds {
    shop: Workshop,
    hidden: u64,
}

impl Builds {
    fn new(build_id: &str) -> Option<Builds> {
        let shop = Workshop::with(&[])?;
        let build = format!("gcc -g -shared -fPIC -Wl,--build-id={build_id} lib.c");
        shop.sh(&format!(
            "{build} -O1 -o full; {build} -O0 -o other
                          objcopy --only-keep-debug full debug; objcopy -S full stripped"
        ));
        let hidden = shop.address("full", "hidden");
        Some(Builds { shop, hidden })
    }

    /// Looks for the library, recorded at `path`, after `script` has laid out the files.
    fn find(&self, script: &str, path: &str, symfs: Option<&str>, symdirs: &[&str]) -> Found {
        self.shop.sh(&format!("rm -rf d; mkdir d; {script}"));
        let finder = Finder::new(SearchOptions {
            cache: None,
            symfs: symfs.map(|dir| self.shop.path(dir)),
            symdirs: symdirs.iter().map(|dir| self.shop.path(dir)).collect(),
        });
        let ran = self.shop.open("stripped");
        // Padded, as perf.data stores it.
        let padded = |id: BuildId| BuildId::new(&[id.as_bytes(), &[0; 20]].concat()[..20]);
        finder.find(&Wanted {
            path: self.shop.path(path).as_os_str().as_bytes(),
            build_id: ran.build_id().and_then(padded),
            fingerprint: ran.build_id().is_none().then(|| ran.fingerprint()),
            ..Wanted::default()
        })
    }

    #[track_caller]
    fn assert_named(&self, found: Found) {
        assert_eq!(found.symbol(self.hidden).unwrap().name, b"hidden");
        assert!(found.code.unwrap().has_code());
        assert_eq!(found.warnings, [""; 0]);
    }
}

#[test]
fn finds_a_library_in_each_place() {
    for style in ["sha1", "md5", "none"] {
        let Some(builds) = Builds::new(style) else {
            return;
        };
        let (nested, flat) = ("mkdir -p d/app; cp full d/app/libx.so", "cp full d/libx.so");
        builds.assert_named(builds.find("", "full", None, &[]));
        builds.assert_named(builds.find(nested, "/app/libx.so", Some("d"), &[]));
        builds.assert_named(builds.find(flat, "/app/libx.so (deleted)", Some("d"), &[]));
        let mut found = builds.find(nested, "/elsewhere/libx.so", None, &["d"]);
        if style == "none" {
            assert!(found.warnings.remove(0).contains("by name and contents"));
        }
        builds.assert_named(found);
    }
}

#[test]
fn finds_debug_files_by_build_id() {
    for style in ["sha1", "md5"] {
        let Some(builds) = Builds::new(style) else {
            return;
        };
        let in_a_loop = "mkdir d/a; ln -s .. d/a/up; mkfifo d/fifo; cp debug d/a/any-name";
        builds.assert_named(builds.find(in_a_loop, "stripped", None, &["d"]));
        let id = builds.shop.open("full").build_id().unwrap().to_string();
        let folder = format!("d/usr/lib/debug/.build-id/{}", &id[..2]);
        let script = format!("mkdir -p {folder}; cp debug {folder}/{}.debug", &id[2..]);
        builds.assert_named(builds.find(&script, "stripped", Some("d"), &[]));
    }
}

#[test]
fn follows_a_debug_link_only_to_the_same_build() {
    for style in ["sha1", "none"] {
        let Some(builds) = Builds::new(style) else {
            return;
        };
        let link = "objcopy --add-gnu-debuglink=debug stripped d/libx.so; mkdir d/.debug";
        let find = |copy| builds.find(&format!("{link}; {copy}"), "d/libx.so", None, &[]);
        builds.assert_named(find("cp debug d"));
        builds.assert_named(find("cp debug d/.debug"));
        let found = find("objcopy --only-keep-debug other d/debug");
        assert!(found.symbol(builds.hidden).is_none());
        assert_eq!(found.warnings.len(), 1, "{:?}", found.warnings);
    }
}

#[test]
fn refuses_another_build_and_says_why() {
    for (style, reason) in [
        ("sha1", "its build-id is"),
        ("none", "its code is not what ran"),
    ] {
        let Some(builds) = Builds::new(style) else {
            return;
        };
        for (symfs, symdirs) in [(None, &[][..]), (Some("d"), &[]), (None, &["d"])] {
            let found = builds.find("cp other d/libx.so", "d/libx.so", symfs, symdirs);
            assert!(found.code.is_none() && found.debug.is_none());
            assert!(
                matches!(&found.warnings[..], [only] if only.contains(reason)),
                "{found:?}"
            );
        }
    }
}

#[test]
fn a_recorded_path_cannot_block_the_search_or_leave_symfs() {
    let Some(builds) = Builds::new("sha1") else {
        return;
    };
    let found = builds.find("mkfifo d/libx.so", "d/libx.so", None, &[]);
    assert!(
        found.warnings[0].ends_with("not a regular file"),
        "{found:?}"
    );
    assert!(builds.find("", "/../full", Some("d"), &[]).code.is_none());
}
