//! Instructions, constants and call targets are where llvm-objdump finds them.
#![cfg(feature = "disassembly")]

use std::collections::BTreeMap;

use frameperf_symbols::{Binary, Disassembly, DisassemblyError, disassemble};

use crate::support::{Workshop, hex, name_at};

/// Has calls, a jump table, conditional code, floating point and, on ARM, literal pools.
const PROGRAM: &str = r#"
    extern int outside(int);
    static volatile int counter;
    static __attribute__((noinline)) int hidden(int x) { return x > 3 ? x * counter : -x; }
    float blend(float *all, int count) {
        float sum = 0.3f;
        for (int i = 0; i < count; i++) sum += all[i] * 1.7f;
        return sum;
    }
    int choose(int x, int y) {
        switch (x) {
        case 0: return hidden(y) + 1;
        case 1: return outside(y) * 7;
        case 2: return counter++;
        case 3: return y & 16 ? outside(3) : y << 3;
        case 4: return y ? hidden(y + 2) : 0x12345678;
        }
        return outside(x);
    }
    #ifdef __aarch64__
    int pool(void) { int x; __asm__("ldr %w0, 1f\nb 2f\n1: .word 0xd503201f\n2:" : "=r"(x)); return x; }
    #endif
"#;

fn build(shop: &Workshop, flags: &str) -> Binary {
    shop.write("lib.c", PROGRAM);
    shop.sh(&format!(
        "clang {flags} -O2 -fPIC -shared -nostdlib -fuse-ld=lld lib.c -o lib.so
         llvm-strip lib.so -o stripped.so"
    ));
    shop.open("lib.so")
}

fn of_function(binary: &Binary, name: &str) -> Result<Disassembly, DisassemblyError> {
    let mut symbols = binary.symbols().iter();
    let symbol = symbols.find(|it| it.name == name.as_bytes()).unwrap();
    disassemble(binary, None, symbol.address..symbol.address + symbol.size)
}

/// Each address's mnemonic, and its target if it is a direct branch. Data is left out.
fn by_llvm(
    shop: &Workshop,
    flags: &str,
    start: u64,
    size: u64,
) -> BTreeMap<u64, (String, Option<u64>)> {
    let (start, end) = (start & !1, (start & !1) + size);
    let listing = shop.sh(&format!(
        "llvm-objdump {flags} --no-show-raw-insn -d --start-address={start} --stop-address={end} lib.so"
    ));
    let parse = |line: &str| {
        let (address, rest) = line.strip_prefix(' ')?.split_once(':')?;
        let code = rest.split(" @ ").next()?.split(" # ").next()?;
        let mnemonic = code.split_whitespace().next()?;
        let is_data = [".word", ".short", ".byte"]
            .iter()
            .any(|it| rest.contains(it));
        let target = code
            .split_once(" <")
            .and_then(|(code, _)| code.rsplit_once("0x"));
        let target = target.filter(|_| !mnemonic.contains("ldr") && !mnemonic.starts_with("adr"));
        let entry = (mnemonic.to_owned(), target.map(|(_, digits)| hex(digits)));
        (!is_data).then(|| (hex(address.trim()), entry))
    };
    listing.lines().filter_map(parse).collect()
}

#[test]
fn every_architecture_agrees_with_llvm_objdump() {
    let Some(shop) = Workshop::with(&["clang", "ld.lld", "llvm-objdump", "llvm-strip"]) else {
        return;
    };
    for (flags, dump_flags, has_data) in [
        ("--target=x86_64-linux-gnu", "-M intel", false),
        ("--target=i686-linux-gnu", "-M intel", false),
        (
            "--target=aarch64-linux-gnu -mbranch-protection=standard",
            "--mattr=+v8.5a",
            true,
        ),
        ("--target=armv7a-linux-gnueabihf -marm", "", true),
        ("--target=armv7a-linux-gnueabihf -mthumb", "", true),
    ] {
        let binary = build(&shop, flags);
        let (mut data, mut callees) = (0, Vec::new());
        for (start, size, name) in shop.functions("lib.so") {
            let mut ours = BTreeMap::new();
            for it in of_function(&binary, &name).unwrap().instructions {
                assert!(!it.text.contains("not decoded"), "{flags}: {it:?}");
                callees.extend(it.target.and_then(|target| name_at(&binary, target)));
                match it.text.split(' ').next().unwrap() {
                    ".word" | ".short" | ".byte" => data += 1,
                    mnemonic => drop(ours.insert(it.address, (mnemonic.to_owned(), it.target))),
                }
            }
            let theirs = by_llvm(&shop, dump_flags, start, size);
            let differences: Vec<_> = ours.iter().zip(&theirs).filter(|(a, b)| a != b).collect();
            assert!(differences.is_empty(), "{flags}: {name}: {differences:x?}");
            assert_eq!(ours.len(), theirs.len(), "{flags}: {name}");
        }
        assert_eq!(data > 0, has_data, "{flags}");
        assert!(callees.contains(&"hidden"), "{flags}: {callees:?}");
        assert!(callees.iter().any(|it| it.ends_with("@plt")), "{flags}");
    }
}

#[test]
fn stripped_thumb_code_is_decoded_only_where_a_symbol_gives_its_mode() {
    let Some(shop) = Workshop::with(&["clang", "ld.lld", "llvm-strip"]) else {
        return;
    };
    let whole = build(&shop, "--target=armv7a-linux-gnueabihf -mthumb");
    let stripped = shop.open("stripped.so");
    let [known, bare] = [&whole, &stripped].map(|it| of_function(it, "blend").unwrap());
    assert!(!known.may_hide_data && bare.may_hide_data);
    assert_eq!(known.instructions[..4], bare.instructions[..4]);

    let start = whole.symbols().address_of(b"hidden").unwrap();
    let hidden = |debug| disassemble(&stripped, debug, start..start + 4).map(drop);
    assert_eq!(hidden(None), Err(DisassemblyError::UnknownMode));
    assert_eq!(hidden(Some(&whole)), Ok(()));
    let outside = disassemble(&whole, None, 1 << 30..(1 << 30) + 4);
    assert_eq!(outside.map(drop), Err(DisassemblyError::NoBytes));
}
