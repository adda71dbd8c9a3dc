//! Source lines and inlined calls.

use frameperf_symbols::{DebugInfo, SourceFrame};
use frameperf_testkit::Workload;

use crate::support::Workshop;

/// As addr2line prints a frame, on two lines.
fn spell(frame: &SourceFrame) -> [String; 2] {
    let function = String::from_utf8(frame.function.clone().unwrap()).unwrap();
    let line = frame.line.unwrap_or(0);
    [
        function,
        format!("{}:{line}", frame.file.as_deref().unwrap_or("??")),
    ]
}

#[test]
fn agrees_with_llvms_addr2line_on_every_byte_of_a_function() {
    let Some(shop) = Workshop::with(&["g++", "clang++", "llvm-addr2line"]) else {
        return;
    };
    for (compiler, flags) in [
        ("g++", "-gdwarf-4"),
        ("g++", "-gdwarf-5 -gz"),
        ("clang++", "-gdwarf-5"),
    ] {
        let workload = Workload::new("inlined.cpp").compiler(compiler).flags(flags);
        workload.build(&shop.path("")).unwrap();
        let info = DebugInfo::new(&shop.open("inlined")).unwrap();
        let mut functions = shop.functions("inlined").into_iter();
        let (start, size, _) = functions.find(|it| it.2.contains("Mixer")).unwrap();
        let addresses = start..start + size;
        assert!(
            addresses
                .clone()
                .any(|address| info.frames(address).len() == 2)
        );

        let ours: Vec<_> = addresses
            .clone()
            .flat_map(|it| info.frames(it))
            .flat_map(|it| spell(&it))
            .collect();
        let list: String = addresses.map(|address| format!(" {address:#x}")).collect();
        let theirs = shop.sh(&format!(
            "llvm-addr2line -fi -e inlined {list} | sed 's/ (discr.*//; s/:?$/:0/'"
        ));
        assert_eq!(
            ours,
            theirs.lines().collect::<Vec<_>>(),
            "{compiler} {flags}"
        );
    }
}

const INLINING: &str = "
    struct shared { int a, b, c, d; };
    static inline __attribute__((always_inline)) int inner(volatile struct shared *it) {
        return it->a * it->b + it->c * it->d;
    }
    int outer(struct shared *it) { return inner(it) + 1; }
";
const BUILD: &str = "-O2 -g -shared -fPIC -nostdlib -Wl,--build-id";

/// The frames of each byte of `outer`, and the files that were missed.
fn frames_of(shop: &Workshop, file: &str) -> (Vec<Vec<SourceFrame>>, Vec<String>) {
    let info = DebugInfo::new(&shop.open(file)).unwrap();
    let (start, size, _) = shop.functions(file).remove(0);
    let frames: Vec<_> = (start..start + size).map(|it| info.frames(it)).collect();
    // Enough for several threads and batches.
    #[cfg(feature = "parallel")]
    {
        let addresses = Vec::from_iter((start..start + size).cycle().take(70_000));
        let expected = frames.iter().cycle().take(addresses.len()).cloned();
        assert!(info.frames_of_all(addresses.into_iter()).eq(expected));
    }
    (frames, info.missing_files())
}

#[test]
fn dwarf_reads_the_same_however_it_is_stored() {
    let Some(shop) = Workshop::with(&["clang", "llvm-dwp", "llvm-objcopy", "dwz"]) else {
        return;
    };
    shop.write("a.c", INLINING);
    for compiler in ["gcc -gdwarf-4", "gcc -gdwarf-5", "clang -gdwarf-5"] {
        shop.sh(&format!("{compiler} {BUILD} a.c -o plain"));
        let expected = frames_of(&shop, "plain");
        assert_eq!(spell(&expected.0[0][0])[0], "inner");
        let split = format!("{compiler} -O2 -fPIC -gsplit-dwarf -c a.c; gcc {BUILD} a.o -o out");
        let mut ways = vec![
            "objcopy --compress-debug-sections=zlib plain out".to_owned(),
            "objcopy --compress-debug-sections=zlib-gnu plain out; grep -q zdebug out".to_owned(),
            "objcopy --compress-debug-sections=zstd plain out".to_owned(),
            split.clone(),
        ];
        // llvm-dwp hangs on gcc's DWARF 5, and dwz refuses clang's.
        if compiler != "gcc -gdwarf-5" {
            ways.push(format!("{split}; llvm-dwp a.dwo -o out.dwp; rm a.dwo"));
        }
        if compiler.starts_with("gcc") {
            ways.push("cp plain out; cp plain twin; dwz -m common -r out twin".to_owned());
        }
        for way in ways {
            shop.sh(&format!("rm -f out out.dwp; {way}"));
            assert_eq!(frames_of(&shop, "out"), expected, "{compiler}: {way}");
        }
    }
}

#[test]
fn dwarf_of_another_build_is_missed_not_used() {
    let Some(shop) = Workshop::with(&["dwz"]) else {
        return;
    };
    shop.write("a.c", INLINING);
    shop.sh(&format!(
        "gcc {BUILD} a.c -o shared; cp shared twin; dwz -m common -r shared twin; cp twin common
         gcc -O2 -g -fPIC -gsplit-dwarf -c a.c; gcc {BUILD} a.o -o split
         sed -i s/inner/other/ a.c; gcc -O2 -g -fPIC -gsplit-dwarf -c a.c"
    ));
    for (file, needed) in [("split", "a.dwo"), ("shared", "common")] {
        let (frames, missing) = frames_of(&shop, file);
        assert!(frames.iter().flatten().all(|it| it.function.is_none()));
        assert!(missing.len() == 1 && missing[0].ends_with(needed));
    }
}

#[test]
fn a_binary_without_dwarf_has_no_lines() {
    let Some(shop) = Workshop::with(&[]) else {
        return;
    };
    shop.sh("gcc -shared -fPIC -nostdlib lib.c -o out");
    assert!(DebugInfo::new(&shop.open("out")).is_none());
}
