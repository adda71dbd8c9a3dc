//! Linux perf reads our files, and we read its.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::Command;

use frameperf_perfdata::{Dialect, Record, Recording, Writer};
use frameperf_testkit::{has_tools, run};

use crate::support;

fn perf(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new("perf");
    command.args(arguments.split(' ')).current_dir(folder);
    command.env("HOME", folder).env("DEBUGINFOD_URLS", "");
    command
}

/// Each sample's time and event, in order.
fn script(folder: &Path) -> Vec<(u64, String)> {
    let text = run(&mut perf(
        folder,
        "script -i perf.data --ns -G -F time,event",
    ));
    let samples = text.lines().filter_map(|line| {
        let (time, event) = line.split_once(':')?;
        let event = event.trim().trim_end_matches(':').to_owned();
        Some((time.trim().replace('.', "").parse().unwrap(), event))
    });
    samples.collect()
}

fn samples(recording: &Recording) -> Vec<(u64, String)> {
    let samples = support::read(recording)
        .0
        .into_iter()
        .filter(|it| it.is_sample);
    samples
        .map(|it| (it.time, recording.events()[it.event].name.clone()))
        .collect()
}

#[test]
fn perf_reads_finished_and_unfinished_files() {
    if !has_tools(&["perf"]) {
        return;
    }
    let constructors: [support::Constructor; 2] = [Writer::new, support::compressing];
    for (constructor, is_finished) in constructors
        .into_iter()
        .flat_map(|it| [(it, true), (it, false)])
    {
        let folder = tempfile::tempdir().unwrap();
        let (folder, path) = (folder.path(), folder.path().join("perf.data"));
        let mut writer = support::start_by(constructor, &path);
        writer.add_attachment("large", &[7; 100_000]).unwrap();
        let written = support::write_records(&mut writer, 3, 3000);
        if is_finished {
            writer.finish().unwrap();
            assert_eq!(script(folder), samples(&Recording::open(&path).unwrap()));
            let fields = run(&mut perf(folder, "script -i perf.data -G -F trace:trace"));
            assert!(fields.contains("beat=42"));
            let build_ids = run(&mut perf(folder, "buildid-list -i perf.data"));
            assert!(build_ids.contains(&format!("{} ", "ab".repeat(16))));
        } else {
            writer.checkpoint().unwrap();
        }
        let times: Vec<_> = written
            .iter()
            .filter(|it| it.is_sample)
            .map(|it| it.time)
            .collect();
        assert!(script(folder).iter().map(|it| &it.0).eq(&times));
        let report = "report -i perf.data --stdio -q -n -g none --no-children -F sample,pid";
        let report = run(&mut perf(folder, report));
        let counts = report
            .lines()
            .filter_map(|it| it.split_whitespace().next()?.parse::<usize>().ok());
        assert_eq!(counts.sum::<usize>(), times.len(), "{report}");
    }
}

#[test]
fn we_read_what_perf_records() {
    if !has_tools(&["perf"]) {
        return;
    }
    let work = "count() { i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; }; count & count; wait";
    for options in [
        "-e task-clock:u",
        "-e task-clock:u --call-graph fp --buildid-mmap",
        "-e task-clock:u --call-graph dwarf,1024",
        "-e cpu-clock:u,page-faults:u -d -m 4 --call-graph fp",
    ] {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let record =
            format!("record -o perf.data -N --no-bpf-event --user-callchains {options} sh -c");
        run(perf(folder, &record).arg(work));
        let recording = Recording::open(folder.join("perf.data")).unwrap();
        assert_eq!(recording.dialect(), Dialect::LinuxPerf);
        assert!(recording.callers_are_return_addresses());
        assert_eq!(
            recording.host().arch,
            run(Command::new("uname").arg("-m")).trim()
        );

        let (mut ours, mut theirs) = (samples(&recording), script(folder));
        assert!(!ours.is_empty() && ours.is_sorted_by_key(|it| it.0));
        ours.sort();
        theirs.sort();
        assert_eq!(ours, theirs, "{options}");

        let (mut mappings, mut stacks) = (0, 0);
        let reading = recording.read(|_, record| match record {
            Record::Mmap(_) => mappings += 1,
            Record::Sample(sample) => stacks += usize::from(!sample.stack.is_empty()),
            _ => {}
        });
        assert_eq!(reading.unwrap().warnings, [""; 0]);
        assert_eq!(stacks > 0, options.contains("dwarf"));
        let dump = run(&mut perf(folder, "report -i perf.data -D"));
        assert_eq!(
            mappings,
            dump.matches(": PERF_RECORD_MMAP").count(),
            "{options}"
        );

        if !options.contains("--buildid-mmap") {
            let listed = run(&mut perf(folder, "buildid-list -i perf.data"));
            assert_eq!(recording.build_ids().len(), listed.lines().count());
            for entry in recording.build_ids() {
                let id: String = entry
                    .build_id
                    .iter()
                    .map(|it| format!("{it:02x}"))
                    .collect();
                assert!(listed.contains(&format!("{id} ")), "{listed}");
            }
        }
    }
}

#[test]
fn pipes_compression_directories_and_groups_give_perfs_samples() {
    if !has_tools(&["perf"]) {
        return;
    }
    let work = "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done";
    for options in [
        "-e task-clock:u -o - >perf.data",
        "-e task-clock:u,page-faults:u -z -o - >perf.data",
        "-e task-clock:u -z --call-graph dwarf -o perf.data",
        "-e task-clock:u --threads -z -o perf.data",
        "-e '{cpu-clock,task-clock,page-faults}:Su' -c 200000 -o perf.data",
        "-e task-clock:u -d -W --phys-data --data-page-size -I -o perf.data",
    ] {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let record = format!("perf record -N --no-bpf-event {options} sh -c '{work}'");
        run(Command::new("sh")
            .args(["-c", &record])
            .current_dir(folder)
            .env("HOME", folder));
        let theirs = run(&mut perf(folder, "script -i perf.data -G -F period,event"));
        let theirs = theirs.lines().filter_map(|line| {
            let (period, event) = line.trim().split_once(' ')?;
            Some((period.parse().ok()?, event.trim().trim_end_matches(':')))
        });
        let mut theirs: Vec<(u64, &str)> = theirs.collect();
        let recording = Recording::open(folder.join("perf.data")).unwrap();
        let mut ours = Vec::new();
        let reading = recording.read(|event, record| {
            if let Record::Sample(sample) = record {
                ours.push((sample.period, &*recording.events()[event].name));
            }
        });
        assert_eq!(reading.unwrap().warnings, [""; 0], "{options}");
        assert!(!ours.is_empty(), "{options}");
        ours.sort();
        theirs.sort();
        assert_eq!(ours, theirs, "{options}");

        if options.contains("--threads") {
            let parts = folder.join("perf.data");
            std::fs::rename(parts.join("data.0"), parts.join("data.9999")).unwrap();
            let error = Recording::open(parts).err().unwrap().to_string();
            assert!(error.contains("numbered files is missing"), "{error}");
        }
    }
}
