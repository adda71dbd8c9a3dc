//! What is made for sharing holds neither the program's arguments nor the kernel's addresses.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use frameperf_perfdata::{CpuMode, Host, Mmap, Record, Sample, Stamp, Words, context};
use frameperf_testkit::run;

use super::outputs::after;
use crate::support::{Lab, Made, VIEWS, holds};

fn result_of(lab: &Lab, command: &str) -> Vec<u8> {
    lab.output(&format!("{command} -o out"));
    lab.read("out")
}

#[test]
fn arguments_are_shown_only_on_request() {
    let lab = Lab::new();
    let mut made = lab.make_recording(&["main"]);
    made.sample(1, &[0], 1);
    let line = "frameperf run -f 100 env KEY=SECRET ./game --token=SECRET";
    let host = Host {
        cmdline: line.split(' ').map(str::to_owned).collect(),
        ..Host::default()
    };
    made.writer.set_host(&host).unwrap();
    made.finish();
    let mut with_line = Vec::new();
    for &command in VIEWS.iter().chain(&["dump"]) {
        let result = result_of(&lab, command);
        assert!(!holds(&result, "SECRET"), "{command}");
        let has_line = holds(&result, "frameperf run -f 100 env ... ./game ...");
        let asked = result_of(&lab, &format!("{command} --show-arguments"));
        assert_eq!(holds(&asked, line), has_line, "{command}");
        with_line.extend(has_line.then_some(command));
    }
    for command in ["html", "report -g", "export --format pprof", "dump"] {
        assert!(with_line.contains(&command), "{with_line:?}");
    }
}

/// One sample in the kernel, called from a module, from generated code and from no mapping.
fn record_boot(lab: &Lab, mapping: &str, kernel: u64, module: u64) {
    let mut made = lab.make_recording(&["main"]);
    for (path, start, len) in [
        (mapping, kernel, module + 0x8000 - kernel),
        ("wifi.ko", module, 0x1000),
    ] {
        let mmap = Mmap {
            mode: CpuMode::Kernel,
            pid: u32::MAX,
            start,
            len,
            path: path.as_bytes(),
            ..Mmap::default()
        };
        made.writer.write(0, &Record::Mmap(mmap)).unwrap();
    }
    let ip = kernel + 0x1234;
    let chain = [
        context::KERNEL,
        ip,
        module + 0x10,
        module + 0x4020,
        module + 0x9030,
    ];
    let chain = Vec::from_iter(chain.into_iter().flat_map(u64::to_le_bytes));
    let stamp = Stamp {
        pid: Made::PID,
        tid: Made::PID,
        time: made.time,
        ..Stamp::default()
    };
    let sample = Sample {
        stamp,
        mode: CpuMode::Kernel,
        ip,
        period: 1,
        callchain: Words::new(&chain),
        ..Sample::default()
    };
    made.writer.write(0, &Record::Sample(sample)).unwrap();
    made.finish();
}

#[test]
fn no_view_tells_where_the_kernel_was_loaded() {
    let lab = Lab::new();
    for (mapping, offset) in [
        ("[kernel.kallsyms]_text", "1234"),
        ("[kernel.kallsyms]", "58000234"),
    ] {
        let annotate = format!("annotate [kernel.kallsyms][+{offset}]");
        let others = ["report --children --sort vaddr_in_file", &annotate];
        let commands = [VIEWS, &others].concat();
        let boots = [
            (0xffff_ffff_9100_0000, 0xffff_ffff_c012_3000),
            (0xffff_ffff_bc20_0000, 0xffff_ffff_c000_7000),
        ];
        let [first, second] = boots.map(|(kernel, module)| {
            record_boot(&lab, mapping, kernel, module);
            Vec::from_iter(commands.iter().map(|command| result_of(&lab, command)))
        });
        for (command, (first, second)) in commands.iter().zip(first.iter().zip(&second)) {
            assert!(first == second, "{command} differs between boots");
        }
        assert!(holds(&first[0], format!("[kernel.kallsyms][+{offset}]")));
    }
}

#[test]
fn a_dump_and_a_merged_stream_are_their_owners_alone() {
    let lab = Lab::with_sample();
    for command in [
        "dump -o out",
        "dump",
        "dump -o /dev/stdout",
        "merge -i perf.data -o -",
    ] {
        let earlier = File::create(lab.path("out")).unwrap();
        earlier
            .set_permissions(fs::Permissions::from_mode(0o666))
            .unwrap();
        run(after(&lab, "umask 0", command).stdout(earlier));
        assert_eq!(lab.mode("out"), 0o600, "{command}");
        assert!(!lab.read("out").is_empty(), "{command}");
    }
}
