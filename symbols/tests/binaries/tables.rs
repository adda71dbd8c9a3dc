//! Symbol tables and PLT stubs.

use frameperf_symbols::{Arch, Binary};

use crate::support::{Workshop, hex, name_at};

#[test]
fn agrees_with_nm_for_each_compiler_and_linker() {
    let Some(shop) = Workshop::with(&["clang", "ld.lld", "readelf"]) else {
        return;
    };
    shop.write(
        "main.c",
        "int exported(const char *); int main() { return exported(\"\"); }",
    );
    for build in [
        "gcc -pie",
        "gcc -no-pie",
        "gcc -shared -fuse-ld=lld",
        "clang -pie",
        "clang -no-pie -fuse-ld=lld",
    ] {
        shop.sh(&format!(
            "{build} -O1 -fPIC -Wl,--build-id main.c lib.c -o out"
        ));
        let binary = shop.open("out");
        let functions = shop.functions("out");
        assert!(functions.len() >= 3, "{build}");
        for (address, size, name) in functions {
            assert_eq!(name_at(&binary, address), Some(&*name), "{build}");
            assert_eq!(
                name_at(&binary, address + size - 1),
                Some(&*name),
                "{build}"
            );
            assert_ne!(name_at(&binary, address + size), Some(&*name), "{build}");
        }
        let id = binary.build_id().unwrap();
        assert!(
            shop.sh("readelf -n out")
                .contains(&format!("Build ID: {id}\n")),
            "{build}"
        );
        let text = shop.sh("objdump -h out | awk '$2 == \".text\" { print $4, $6 }'");
        let (address, offset) = text.trim().split_once(' ').unwrap();
        assert_eq!(
            binary.address_of_offset(hex(offset)),
            Some(hex(address)),
            "{build}"
        );
    }
}

#[test]
fn a_stripped_library_names_its_exports_and_guesses_no_others() {
    let Some(shop) = Workshop::with(&[]) else {
        return;
    };
    shop.sh("gcc -O1 -shared -fPIC lib.c -o full; objcopy -S full stripped");
    let stripped = shop.open("stripped");
    assert_eq!(
        name_at(&stripped, shop.address("full", "exported")),
        Some("exported")
    );
    assert_eq!(name_at(&stripped, shop.address("full", "hidden")), None);
    assert_eq!(stripped.fingerprint(), shop.open("full").fingerprint());
}

