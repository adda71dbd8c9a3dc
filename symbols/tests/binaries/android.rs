//! Dex files made by smali and read by dexdump; archives made by zip.

use frameperf_symbols::{
    Apk, Bytes, DexMethod, Finder, KnownSymbol, SearchOptions, Wanted, dex_methods, dex_position,
    dex_symbols,
};

use crate::support::Workshop;

const CLASS: &str = r#"
.class public abstract Lcom/example/Game$Loop;
.super Ljava/lang/Object;
.source "Game.kt"
.field static frames:I
.field private late:Z
.method public constructor <init>()V
  .registers 1
  invoke-direct {p0}, Ljava/lang/Object;-><init>()V
  return-void
.end method
.method public abstract draw()V
.end method
.method public static twice(I)I
  .registers 2
  .line 700
  add-int v0, p0, p0
  .local v0, "sum":I
  .line 12
  return v0
.end method
.method public update()V
  .registers 1
  return-void
.end method
"#;

fn shop_with_dex() -> Option<Workshop> {
    let shop = Workshop::with(&["smali", "dexdump", "zip"])?;
    shop.write("Loop.smali", CLASS);
    shop.sh("smali assemble -o classes2.dex Loop.smali");
    Some(shop)
}

fn read(shop: &Workshop, name: &str) -> Bytes {
    std::fs::read(shop.path(name)).unwrap().into()
}

fn finder(shop: &Workshop, symdir: &str) -> Finder {
    Finder::new(SearchOptions {
        symdirs: vec![shop.path(symdir)],
        ..SearchOptions::default()
    })
}

fn moved(methods: &[DexMethod], by: u64) -> Vec<DexMethod> {
    let mut methods = methods.to_vec();
    methods.iter_mut().for_each(|method| method.offset += by);
    methods
}

#[test]
fn dex_methods_are_where_dexdump_has_them_in_every_container() {
    let Some(shop) = shop_with_dex() else { return };
    let dex = read(&shop, "classes2.dex");
    let methods = dex_methods(&dex);
    let names: Vec<_> = methods
        .iter()
        .map(|it| str::from_utf8(&it.name).unwrap())
        .collect();
    assert_eq!(
        names,
        ["<init>", "twice", "update"].map(|it| format!("com.example.Game$Loop.{it}"))
    );
    // Lines such as `00017c: 7010 0400 0000 |0000: invoke-direct` start a method's code.
    let starts = shop.sh("dexdump -d classes2.dex | grep '|0000:' | cut -d: -f1");
    let sizes = shop.sh("dexdump classes2.dex | awk '/insns size/ { print 2 * $4 }'");
    let expected = starts
        .lines()
        .map(crate::support::hex)
        .zip(sizes.lines().map(|it| it.parse().unwrap()));
    assert_eq!(
        Vec::from_iter(methods.iter().map(|it| (it.offset, it.size))),
        Vec::from_iter(expected)
    );

    let mut vdex = [&b"vdex027\0"[..], &[0; 56], &dex].concat();
    vdex.resize(vdex.len().next_multiple_of(4), 0);
    let second = vdex.len() as u64;
    vdex.extend(&*dex);
    assert_eq!(
        dex_methods(&vdex.into()),
        [moved(&methods, 64), moved(&methods, second)].concat()
    );

    shop.sh("zip -q0 stored.apk classes2.dex");
    let apk = read(&shop, "stored.apk");
    let start = apk.windows(4).position(|it| it == b"dex\n").unwrap();
    assert_eq!(dex_methods(&apk), moved(&methods, start as u64));

    for at in 0..dex.len() {
        assert_eq!(dex_methods(&dex[..at].to_vec().into()), []);
        let mut damaged = dex.to_vec();
        damaged[at] = 0xff;
        let is_inside = |it: &DexMethod| it.offset + it.size <= dex.len() as u64;
        assert!(dex_methods(&damaged.into()).iter().all(is_inside));
    }
}

#[test]
fn an_instruction_has_its_methods_signature_and_its_line() {
    let Some(shop) = shop_with_dex() else { return };
    shop.sh("zip -q0 stored.apk classes2.dex");
    for file in ["classes2.dex", "stored.apk"].map(|it| read(&shop, it)) {
        let methods = dex_methods(&file);
        let at =
            |method: &DexMethod, byte| dex_position(&file, method, method.offset + byte).unwrap();
        let lines = [0, 2, 4].map(|byte| at(&methods[1], byte).line);
        assert_eq!(lines, [Some(700), Some(700), Some(12)]);
        let last = at(&methods[1], 4);
        assert_eq!((last.pc, last.r8), (2, None));
        assert_eq!(last.descriptor.unwrap(), "(I)I");
        assert_eq!(last.source_file.unwrap(), "Game.kt");
        assert_eq!(at(&methods[2], 0).line, None);
    }
}

