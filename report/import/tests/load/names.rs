//! Where names come from, and where they must not.

use frameperf_import::LoadOptions;
use frameperf_perfdata::{
    BinaryKind, CpuMode, EmbeddedBinary, EmbeddedSymbol, FileId, Mmap, Record,
};
use frameperf_profile::Profile;
use frameperf_symbols::SearchOptions;

use crate::script::{KERNEL, Script, stacks};

fn library_calls(options: &LoadOptions) -> Vec<String> {
    let mut script = Script::new();
    script.map("/app/libx.so", 0x7000, &["_Z4drawv"]);
    script.map_file("/gone/liby.so", 0x8000, FileId::Unknown);
    script.sample(&[0x7010, 0x7000, 0x8020]);
    stacks(&script.load_with(options))
}

#[test]
fn an_address_past_a_symbol_is_shown_as_an_address() {
    let shown = library_calls(&LoadOptions::default());
    assert_eq!(shown, ["game: libx.so[+5010] draw() liby.so[+20]"]);
    let plain = LoadOptions {
        keep_mangled: true,
        hide_addresses: true,
        ..LoadOptions::default()
    };
    assert_eq!(library_calls(&plain), ["game: unknown _Z4drawv unknown"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_known_only_by_its_path_is_used_only_under_symfs() {
    let folder = tempfile::tempdir().unwrap();
    let workload =
        frameperf_testkit::Workload::new("shares.c").flags("-pie -fPIE -Wl,-z,noseparate-code");
    let Some(program) = workload.build(folder.path()) else {
        return;
    };
    let entry = frameperf_symbols::Binary::open(&program).unwrap().entry();
    let name_with = |symfs, symdirs| {
        let mut script = Script::new();
        script.map_file(program.to_str().unwrap(), 0x10000, FileId::Unknown);
        script.sample(&[0x10000 + entry]);
        let search = SearchOptions {
            symfs,
            symdirs,
            cache: None,
        };
        stacks(&script.load_with(&LoadOptions {
            search,
            ..LoadOptions::default()
        }))
        .remove(0)
    };
    let unnamed = format!("game: shares[+{entry:x}]");
    assert_eq!(name_with(None, vec![]), unnamed);
    assert_eq!(name_with(None, vec![folder.path().into()]), unnamed);
    assert_eq!(
        name_with(Some(folder.path().into()), vec![]),
        "game: _start"
    );
}

#[test]
fn old_simpleperf_files_count_addresses_from_the_mapping() {
    let Some(path) = frameperf_testkit::shared("recordings/perf_with_symbols.data") else {
        return;
    };
    let stacks = stacks(&frameperf_import::load(&path, &LoadOptions::default()).unwrap());
    let count = |stack| stacks.iter().filter(|it| *it == stack).count();
    // As simpleperf reports them.
    assert_eq!(
        [count("t2: main"), count("t2: func2(int, int)")],
        [572, 360]
    );
}

/// Samples the kernel and a module, and names them from a listing with the kernel at `text`.
fn with_listing_at(text: u64) -> Profile {
    let listing = tempfile::NamedTempFile::new().unwrap();
    let lines = [
        (0, "T _text"),
        (0x10, "T schedule"),
        (0x20, "T _etext"),
        (0x4000, "t scan\t[wifi]"),
    ];
    let lines = lines.map(|(offset, rest)| format!("{:x} {rest}\n", text + offset));
    std::fs::write(&listing, lines.concat()).unwrap();
    let mut script = Script::new();
    script.map_file("[kernel.kallsyms]_text", KERNEL, FileId::Unknown);
    script.map_file("/lib/wifi.ko", KERNEL + 0x4000, FileId::Unknown);
    script.sample(&[KERNEL + 0x18, KERNEL + 0x4008]);
    // As in a merged file, whose second part has no kernel samples.
    script.map_file(
        "[kernel.kallsyms]_text",
        KERNEL + 0x40_0000,
        FileId::Unknown,
    );
    let kallsyms = Some(listing.path().into());
    script.load_with(&LoadOptions {
        kallsyms,
        ..LoadOptions::default()
    })
}

#[test]
fn a_listing_from_another_boot_names_the_kernel_but_not_its_modules() {
    assert_eq!(stacks(&with_listing_at(KERNEL)), ["game: schedule scan"]);
    assert_eq!(
        stacks(&with_listing_at(KERNEL + 0x20_0000)),
        ["game: schedule wifi.ko[+8]"]
    );
}

fn libraries(profile: &Profile) -> Vec<&str> {
    let libraries = profile.libraries.iter();
    libraries.map(|(_, library)| &*library.path).collect()
}

#[test]
fn simpleperfs_symbol_map_names_its_own_process_without_a_mapping() {
    let mut script = Script::new();
    for (pid, name) in [(1, "Player.Update"), (2, "Enemy.Update")] {
        let symbol = EmbeddedSymbol {
            address: 0x9ff0,
            size: 0x20,
            name: name.into(),
        };
        let map = EmbeddedBinary {
            path: format!("perf-{pid}.map").into(),
            kind: BinaryKind::SymbolMap,
            symbols: vec![symbol],
            ..EmbeddedBinary::default()
        };
        script.writer.add_binary(map).unwrap();
    }
    script.sample(&[0xa008, 0x9800, 0x1000]);
    script.map_file("//anon", 0xa000, FileId::Unknown);
    script.sample(&[0xa008, 0x1000]);
    script.fork(2, 2);
    script.sample(&[0xa008, 0x1000]);
    script.fork(3, 3);
    script.sample(&[0xa008, 0x1000]);
    let profile = script.load();
    assert_eq!(
        stacks(&profile),
        [
            "game: Player.Update perf-1.map[+9800] main",
            "game: Player.Update main",
            "game: Enemy.Update main",
            // A child has a copy of its parent's code.
            "game: Enemy.Update main"
        ]
    );
    assert!(libraries(&profile).contains(&"perf-1.map"));
}

#[test]
fn simpleperfs_mapping_for_generated_kernel_code_is_the_kernel() {
    let mut script = Script::new();
    script.map("[kernel.kallsyms]", KERNEL, &["schedule"]);
    script.map_file("[bpf]", KERNEL + 0x4000, FileId::Unknown);
    script.sample(&[KERNEL + 0x4008]);
    assert_eq!(libraries(&script.load()), ["[kernel.kallsyms]"]);
}

#[test]
fn code_that_is_mapped_in_two_ways_has_one_location() {
    let mut script = Script::new();
    script.sample(&[0x1010, 0x1000]);
    let stamp = script.stamp;
    script.write(Record::Mmap(Mmap {
        stamp,
        mode: CpuMode::User,
        pid: stamp.pid,
        tid: stamp.tid,
        start: 0x9000,
        len: 0x20,
        file_offset: 0x10,
        file: FileId::BuildId(vec![1; 20]),
        path: b"/app/game",
        ..Mmap::default()
    }));
    script.sample(&[0x9000, 0x1000]);
    let profile = script.load();
    assert_eq!(stacks(&profile), ["game: draw main"; 2]);
    assert_eq!((profile.locations.len(), profile.stacks.len()), (2, 2));
}
