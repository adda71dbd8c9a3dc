//! What a cache holds after a run, and what a finder makes of it.

use frameperf_symbols::cache::{Collected, LocalSource, Needed, Outcome, collect};
use frameperf_symbols::{Finder, SearchOptions, Wanted};

use crate::support::Workshop;

fn options(shop: &Workshop, symdirs: &[&str]) -> SearchOptions {
    SearchOptions {
        symdirs: symdirs.iter().map(|name| shop.path(name)).collect(),
        cache: Some(shop.path("deep/cache")),
        ..SearchOptions::default()
    }
}

fn fill(shop: &Workshop, wanted: &Wanted, symdir: &str) -> Collected {
    let needed = [Needed {
        wanted: wanted.clone(),
        ..Needed::default()
    }];
    let mut source = LocalSource::new(options(shop, &[symdir]));
    collect(&shop.path("deep/cache"), &needed, None, &mut [&mut source]).unwrap()
}

#[test]
fn code_and_its_debug_half_both_stay() {
    for order in [["code", "half"], ["half", "code"]] {
        let Some(shop) = Workshop::with(&[]) else {
            return;
        };
        shop.sh(
            "mkdir code half; gcc -g -shared -fPIC -Wl,--build-id=md5 lib.c -o full
            objcopy -S full code/a; objcopy --only-keep-debug full half/b",
        );
        let build_id = shop.open("full").build_id();
        let id = format!("{}00000000", build_id.as_ref().unwrap());
        let wanted = Wanted {
            path: b"/data/liba.so",
            build_id,
            ..Wanted::default()
        };
        for expected in [Outcome::Copied, Outcome::UpToDate] {
            for folder in order {
                assert_eq!(fill(&shop, &wanted, folder).outcomes, [expected]);
            }
        }
        let list = format!("0x{id}={id}/liba.so\n0x{id}={id}/liba.so.debug\n");
        assert_eq!(shop.sh("cat deep/cache/build_id_list"), list);
        let found = Finder::new(options(&shop, &[])).find(&wanted);
        assert!(found.code.unwrap().has_code() && found.debug.unwrap().has_lines());
    }
}

#[test]
fn reads_a_list_that_was_saved_on_windows() {
    let Some(shop) = Workshop::with(&[]) else {
        return;
    };
    shop.sh(
        "mkdir -p deep/cache/data; gcc -shared -fPIC -Wl,--build-id lib.c -o deep/cache/data/x.so",
    );
    let build_id = shop.open("deep/cache/data/x.so").build_id();
    let list = format!("\u{feff}0x{}=data\\x.so\r\n", build_id.as_ref().unwrap());
    let wanted = Wanted {
        path: b"/liba.so",
        build_id,
        ..Wanted::default()
    };
    let wide = list.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let wide = cfg!(feature = "utf16").then_some(wide);
    for bytes in wide.into_iter().chain([list.into_bytes()]) {
        shop.write("deep/cache/build_id_list", bytes);
        assert!(
            Finder::new(options(&shop, &[]))
                .find(&wanted)
                .code
                .is_some()
        );
    }
}

#[test]
fn no_recorded_path_leads_out_of_the_cache() {
    let Some(shop) = Workshop::with(&[]) else {
        return;
    };
    shop.sh(
        r"mkdir -p lib outside deep/cache; ln -s ../../outside deep/cache/link
        gcc -shared -fPIC -Wl,--build-id=none lib.c -o lib/a.so; cp lib/a.so lib/kallsyms",
    );
    let fingerprint = Some(shop.open("lib/a.so").fingerprint());
    for (path, outcome, warning) in [
        ("/../../one/a.so", Outcome::Copied, "by name and contents"),
        (
            r"/x\..\..\..\two/a.so",
            Outcome::Copied,
            "by name and contents",
        ),
        ("/link/a.so", Outcome::Missing, "is a link"),
        ("/kallsyms", Outcome::Missing, "needs that name"),
    ] {
        let wanted = Wanted {
            path: path.as_bytes(),
            fingerprint,
            ..Wanted::default()
        };
        let collected = fill(&shop, &wanted, "lib");
        assert_eq!(collected.outcomes, [outcome], "{path}");
        assert!(
            collected.warnings.concat().contains(warning),
            "{collected:?}"
        );
    }
    let copies = shop.sh("find . -name a.so | sort");
    assert_eq!(
        copies,
        "./deep/cache/one/a.so\n./deep/cache/two/a.so\n./lib/a.so\n"
    );
}

#[cfg(unix)]
#[test]
fn kallsyms_is_its_owners_alone_also_in_an_earlier_cache() {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use frameperf_symbols::BuildId;
    use frameperf_symbols::cache::{Fetched, Needed, Source, collect};

    struct Kernel;
    impl Source for Kernel {
        fn fetch(&mut self, _: &Needed, _: bool, _: &std::path::Path) -> Fetched {
            Fetched::default()
        }

        fn kallsyms(&mut self, kernel: &BuildId) -> Option<Vec<u8>> {
            Some(format!("ffffffff91000000 T _text\nffffffff91000010 T k{kernel}\n").into())
        }
    }

    let root = tempfile::tempdir().unwrap();
    let path = root.path().join("kallsyms");
    for (kernel, outcome) in [
        (Some(1), Some(Outcome::Copied)),
        (Some(1), Some(Outcome::UpToDate)),
        (Some(2), Some(Outcome::Copied)),
        (None, None),
    ] {
        let kernel = kernel.and_then(|byte| BuildId::new(&[byte; 20]));
        let collected = collect(root.path(), &[], kernel.as_ref(), &mut [&mut Kernel]).unwrap();
        assert_eq!(collected.kallsyms, outcome);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o644)).unwrap();
    }
}