#[test]
fn packed_symbols_add_to_the_exports() {
    let Some(shop) = Workshop::with(&["xz"]) else {
        return;
    };
    shop.sh("gcc -O1 -shared -fPIC lib.c -o full
             objcopy --only-keep-debug full debug
             objcopy -S --keep-symbol=hidden debug mini
             xz mini
             objcopy -S --add-section .gnu_debugdata=mini.xz full packed");
    let packed = shop.open("packed");
    for name in ["exported", "hidden"] {
        assert_eq!(name_at(&packed, shop.address("full", name)), Some(name));
    }
}

/// Checks each stub that a disassembler labels, as in `0000000000001030 <puts@plt>:`.
fn assert_stubs_as_disassembled(shop: &Workshop, objdump: &str, build: &str) {
    shop.sh(&format!("{build} -O1 -shared -fPIC -nostdlib lib.c -o out"));
    let binary = shop.open("out");
    let listing = shop.sh(&format!(
        "{objdump} -d out | grep -E '^[0-9a-f]+ <[a-z]+@plt>:'"
    ));
    assert_eq!(listing.lines().count(), 2, "{build}");
    for line in listing.lines() {
        let (address, name) = line.trim_end_matches(">:").split_once(" <").unwrap();
        for address in [hex(address), hex(address) + 7] {
            assert_eq!(name_at(&binary, address), Some(name), "{build}");
        }
    }
}

#[test]
fn names_stubs_as_objdump_does() {
    let Some(shop) = Workshop::with(&["clang", "ld.lld", "llvm-objdump"]) else {
        return;
    };
    for build in [
        "gcc",
        "gcc -Wl,-z,now",
        "gcc -fcf-protection -Wl,-z,ibtplt",
        "gcc -fuse-ld=lld",
    ] {
        assert_stubs_as_disassembled(&shop, "objdump", build);
    }
    for flags in ["", "-mbranch-protection=standard"] {
        let build = format!("clang --target=aarch64-linux-gnu -fuse-ld=lld {flags}");
        assert_stubs_as_disassembled(&shop, "llvm-objdump", &build);
    }
}

#[test]
fn reads_thumb_code_and_its_stubs() {
    let Some(shop) = Workshop::with(&["clang", "ld.lld"]) else {
        return;
    };
    shop.sh("clang --target=armv7a-linux-gnueabi -mthumb -fuse-ld=lld -O1 -shared -fPIC -nostdlib lib.c -o out");
    let binary = shop.open("out");
    assert_eq!(binary.arch(), Some(Arch::Arm));
    let symbols = || binary.symbols().iter();
    let names: Vec<_> = symbols()
        .map(|it| str::from_utf8(it.name).unwrap())
        .collect();
    assert_eq!(
        names,
        ["exported", "hidden", "@plt", "atoi@plt", "puts@plt"]
    );
    assert!(symbols().all(|symbol| symbol.address % 2 == 0));
}

fn assemble(shop: &Workshop, source: &str) -> Binary {
    shop.write("code.s", source);
    shop.sh("gcc -shared -nostdlib code.s -o out");
    shop.open("out")
}

#[test]
fn a_symbol_without_a_size_runs_to_the_next_or_to_its_sections_end() {
    let Some(shop) = Workshop::with(&[]) else {
        return;
    };
    let binary = assemble(
        &shop,
        "
        first: .skip 16
        .type sized, @function
        sized: .skip 8
        label_inside: .skip 8
        .size sized, 16
        .skip 16
        last: .skip 16
    ",
    );
    let start = shop.address("out", "first");
    let names = [15, 16, 31, 32, 63, 64].map(|offset| name_at(&binary, start + offset));
    assert_eq!(
        names,
        [
            Some("first"),
            Some("sized"),
            Some("sized"),
            None,
            Some("last"),
            None
        ]
    );
}

#[test]
fn picks_the_alias_that_perf_picks() {
    let Some(shop) = Workshop::with(&["perf"]) else {
        return;
    };
    let groups = [
        [("weak", "a_weak_and_long"), ("local", "a_local")],
        [("local", "b_local_and_long"), ("globl", "b_global")],
        [("globl", "__c_underscores"), ("globl", "c_plain")],
        [("globl", "d_short"), ("globl", "d_the_longer")],
    ];
    let mut source = String::from(".globl _start\n_start:\n");
    for group in groups {
        for (binding, name) in group {
            source +=
                &format!(".{binding} {name}\n.type {name}, @function\n.size {name}, 16\n{name}:\n");
        }
        source += "mov $50000000, %ecx\n1: dec %ecx\njnz 1b\n.skip 7, 0x90\n";
    }
    shop.write(
        "code.s",
        source + "exit: mov $60, %eax\nxor %edi, %edi\nsyscall\n",
    );
    let hits = shop.sh("gcc -static -nostdlib code.s -o out
        export HOME=$PWD
        perf record -o perf.data -q -N --no-bpf-event -e task-clock:u -c 500000 ./out
        perf script -i perf.data -F ip,sym | sort -u");
    let binary = shop.open("out");
    let mut groups_hit = std::collections::BTreeSet::new();
    for line in hits.lines() {
        let (address, name) = line.trim().split_once(' ').unwrap();
        assert_eq!(name_at(&binary, hex(address)), Some(name));
        groups_hit.insert(name);
    }
    assert!(groups_hit.len() >= groups.len(), "{hits}");
}

#[test]
fn reads_the_running_vdso() {
    let vdso = Binary::own_vdso().unwrap();
    assert!(vdso.symbols().address_of(b"__vdso_clock_gettime").is_some());
    assert!(vdso.section(".eh_frame").is_some());
}
