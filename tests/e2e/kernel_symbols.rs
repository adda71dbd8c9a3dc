//! Names for a made-up kernel that ran away from where it was linked, and for its module.

use std::fs::{self, File};

use frameperf_perfdata::{Attr, CpuMode, Event, FileId, Mmap, Record, Sample, Writer, sample_type};
use frameperf_symbols::Binary;
use frameperf_testkit::{has_tools, run};

use crate::support::Lab;

const KERNEL: u64 = 0xffff_ffff_9100_0000;
const MODULE: u64 = 0xffff_ffff_c000_0000;

fn write_recording(lab: &Lab) {
    let mut attr = Attr::default();
    attr.set_sample_type(sample_type::IP | sample_type::TID);
    let event = Event {
        attr,
        name: "cycles".into(),
        ids: vec![1],
    };
    let mut writer = Writer::new(File::create(lab.path("perf.data")).unwrap(), &[event]).unwrap();
    for (path, file, start, file_offset) in [
        ("[kernel.kallsyms]_text", "built/vmlinux", KERNEL, KERNEL),
        ("/lib/modules/wifi.ko.xz", "wifi.ko", MODULE, 0),
    ] {
        let build_id = Binary::open(&lab.path(file)).unwrap().build_id().unwrap();
        let mmap = Mmap {
            mode: CpuMode::Kernel,
            pid: u32::MAX,
            start,
            len: 4096,
            file_offset,
            file: FileId::BuildId(build_id.as_bytes().to_vec()),
            path: path.as_bytes(),
            ..Mmap::default()
        };
        let sample = Sample {
            mode: CpuMode::Kernel,
            ip: start + 1,
            ..Sample::default()
        };
        writer.write(0, &Record::Mmap(mmap)).unwrap();
        writer.write(0, &Record::Sample(sample)).unwrap();
    }
    writer.finish().unwrap();
}

#[test]
fn each_source_names_the_kernel_only_where_it_fits() {
    if !has_tools(&["gcc", "xz"]) {
        return;
    }
    let lab = Lab::new();
    fs::write(lab.path("k.c"), "int schedule(int a) { return a + 1; }").unwrap();
    let link = "-g -nostdlib -static -Wl,--build-id,-e,schedule,--defsym,_text=schedule";
    for line in [
        "mkdir built binary_cache",
        &format!("gcc {link} k.c -o built/vmlinux"),
        &format!("gcc {link} -O2 k.c -o other"),
        "gcc -r -nostdlib -Wl,--build-id -Dschedule=scan k.c -o wifi.ko",
        "cp wifi.ko built",
        "xz built/wifi.ko",
    ] {
        run(&mut lab.command(line));
    }
    write_recording(&lab);
    let named = |arguments: &str| {
        let stacks = lab.stacks_with(arguments);
        ["schedule", "scan"].map(|name| stacks.weight(|it| it.leaf().starts_with(name)) > 0)
    };
    assert_eq!(named(""), [false, false]);
    assert_eq!(named("--vmlinux other"), [false, false]);
    assert_eq!(named("--vmlinux built/vmlinux"), [true, false]);
    assert_eq!(named("--symdir built"), [true, true]);
    assert!(
        lab.output("report --symdir built --sort srcline")
            .contains("k.c:1")
    );

    for (start, is_same_boot) in [(KERNEL, true), (KERNEL - 0x20_0000, false)] {
        let (end, module) = (start + 64, MODULE - (KERNEL - start));
        let text = format!(
            "\u{feff}{start:x} T _text\r\n{start:x} T schedule\r\n{end:x} T _etext\r\n\
             {module:x} t scan\t[wifi]\r\n"
        );
        let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        fs::write(lab.path("binary_cache/kallsyms"), utf16).unwrap();
        assert_eq!(named(""), [is_same_boot; 2]);
        assert_eq!(
            named("--kallsyms binary_cache/kallsyms"),
            [true, is_same_boot]
        );
    }
}
