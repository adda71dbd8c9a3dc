//! What no real recording is sure to hold. The end-to-end tests have the outside readers.

use std::collections::BTreeMap;
use std::io::{self, Write};

use frameperf_analysis::{FrameChoice, Selected, Selection};
use frameperf_fixture::Fixture;
use frameperf_frames::Section;
use frameperf_profile::{Change, Id, Pid, Step, Tid, Time};
use prost::Message;

use super::stretches::Stretches;
use super::threads::Roster;
use super::*;

type Export = fn(&Selected, &mut dyn Write) -> io::Result<()>;

fn bytes(export: Export, selected: &Selected) -> Vec<u8> {
    let mut out = Vec::new();
    export(selected, &mut out).unwrap();
    out
}

fn add_section(fixture: &mut Fixture, name: &str, tid: u32, start: Time, end: Time) {
    fixture.profile.timeline.sections.push(Section {
        name: name.into(),
        pid: Pid(10),
        tid: Tid(tid),
        start,
        end,
        is_unfinished: false,
    });
}

fn studio_records(selected: &Selected) -> Vec<studio::proto::Data> {
    let file = bytes(studio::write, selected);
    let mut rest = file.strip_prefix(b"SIMPLEPERF\x01\0").unwrap();
    let mut records = Vec::new();
    while rest != [0; 4] {
        let (length, tail) = rest.split_first_chunk().unwrap();
        let (record, tail) = tail.split_at(u32::from_le_bytes(*length) as usize);
        records.extend(studio::proto::Record::decode(record).unwrap().data);
        rest = tail;
    }
    records
}

#[test]
fn empty_and_damaged_profiles_export() {
    let mut huge = Fixture::new();
    huge.add("main", u64::MAX).add("main", u64::MAX);
    huge.frame(Time::MAX, Time::ZERO, true);
    add_section(&mut huge, "backwards", 99, Time::MAX - 1, Time(5));
    for profile in [Profile::default(), Fixture::new().profile, huge.profile] {
        let selected = Selected::all(&profile);
        for export in [pprof::write, perfetto::write, studio::write] {
            assert!(bytes(export, &selected).len() > 16);
        }
        let json: serde_json::Value =
            serde_json::from_slice(&bytes(firefox::write, &selected)).unwrap();
        let samples = json["threads"][0]["samples"]["length"].as_u64();
        assert_eq!(samples.unwrap_or(0), selected.len() as u64);
    }
}

#[test]
fn slices_that_overlap_keep_their_own_ends_in_perfetto() {
    #[derive(Message)]
    struct Trace {
        #[prost(message, repeated, tag = "1")]
        packets: Vec<perfetto::proto::Packet>,
    }
    let mut fixture = Fixture::new();
    let spans = [(10, 50), (10, 20), (20, 50), (30, 70), (50, 50), (50, 60)];
    for (start, end) in spans {
        fixture.frame(Time(start), Time(end), false);
        add_section(&mut fixture, "step", 10, Time(start), Time(end));
    }
    let file = bytes(perfetto::write, &Selected::all(&fixture.profile));
    let mut packets = Trace::decode(&file[..]).unwrap().packets;
    packets.sort_by_key(|packet| packet.timestamp);

    let mut open: BTreeMap<u64, Vec<(String, u64)>> = BTreeMap::new();
    let mut found: BTreeMap<String, Vec<(u64, u64)>> = BTreeMap::new();
    for packet in packets {
        let (Some(time), Some(event)) = (packet.timestamp, packet.track_event) else {
            continue;
        };
        let open = open.entry(event.track_uuid).or_default();
        if event.kind == perfetto::proto::SLICE_BEGIN {
            open.push((event.name.unwrap(), time));
        } else if event.kind == perfetto::proto::SLICE_END {
            let (name, start) = open.pop().unwrap();
            found.entry(name).or_default().push((start, time));
        }
    }
    let mut expected = spans.to_vec();
    expected.sort_unstable();
    for name in ["Frame", "step"] {
        found.get_mut(name).unwrap().sort_unstable();
        assert_eq!(found[name], expected, "{name}");
    }
}

