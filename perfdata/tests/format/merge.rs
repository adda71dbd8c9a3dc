//! Merged files keep their samples, and keep builds and processes apart.

use std::fs::File;
use std::path::Path;

use frameperf_perfdata::{
    Comm, EmbeddedBinary, FileId, Host, Merger, Mmap, Record, Recording, Sample, Stamp, Writer,
};

use crate::support;

/// Process 7 maps one path and is sampled at time 100. The binary has symbol number `symbol`.
fn input(path: &Path, build_id: &[u8], symbol: u64, arch: &str) -> Recording {
    let mut writer = Writer::new(File::create(path).unwrap(), &support::events()).unwrap();
    let binary = EmbeddedBinary {
        build_id: build_id.to_vec(),
        symbols: support::symbols(symbol..symbol + 1),
        ..support::binary()
    };
    let stamp = Stamp {
        pid: 7,
        tid: 7,
        time: 100,
        ..Stamp::default()
    };
    let mmap = Mmap {
        stamp,
        pid: 7,
        file: binary.file.clone(),
        path: &binary.path,
        ..Mmap::default()
    };
    writer.write(0, &Record::Mmap(mmap)).unwrap();
    writer
        .write(
            0,
            &Record::Sample(Sample {
                stamp,
                ip: symbol,
                ..Sample::default()
            }),
        )
        .unwrap();
    writer.add_binary(binary).unwrap();
    writer
        .set_host(&Host {
            arch: arch.to_owned(),
            ..support::host()
        })
        .unwrap();
    writer.finish().unwrap();
    Recording::open(path).unwrap()
}

#[test]
fn only_the_same_build_shares_symbols() {
    let cases: [(&[u8], &[u8], usize); 3] = [(b"a", b"a", 2), (b"a", b"b", 1), (b"", b"", 1)];
    for (first, second, symbols_each) in cases {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        let inputs = [
            input(&path("a"), first, 0, "x86_64"),
            input(&path("b"), second, 1, "x86_64"),
        ];
        let file = File::create(path("out")).unwrap();
        let (writer, _) = Merger::new(&inputs).unwrap().write(file, &[0, 1]).unwrap();
        writer.finish().unwrap();
        let merged = Recording::open(path("out")).unwrap();
        let symbols = |file: &FileId| {
            merged
                .binaries()
                .iter()
                .find(|it| it.file == *file)
                .unwrap()
                .symbols
                .len()
        };
        let mut seen = Vec::new();
        let read = merged.read(|_, record| {
            seen.push(match record {
                Record::Mmap(mmap) => ("symbols", symbols(&mmap.file) as u64),
                Record::Comm(Comm {
                    pid, is_exec: true, ..
                }) => ("exec", (*pid).into()),
                _ => ("sample", record.time()),
            })
        });
        assert_eq!(read.unwrap().warnings, [""; 0]);
        let map = ("symbols", symbols_each as u64);
        assert_eq!(
            seen,
            [map, ("sample", 100), ("exec", 7), map, ("sample", 101)]
        );
    }
}

#[test]
fn other_architectures_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let inputs = [
        input(&path("a"), b"a", 0, "x86_64"),
        input(&path("b"), b"a", 0, "aarch64"),
    ];
    let error = Merger::new(&inputs).err().unwrap();
    assert!(
        error.to_string().contains("architectures differ"),
        "{error}"
    );
}
