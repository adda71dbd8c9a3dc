//! What a profiled program brings with it: unwind tables, bytecode, and ART's lists.

use std::sync::Arc;

use frameperf_symbols::{
    Apk, Arch, Binary, Bytes, DebugInfo, SymbolTable, demangle, dex_methods, dex_position,
    dex_symbols, printable,
};
use frameperf_unwind::{AddressSpace, Chain, Mapping, Module, Registers, Unwinder};

const ARCHITECTURES: [Arch; 4] = [Arch::X86_64, Arch::Arm64, Arch::Arm, Arch::X86];
/// How many places of a file are sampled.
const PLACES: usize = 24;
const STACK: u64 = 0x7000_0000;

/// An ELF file for 32-bit ARM. Returns how many callers were found from places in its code.
pub fn ehabi(input: &[u8]) -> usize {
    let Ok(binary) = Binary::from_bytes(input.to_vec()) else {
        return 0;
    };
    let symbols = binary.symbols().iter().take(PLACES);
    let places: Vec<u64> = (symbols.map(|it| it.address.wrapping_add(it.size / 4 * 2))).collect();
    check_symbols(binary.symbols());
    let returns: Vec<u64> = return_addresses(input).take(PLACES).collect();
    let module = Module::new(Arc::new(binary), None);
    module.prepare();
    unwind_from(&module, Arch::Arm, &places, &returns)
}

/// The offsets after each `bl`, in ARM or Thumb code. The unwinder believes no other caller.
fn return_addresses(code: &[u8]) -> impl Iterator<Item = u64> {
    let words = code.windows(4).zip(4u64..).step_by(2);
    words.filter_map(|(bytes, next)| match bytes {
        [_, _, _, 0xeb] => Some(next),
        [_, 0xf0..=0xf7, _, 0xe8..=0xff] => Some(next | 1),
        _ => None,
    })
}

/// A Windows image or a PDB file. Returns how many functions and callers were found.
pub fn windows(input: &[u8]) -> usize {
    let Ok(binary) = Binary::from_bytes(input.to_vec()) else {
        return 0;
    };
    check_symbols(binary.symbols());
    let lines = DebugInfo::new(&binary);
    for symbol in binary.symbols().iter().take(PLACES) {
        demangle(symbol.name);
        lines.as_ref().map(|it| it.frames(symbol.address));
    }
    let code = binary.segments().iter().filter(|it| it.executable);
    let places =
        code.flat_map(|it| (it.file_offset..it.file_offset.saturating_add(it.size)).step_by(7));
    let places = Vec::from_iter(places.take(8 * PLACES));
    let named = binary.symbols().len();
    let module = Module::new(Arc::new(binary), None);
    named + unwind_from(&module, Arch::X86_64, &places, &places)
}

/// A stripped Go program. Returns how many of its functions have a source line.
pub fn go(input: &[u8]) -> usize {
    let Ok(binary) = Binary::from_bytes(input.to_vec()) else {
        return 0;
    };
    check_symbols(binary.symbols());
    let middles = binary
        .symbols()
        .iter()
        .map(|it| it.address.saturating_add(it.size / 2));
    let source = |address| binary.go_table()?.function_at(address)?.source(address);
    let placed = middles.take(PLACES).filter_map(source).count();
    let code = binary.segments().iter().filter(|it| it.executable);
    let places =
        code.flat_map(|it| (it.file_offset..it.file_offset.saturating_add(it.size)).step_by(5));
    let places = Vec::from_iter(places.take(8 * PLACES));
    let module = Module::new(Arc::new(binary), None);
    unwind_from(&module, Arch::X86_64, &places, &places);
    placed
}

/// Mangled names, one a line. Returns how many were demangled.
pub fn names(input: &[u8]) -> usize {
    let is_demangled = |name: &&[u8]| demangle(name) != printable(name);
    input.split(|&it| it == b'\n').filter(is_demangled).count()
}

/// A dex or vdex file, or an APK. Returns the number of methods.
pub fn dex(input: &[u8]) -> usize {
    let bytes = Bytes::from(input.to_vec());
    let methods = dex_methods(&bytes);
    assert!((methods.iter()).all(|it| it.offset + it.size <= input.len() as u64));
    check_symbols(&dex_symbols(&methods));
    for method in methods.iter().take(PLACES) {
        let position = dex_position(input, method, method.offset + method.size / 2);
        assert!(position.is_none_or(|it| u64::from(it.pc) == method.size / 4));
    }
    let Ok(apk) = Apk::from_bytes(bytes) else {
        return methods.len();
    };
    let packed = apk.entries().iter().filter(|it| !it.is_stored()).take(4);
    let unpacked = packed.filter_map(|entry| apk.read(entry).ok());
    methods.len() + unpacked.map(|it| dex_methods(&it).len()).sum::<usize>()
}

/// A byte that picks the architecture, then a process's memory with a descriptor at address 0.
/// Returns the number of methods and dex files that its list leads to.
pub fn art(input: &[u8]) -> usize {
    let Some((&choice, memory)) = input.split_first() else {
        return 0;
    };
    let arch = ARCHITECTURES[usize::from(choice) % ARCHITECTURES.len()];
    let listed = frameperf_record::listed_art_code(arch, memory);
    for (range, module) in listed.iter().take(4) {
        assert!(range.start <= range.end);
        if let Some(module) = module {
            let places = [range.start, range.end.saturating_sub(1)];
            unwind_from(module, arch, &places, &places);
        }
    }
    listed.len()
}

/// Returns the number of symbols.
pub fn check_symbols(table: &SymbolTable) -> usize {
    for symbol in table.iter() {
        for address in [symbol.address, symbol.address + symbol.size] {
            let found = table.find(address);
            assert!(found.is_none_or(|it| address - it.address < it.size));
        }
    }
    table.len()
}

/// The module is mapped at 0, and the stack is full of `returns`.
fn unwind_from(module: &Module, arch: Arch, places: &[u64], returns: &[u64]) -> usize {
    let mut space = AddressSpace::default();
    space.insert(Mapping {
        start: 0,
        end: STACK,
        file_offset: 0,
        value: (),
    });
    let word_size = if arch.is_64_bit() { 8 } else { 4 };
    let words = returns.iter().cycle().take(64).map(|it| it.to_le_bytes());
    let stack: Vec<u8> = (words.flat_map(|it| it.into_iter().take(word_size))).collect();
    let (mut unwinder, mut chain) = (Unwinder::new(), Chain::default());
    // Where perf has the instruction pointer and the link register.
    let (ip, link) = match arch {
        Arch::Arm => (15, 14),
        Arch::Arm64 => (32, 30),
        _ => (8, 8),
    };
    let mut callers = 0;
    for (&place, &caller) in places.iter().zip(returns.iter().cycle()) {
        let values = (0..33).map(|number| match number {
            _ if number == ip => place,
            _ if number == link => caller,
            _ => STACK,
        });
        let abi = 1 + u64::from(arch.is_64_bit());
        let registers = Registers::from_perf(arch, abi, Registers::perf_mask(arch), values);
        let registers = registers.unwrap();
        unwinder.unwind(&space, |_| Some(module), &registers, &stack, &mut chain);
        callers += chain.addresses().len().saturating_sub(1);
    }
    callers
}
