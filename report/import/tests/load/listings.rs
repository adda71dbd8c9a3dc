//! Samples and return addresses of ARM programs land on their instructions and lines.

use std::path::Path;
use std::process::Command;

use frameperf_analysis::Selected;
use frameperf_import::LoadOptions;
use frameperf_perfdata::FileId;
use frameperf_symbols::{Binary, DisassemblyError, disassemble};
use frameperf_testkit::{has_tools, run};
use frameperf_views::annotate::{Annotation, Options, Sources, choose};

use crate::script::Script;

const PROGRAM: &str = "
    static __attribute__((noinline)) float inner(float x) { return x * 1.7f; }
    float outer(float x) {
        float y = inner(x);
        return y + 0.3f;
    }";
const MAPPED_AT: u64 = 0x70000;

fn annotate(script: Script, name: &str, library: &Path) -> (String, String) {
    let mut options = LoadOptions {
        listings_of: Some(name.to_owned()),
        ..LoadOptions::default()
    };
    options.search.symfs = library.parent().map(Path::to_owned);
    let profile = script.load_with(&options);
    let selected = Selected::all(&profile);
    let annotation = Annotation::new(&selected, choose(&selected, name, None).unwrap());
    let options = Options {
        source: true,
        disassembly: true,
        full: false,
        sample_count: false,
    };
    let mut out = Vec::new();
    annotation
        .write(&Sources::new(), options, &mut out)
        .unwrap();
    let warnings = annotation.warnings(options).concat();
    (String::from_utf8(out).unwrap(), warnings)
}

#[test]
fn a_call_is_found_from_inside_it_on_every_arm() {
    if !has_tools(&["clang", "ld.lld", "llvm-objdump"]) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let (source, library) = (folder.path().join("lib.c"), folder.path().join("lib.so"));
    std::fs::write(&source, PROGRAM).unwrap();
    // A caller is stored as its return address less two, which keeps the Thumb bit.
    for (target, into_call) in [
        ("aarch64-linux-gnu", 2),
        ("armv7a-linux-gnueabihf", 2),
        ("thumbv7a-linux-gnueabihf", 3),
    ] {
        let flags = "-O2 -g -fPIC -shared -nostdlib -fuse-ld=lld -Wl,--build-id=sha1 -target";
        let mut compile = Command::new("clang");
        compile.args(flags.split(' ')).arg(target).arg(&source);
        run(compile.arg("-o").arg(&library));
        let listing = run(Command::new("llvm-objdump").arg("-d").arg(&library));
        let call = listing
            .lines()
            .find(|it| it.ends_with("<inner>") || it.contains("<inner> "));
        let call = call.unwrap().split(':').next().unwrap().trim();
        let call = u64::from_str_radix(call, 16).unwrap();

        let binary = Binary::open(&library).unwrap();
        let code = binary.segments().iter().find(|it| it.executable).unwrap();
        let running = |linked: u64| MAPPED_AT + code.file_offset + linked - code.address;
        let [inner, outer] =
            [b"inner", b"outer"].map(|it| binary.symbols().address_of(it).unwrap());
        let build_id = binary.build_id().unwrap().as_bytes().to_vec();
        let record = |file| {
            let mut script = Script::new();
            script.map_file("/data/lib.so", MAPPED_AT, file);
            (0..3).for_each(|_| script.sample(&[running(inner), running(call + into_call)]));
            script.sample(&[running(outer)]);
            script
        };

        let (text, warnings) = annotate(record(FileId::BuildId(build_id)), "outer", &library);
        assert!(text.contains("\n         75.00%     4\n"), "{text}");
        assert!(text.contains("\n 25.00%             3\n"), "{text}");
        if disassemble(&binary, None, call..call + 4).err() == Some(DisassemblyError::NotBuilt) {
            assert!(warnings.contains("built without"), "{warnings}");
            continue;
        }
        let row = text.lines().find(|it| it.ends_with("<inner>")).unwrap();
        let cells = Vec::from_iter(row.split_whitespace());
        assert_eq!(cells[..3], ["75.00%", &format!("{call:x}"), "bl"]);
        assert_eq!(warnings, "");

        let (text, warnings) = annotate(record(FileId::Unknown), "outer", &library);
        assert!(!text.contains("<inner>") && warnings.contains("no build-id"));
    }
}

#[test]
fn generated_code_says_why_it_has_no_listing() {
    let mut script = Script::new();
    script.map_file("//anon", MAPPED_AT, FileId::Unknown);
    script.sample(&[MAPPED_AT + 8]);
    let (text, warnings) = annotate(script, "anon[+70008]", Path::new(""));
    assert!(text.contains("100.00%            70008"), "{text}");
    assert!(
        warnings.contains("no disassembly: a JIT compiler"),
        "{warnings}"
    );
}