#[test]
fn a_shared_body_has_all_its_names_or_a_mark() {
    let Some(shop) = shop_with_dex() else { return };
    let method = dex_methods(&read(&shop, "classes2.dex")).remove(0);
    let name_of = |names: &str| {
        let sharers = Vec::from_iter(names.split(' ').map(|name| {
            let mut sharer = method.clone();
            sharer.name = name.into();
            sharer
        }));
        String::from_utf8(
            dex_symbols(&sharers)
                .find(method.offset)
                .unwrap()
                .name
                .into(),
        )
        .unwrap()
    };
    assert_eq!(name_of("A.f A.f"), "A.f");
    assert_eq!(name_of("A.f B.g A.f"), "A.f or B.g");
    assert_eq!(name_of("A.f B.f C.f D.f E.f"), "A.f [DEDUPED]");
}

#[test]
fn compact_code_items_have_short_and_long_sizes() {
    let Some(shop) = shop_with_dex() else { return };
    let mut dex = read(&shop, "classes2.dex").to_vec();
    let methods = dex_methods(&dex.clone().into());
    let items = Vec::from_iter(methods.iter().map(|it| it.offset as usize - 16));
    dex[..8].copy_from_slice(b"cdex001\0");
    // With no offset to the shared data, all else stays where it is.
    dex[0x6c..0x70].fill(0);
    for (item, packed) in items.iter().zip([4u16 << 5, 2 << 5, 1 << 5 | 1 << 4]) {
        dex[item + 2..item + 4].copy_from_slice(&packed.to_le_bytes());
    }
    dex[items[2] - 4..items[2]].copy_from_slice(&[1, 0, 2, 0]);
    dex.resize(0x30000, 0);
    let found = dex_methods(&dex.into());
    let found = found.iter().map(|it| (it.offset as usize - 4, it.size));
    assert!(found.eq(items.into_iter().zip([8, 4, 2 * 0x10003])));
}

#[test]
fn a_dex_file_must_agree_with_the_recording() {
    let Some(shop) = shop_with_dex() else { return };
    shop.sh("mkdir lib; zip -q9 lib/app-debug.apk classes2.dex; cp lib/app-debug.apk lib/base.apk");
    let methods = dex_methods(&read(&shop, "classes2.dex"));
    let (finder, path) = (finder(&shop, "lib"), b"/data/app/x/base.apk!/classes2.dex");
    let DexMethod {
        offset, size, name, ..
    } = &methods[1];
    let known = |address| {
        [KnownSymbol {
            address,
            size: *size,
            name,
        }]
    };
    let found = finder.find_dex(path, &known(*offset));
    assert_eq!((&found.methods, found.warnings.len()), (&methods, 0));
    for (known, reason) in [
        (&known(offset + 4)[..], "not the recorded ones"),
        (&[], "nothing in the recording"),
    ] {
        let found = finder.find_dex(path, known);
        assert!(found.methods.is_empty() && found.warnings[0].contains(reason));
    }
}

#[test]
fn libraries_are_found_inside_archives() {
    let Some(shop) = Workshop::with(&["zip"]) else {
        return;
    };
    shop.sh(
        "mkdir x86 out; gcc -shared -fPIC -Wl,--build-id lib.c -o x86/liba.so
        zip -q0 base.apk lib.c x86/liba.so; zip -q9 out/app.aab x86/liba.so",
    );
    let build_id = shop.open("x86/liba.so").build_id();
    let bytes = read(&shop, "base.apk");
    let start = bytes.windows(4).position(|it| it == b"\x7fELF").unwrap() as u64;
    let apk = Apk::from_file(&std::fs::File::open(shop.path("base.apk")).unwrap()).unwrap();
    let (entry, binary) = apk.library_at(start + 4096).unwrap();
    assert_eq!(entry.path_in(b"base.apk"), b"base.apk!/x86/liba.so");
    assert_eq!((entry.range.start, &binary.build_id()), (start, &build_id));
    assert!(apk.library_at(apk.entries()[0].range.start).is_none());

    let wanted = Wanted {
        path: b"/data/app/x/libother.so",
        build_id,
        ..Wanted::default()
    };
    let found = finder(&shop, "out").find(&wanted);
    assert_eq!(
        found
            .symbol(shop.address("x86/liba.so", "hidden"))
            .unwrap()
            .name,
        b"hidden"
    );
}

#[test]
fn compiled_java_without_names_says_so() {
    let Some(shop) = Workshop::with(&[]) else {
        return;
    };
    shop.write(
        "oat.s",
        ".text\n.globl oatexec\n.type oatexec, %object\noatexec: .zero 64\n",
    );
    shop.sh("mkdir out; gcc -shared -Wl,--build-id,-z,noexecstack oat.s -o full; objcopy -S full out/base.odex");
    let build_id = shop.open("full").build_id();
    let wanted = Wanted {
        path: b"/data/app/x/oat/arm64/base.odex",
        build_id,
        ..Wanted::default()
    };
    let found = finder(&shop, "out").find(&wanted);
    assert_eq!(
        found
            .symbol(shop.address("full", "oatexec"))
            .map(|it| it.address),
        None
    );
    assert!(found.warnings[0].contains("compiled without method names"));
}
