//! Page sizes, symbol versions and kernel modules.

use crate::support::{Workshop, hex, name_at};

#[test]
fn file_offsets_lead_to_functions_for_each_page_size() {
    let Some(shop) = Workshop::with(&["clang", "ld.lld", "llvm-readelf"]) else {
        return;
    };
    for target in ["aarch64-linux-android", "thumbv7-linux-androideabi"] {
        for page in [4096, 16384, 65536] {
            shop.sh(&format!(
                "clang --target={target} -O1 -shared -fPIC -nostdlib -fuse-ld=lld \
                 -Wl,-z,max-page-size={page} lib.c -o out"
            ));
            let text = shop.sh("llvm-readelf -SW out | sed -n 's/.* .text *PROGBITS//p'");
            let text: Vec<_> = text.split_whitespace().take(3).map(hex).collect();
            let (address, offset, size) = (text[0], text[1], text[2]);
            assert!(offset % page != 0 && address != offset);
            let binary = shop.open("out");
            assert_eq!(binary.address_of_offset(offset), Some(address));
            assert_eq!(name_at(&binary, address), Some("exported"));
            assert_eq!(name_at(&binary, address + size - 1), Some("hidden"));
            assert!(binary.symbols().iter().all(|it| it.name[0] != b'$'));
        }
    }
}

#[test]
fn versions_are_dropped_from_names() {
    let Some(shop) = Workshop::with(&[]) else {
        return;
    };
    shop.write("versions", "V_1 { }; V_2.0 { } V_1;");
    shop.write(
        "v.c",
        r#"int a(void) { return 1; } int b(void) { return 2; }
           __asm__(".symver a, get@V_1, remove; .symver b, get@@V_2.0, remove");"#,
    );
    shop.sh("gcc -shared -fPIC -nostdlib -Wl,--version-script=versions v.c -o out");
    for name in ["get@V_1", "get@@V_2.0"] {
        let address = shop.address("out", name);
        assert_eq!(name_at(&shop.open("out"), address), Some("get"));
    }
}

#[test]
fn a_kernel_module_names_its_text_however_it_is_packed() {
    let Some(shop) = Workshop::with(&["gzip", "xz", "zstd"]) else {
        return;
    };
    shop.write(
        "m.c",
        r#"int probe(void) { return 1; }
           __attribute__((section(".init.text"))) int init_module(int a) { return a * a * a; }"#,
    );
    shop.sh("gcc -c m.c -o m.ko; gzip -k m.ko; xz -k --check=crc32 m.ko; zstd -q m.ko");
    for file in ["m.ko", "m.ko.gz", "m.ko.xz", "m.ko.zst"] {
        let module = shop.open(file);
        assert!(module.starts_with_text());
        assert_eq!(name_at(&module, 0), Some("probe"), "{file}");
        assert_eq!(module.symbols().len(), 1);
    }
}
