use std::cell::RefCell;

use super::*;

/// A process's memory, with the descriptor at 0. The offsets are written out as ART has them.
struct Memory {
    bytes: RefCell<Vec<u8>>,
    arch: Arch,
    /// The head, the magic, and the counter.
    descriptor: [usize; 3],
    /// The symfile's address and size, the time, and the counter.
    entry: [usize; 4],
}

impl Memory {
    fn new(arch: Arch, magic: &[u8; 8]) -> Memory {
        let (descriptor, size, entry, entry_sizes) = match arch {
            Arch::Arm => ([12, 16, 36], 48, [8, 16, 24, 32], [32, 40]),
            Arch::X86 => ([12, 16, 36], 48, [8, 12, 20, 28], [28, 32]),
            _ => ([16, 24, 44], 56, [16, 24, 32, 40], [40, 48]),
        };
        let memory = Memory {
            bytes: vec![0; 1000].into(),
            arch,
            descriptor,
            entry,
        };
        memory.bytes.borrow_mut()[descriptor[1]..][..8].copy_from_slice(magic);
        memory.put(0, 1);
        memory.put(descriptor[2] - 8, size);
        memory.put(
            descriptor[2] - 4,
            entry_sizes[usize::from(magic == b"Android2")],
        );
        memory
    }

    fn put(&self, at: usize, value: u32) {
        self.bytes.borrow_mut()[at..at + 4].copy_from_slice(&value.to_le_bytes());
    }

    /// The entry's own address is also its time.
    fn add(&self, at: u32, next: u32, size: u32) {
        self.put(at as usize, next);
        for (offset, value) in self.entry.into_iter().zip([0x7000 + at, size, at]) {
            self.put(at as usize + offset, value);
        }
    }

    fn push(&self, at: u32, next: u32, size: u32) {
        self.add(at, next, size);
        self.put(self.descriptor[0], at);
    }

    fn list(&self) -> List {
        List::new(self.arch, 0)
    }

    fn read(&self, address: u64, buffer: &mut [u8]) -> Option<()> {
        let bytes = self.bytes.borrow();
        buffer.copy_from_slice(bytes.get(address as usize..)?.get(..buffer.len())?);
        Some(())
    }

    fn new_sizes(&self, list: &mut List, is_thorough: bool) -> Option<Vec<u64>> {
        let new = list.read_new(&|at, to| self.read(at, to), is_thorough, |it| {
            (it.address == 0x7000 + it.time).then_some(it.size)
        });
        Some(new?.into_iter().map(|(_, size)| size).collect())
    }
}

#[test]
fn each_entry_comes_once_in_every_layout() {
    for arch in [Arch::Arm, Arch::X86, Arch::Arm64] {
        for magic in [b"Android1", b"Android2"] {
            let memory = Memory::new(arch, magic);
            let list = &mut memory.list();
            memory.push(100, 0, 11);
            memory.push(200, 100, 0);
            memory.push(300, 200, 33);
            assert_eq!(memory.new_sizes(list, false), Some(vec![11, 33]));
            memory.push(400, 300, 44);
            memory.add(500, 0, 55);
            memory.put(100, 500);
            assert_eq!(memory.new_sizes(list, false), Some(vec![44]));
            assert_eq!(memory.new_sizes(list, true), Some(vec![55]));
            assert_eq!(memory.new_sizes(list, true), Some(vec![]));
        }
    }
}

#[test]
fn an_entry_that_went_from_the_middle_is_missed_at_the_next_reading() {
    let memory = Memory::new(Arch::Arm64, b"Android2");
    let list = &mut memory.list();
    let entry = |at: u64, size| Entry {
        address: 0x7000 + at,
        size,
        time: at,
    };
    memory.push(100, 0, 11);
    memory.push(200, 100, 22);
    memory.put(44, 4);
    assert_eq!(memory.new_sizes(list, false), Some(vec![11, 22]));
    memory.put(200, 0);
    memory.push(300, 200, 33);
    memory.put(44, 8);
    assert_eq!(memory.new_sizes(list, false), Some(vec![33]));
    assert!(!list.has(&entry(100, 11)) && list.has(&entry(200, 22)));
}

#[test]
fn a_locked_or_broken_list_is_read_once_it_is_whole() {
    let memory = Memory::new(Arch::Arm64, b"Android2");
    memory.push(100, 0, 11);
    // Locked, a dead entry, a loop, and a wild pointer.
    for (at, value) in [(44, 1), (140, 1), (100, 100), (100, 9999)] {
        let list = &mut memory.list();
        memory.put(at, value);
        assert_eq!(memory.new_sizes(list, false), None);
        memory.put(at, 0);
        assert_eq!(memory.new_sizes(list, false), Some(vec![11]));
    }
    memory.put(20, 0xb400_0000);
    assert_eq!(memory.new_sizes(&mut memory.list(), false), Some(vec![11]));
}

#[test]
fn an_entry_that_goes_while_it_is_copied_is_dropped() {
    let memory = Memory::new(Arch::Arm, b"Android1");
    memory.push(100, 0, 11);
    memory.push(200, 100, 22);
    let new = memory
        .list()
        .read_new(&|at, to| memory.read(at, to), false, |entry| {
            memory.put(12, 100);
            Some(entry.size)
        });
    assert!(matches!(new.unwrap()[..], [(_, 11)]));
}