#[test]
fn studio_gets_weights_losses_and_chains_that_end_at_the_threads_start() {
    use studio::proto::Data;
    let mut fixture = Fixture::new();
    fixture.add("_start_main;libc!__libc_init;main", 7);
    fixture.profile.losses.samples = 3;
    let records = studio_records(&Selected::all(&fixture.profile));
    let [
        Data::Meta(meta),
        Data::Sample(sample),
        Data::Lost(lost),
        Data::File(app),
        Data::File(libc),
        Data::Thread(thread),
    ] = &records[..]
    else {
        panic!("{records:?}");
    };
    assert_eq!(
        (&*meta.event_type[0], meta.trace_offcpu),
        ("cpu-clock", false)
    );
    assert_eq!((sample.event_count, sample.callchain.len()), (7, 2));
    assert_eq!((lost.sample_count, lost.lost_count), (1, 3));
    assert_eq!(
        [&app.symbol[..], &libc.symbol].concat(),
        ["main", "__libc_init"]
    );
    assert_eq!((thread.thread_id, &*thread.name), (10, "app"));
}

/// A game whose thread leaves its CPU for 1 ms after the first of each frame.
fn game_with_states() -> Fixture {
    let mut fixture = Fixture::game(20, "decode");
    for frame in fixture.profile.timeline.frames.clone() {
        add_section(&mut fixture, "whole", 10, frame.start, frame.end);
        add_section(&mut fixture, "aside", 12, frame.start, frame.start + 5);
        let out = Step::Out {
            is_preempted: false,
        };
        let changes = [(1, out), (2, Step::In)].map(|(milliseconds, step)| Change {
            time: frame.start + milliseconds * 1_000_000,
            tid: Tid(10),
            cpu: 0,
            step,
        });
        fixture.profile.schedule.changes.extend(changes);
    }
    fixture.profile.schedule.ends = vec![fixture.now()];
    fixture
}

#[test]
fn studio_gets_switches_beside_waits() {
    let mut fixture = game_with_states();
    fixture.profile.events[Id::new(0)].includes_off_cpu = true;
    let records = studio_records(&Selected::all(&fixture.profile));
    let switches = records.iter().filter_map(|record| match record {
        studio::proto::Data::Switch(switch) => Some((switch.is_on, switch.time)),
        _ => None,
    });
    let first: Vec<_> = switches.take(2).collect();
    assert_eq!(first, [(true, 1_000_250_000), (false, 1_001_250_000)]);
}

#[test]
fn a_selection_narrows_frames_sections_and_states() {
    let fixture = game_with_states();
    let kept = |selection: Selection| {
        let selected = Selected::new(&fixture.profile, &selection).unwrap();
        let roster = Roster::of(&selected);
        let stretches = Stretches::of(&selected, &roster);
        let time: u64 = stretches.states().iter().map(|it| it.1.length()).sum();
        let counts = (stretches.frames().len(), stretches.sections().len());
        (counts, time / 1_000_000)
    };
    let all = Selection::default;
    assert_eq!(kept(all()), ((20, 40), 92));
    let frames = Some(FrameChoice::Janky);
    assert_eq!(kept(Selection { frames, ..all() }), ((2, 4), 20));
    let time = "0.005,0.010".parse().ok();
    assert_eq!(kept(Selection { time, ..all() }), ((2, 3), 5));
    let sections = vec!["aside".to_owned()];
    assert_eq!(kept(Selection { sections, ..all() }), ((20, 20), 0));
    let tids = frameperf_analysis::Filter::new(vec![Tid(10)], Vec::new());
    assert_eq!(kept(Selection { tids, ..all() }), ((20, 20), 92));
    let pids = frameperf_analysis::Filter::new(vec![Pid(77)], Vec::new());
    assert_eq!(kept(Selection { pids, ..all() }), ((0, 0), 0));
}
