//! Files that are damaged, or that change while they are open.

use std::fs;

use frameperf_symbols::{Binary, DebugInfo, Error};

use crate::support::Workshop;

/// Reads all that can be read, and returns whether there were symbols.
fn exercise(bytes: Vec<u8>, address: u64) -> bool {
    let Ok(binary) = Binary::from_bytes(bytes) else {
        return false;
    };
    binary.fingerprint();
    binary.section(".eh_frame");
    binary.address_of_offset(address);
    DebugInfo::new(&binary).map(|info| info.frames(address));
    binary.symbols().find(address).is_some()
}

#[test]
fn no_changed_byte_or_cut_causes_a_panic() {
    let Some(shop) = Workshop::with(&[]) else {
        return;
    };
    shop.sh("gcc -O1 -g -shared -fPIC -nostdlib -Wl,-z,noseparate-code,-z,norelro lib.c -o out");
    let (whole, address) = (
        fs::read(shop.path("out")).unwrap(),
        shop.address("out", "hidden"),
    );
    assert!(exercise(whole.clone(), address));
    for position in 0..whole.len() {
        exercise(whole[..position].to_vec(), address);
        for width in [1, 8] {
            let mut changed = whole.clone();
            changed[position..whole.len().min(position + width)].fill(0xff);
            exercise(changed, address);
        }
    }
}

#[test]
fn only_regular_elf_files_are_opened() {
    let Some(shop) = Workshop::with(&[]) else {
        return;
    };
    shop.sh("mkfifo fifo; touch empty");
    let open = |name| Binary::open(&shop.path(name)).unwrap_err();
    assert!(matches!(
        [open("fifo"), open(".")],
        [Error::NotRegular, Error::NotRegular]
    ));
    assert!(matches!(
        [open("empty"), open("lib.c")],
        [Error::NotElf, Error::NotElf]
    ));
}

#[test]
fn a_held_file_survives_deletion_but_not_rewriting() {
    let Some(shop) = Workshop::with(&[]) else {
        return;
    };
    shop.sh("gcc -shared -fPIC lib.c -o deleted; cp deleted rewritten");
    let (deleted, rewritten) = (shop.open("deleted"), shop.open("rewritten"));
    shop.sh("rm deleted; echo short > rewritten");
    assert!(deleted.is_intact() && deleted.symbols().address_of(b"hidden").is_some());
    assert!(!rewritten.is_intact());
}
