//! kallsyms, perf maps, jitdumps, R8's mapping files, and libraries as they lie in memory.

use std::fs::File;

use frameperf_import::LoadOptions;
use frameperf_perfdata::{
    Attr, BinaryKind, CpuMode, EmbeddedBinary, EmbeddedSymbol, Event, Mmap, Record, Sample, Writer,
    sample_type,
};
use frameperf_symbols::{
    JitBatch, JitCode, JitReader, SymbolTable, WantedCode, decode_text, undisputed,
};

use crate::binaries::check_symbols;
use crate::generated_code;
use crate::scratch::Scratch;

const OBFUSCATED: &str = "a.a.a";

/// Returns the number of functions that got a name.
pub fn read(input: &[u8]) -> usize {
    let text = decode_text(input);
    let scratch = Scratch::new();
    let path = scratch.file("list", input);
    let mut named = check_symbols(&SymbolTable::from_kallsyms(text.as_bytes()));
    JitBatch::parse(input);
    JitCode::parse(input)
        .into_iter()
        .for_each(|it| generated_code::unwind(it.1));
    named += usize::from(frameperf_record::loaded_library(input.to_vec(), 0).is_some());
    for is_dump in [false, true] {
        let mut reader = JitReader::open(&path, is_dump)
            .unwrap()
            .keeping(WantedCode::All);
        let functions = reader.read_new();
        reader
            .take_code()
            .into_iter()
            .for_each(generated_code::unwind);
        let (kept, _) = undisputed(&functions.unwrap_or_default());
        assert!(kept.windows(2).all(|it| it[0].end() <= it[1].address));
        named += kept.len();
    }
    // Loading is slow, and without an arrow there is no class.
    if text.contains("->") {
        let options = LoadOptions {
            mapping_files: vec![path],
            ..scratch.load_options()
        };
        named += restored_names(&scratch, &options);
    }
    named
}

/// Loads a recording of one obfuscated method.
fn restored_names(scratch: &Scratch, options: &LoadOptions) -> usize {
    let (path, dex) = (scratch.file("perf.data", &[]), b"/classes.dex");
    let mut attr = Attr::default();
    attr.set_sample_type(sample_type::IP | sample_type::TID);
    let (name, ids) = ("cycles".to_owned(), vec![1]);
    let events = [Event { name, attr, ids }];
    let mut writer = Writer::new(File::create(&path).unwrap(), &events).unwrap();
    let binary = EmbeddedBinary {
        path: dex.to_vec(),
        kind: BinaryKind::Dex,
        symbols: vec![EmbeddedSymbol {
            address: 0,
            size: 16,
            name: OBFUSCATED.into(),
        }],
        ..EmbeddedBinary::default()
    };
    writer.add_binary(binary).unwrap();
    let mapping = Record::Mmap(Mmap {
        mode: CpuMode::User,
        len: 16,
        path: dex,
        ..Mmap::default()
    });
    let sample = Record::Sample(Sample {
        mode: CpuMode::User,
        ip: 8,
        ..Sample::default()
    });
    for record in [mapping, sample] {
        writer.write(0, &record).unwrap();
    }
    writer.checkpoint().unwrap();
    let Ok(profile) = frameperf_import::load(&path, options) else {
        return 0;
    };
    let functions = profile.functions.iter();
    (functions.filter(|(_, it)| it.is_resolved && it.name() != OBFUSCATED)).count()
}
