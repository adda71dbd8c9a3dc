//! The layouts and faults that no ART at hand writes. `tests/e2e/method_traces.rs` has real traces.

use itertools::Itertools;

use super::*;

const NAMES: &str = "*threads\n7\tmain\n*methods\n0\ta/Game\trun\t()V\n0x4\ta.Game\tstep\t(I)V\n\
    0x8\ta.Game\tstep\t()V\n0xc\ta.Game\tdraw\t()V\n*end\n";
const RUN: u32 = 0;
const STEP: u32 = 4;
const OTHER_STEP: u32 = 8;
const DRAW: u32 = 12;
const RETURN: u32 = 1;
const THROW: u32 = 2;

fn header(version: u8, record_bytes: u8) -> Vec<u8> {
    let mut bytes = [b"SLOW", &[version, 0, 32, 0][..], &[0; 24]].concat();
    bytes[16] = record_bytes;
    bytes
}

/// Records of thread 7. Its CPU clock, if there are two, runs at half the speed.
fn records(version: u8, events: &[(u32, u32)]) -> Vec<u8> {
    let record = |&(word, time): &(u32, u32)| {
        let numbers = [Some(word), (version == 3).then_some(time / 2), Some(time)];
        let numbers = numbers.into_iter().flatten().flat_map(u32::to_le_bytes);
        let thread = [7, 0].into_iter().take(if version == 1 { 1 } else { 2 });
        thread.chain(numbers)
    };
    events.iter().flat_map(record).collect()
}

fn plain(version: u8, keys: &str, events: &[(u32, u32)]) -> Vec<u8> {
    let text = format!("*version\n{version}\n{keys}\n{NAMES}").into_bytes();
    [text, header(version, 14), records(version, events)].concat()
}

fn load(file: &[u8]) -> Result<Profile, String> {
    to_profile(&Trace::parse(file)?, None)
}

/// Each stack's microseconds on the clock of that name.
fn stacks(profile: &Profile, clock: &str) -> String {
    let mut times = BTreeMap::<String, u64>::new();
    for sample in (profile.samples.iter()).filter(|it| profile.events[it.event].name == clock) {
        let names = profile
            .walk(sample.stack)
            .map(|it| profile.function_at(it).name());
        let stack = Vec::from_iter(names).iter().rev().join(";");
        *times.entry(stack.replace("a.Game.", "")).or_default() += sample.weight / MICROSECOND;
    }
    (times.iter().map(|(stack, time)| format!("{stack} {time}"))).join(", ")
}

const NESTED: [(u32, u32); 6] = [
    (RUN, 10),
    (STEP, 20),
    (OTHER_STEP, 40),
    (OTHER_STEP | THROW, 240),
    (STEP | RETURN, 250),
    (DRAW, 300),
];
const NESTED_STACKS: &str = "run 60, run;step 30, run;step;step 200";

#[test]
fn every_version_gives_the_same_stacks_and_calls() {
    for (version, keys) in [(1, "clock=global"), (2, "clock=wall"), (3, "clock=dual")] {
        let profile = load(&plain(version, keys, &NESTED)).unwrap();
        assert_eq!(stacks(&profile, "wall-clock"), NESTED_STACKS);
        let on_cpu = ["", "run 30, run;step 15, run;step;step 100"][usize::from(version == 3)];
        assert_eq!(stacks(&profile, "task-clock"), on_cpu);
        let totals = profile.capture.totals();
        let rows = totals
            .iter()
            .map(|it| (it.name, it.calls, it.unfinished, it.time));
        let expected = [
            ("a.Game.step", 2, 0, 230_000),
            ("a.Game.draw", 1, 1, 0),
            ("a.Game.run", 1, 1, 0),
        ];
        assert_eq!(Vec::from_iter(rows), expected);
        assert_eq!(
            (profile.capture.slices.len(), profile.warnings.len()),
            (2, 0)
        );
    }
}

#[test]
fn a_cpu_clock_alone_gives_no_elapsed_times() {
    let profile = load(&plain(2, "clock=thread-cpu", &NESTED)).unwrap();
    assert_eq!(stacks(&profile, "task-clock"), NESTED_STACKS);
    assert!(profile.lacks_times && profile.capture.totals().is_empty());
}

#[test]
fn a_stream_that_ends_before_it_names_its_clock_is_not_guessed_at() {
    let profile = load(&[header(0xf2, 10), records(2, &NESTED[..2])].concat()).unwrap();
    assert_eq!(stacks(&profile, "unknown-clock"), "[method trace][+0] 10");
    assert!(profile.lacks_records && profile.warnings[0].contains("cut"));
}

#[test]
fn calls_that_began_before_the_trace_cut_the_stacks_inside_them() {
    let events = [
        (STEP, 0),
        (STEP | RETURN, 5),
        (RUN | RETURN, 7),
        (DRAW, 10),
        (DRAW | RETURN, 20),
    ];
    let profile = load(&plain(2, "clock=wall", &events)).unwrap();
    let expected = "[outside traced methods] 3, draw 10, run 2, step 5";
    assert_eq!(stacks(&profile, "wall-clock"), expected);
    let are_cut = profile
        .samples
        .iter()
        .map(|it| it.completeness == Completeness::Cut);
    assert_eq!(Vec::from_iter(are_cut), [true, true, false, false]);
}

#[test]
fn the_clock_may_wrap() {
    let profile = load(&plain(
        2,
        "clock=wall",
        &[(RUN, u32::MAX - 4), (RUN | RETURN, 5)],
    ))
    .unwrap();
    assert_eq!(stacks(&profile, "wall-clock"), "run 10");
}

#[test]
fn what_is_missing_or_does_not_fit_is_said() {
    let skipped_exit = [(RUN, 0), (STEP, 1), (RUN | RETURN, 2), (DRAW, 1)];
    let whole = plain(2, "clock=wall", &NESTED);
    for (file, warning) in [
        (plain(2, "clock=wall", &skipped_exit), "2 records"),
        (plain(2, "data-file-overflow=true", &NESTED), "filled up"),
        (plain(2, "num-method-calls=7", &NESTED), "cut"),
        (plain(2, "elapsed-time-usec=4294967296", &NESTED), "wraps"),
        (whole[..whole.len() - 1].to_vec(), "cut"),
    ] {
        let warnings = load(&file).unwrap().warnings;
        assert!(
            warnings.len() == 1 && warnings[0].contains(warning),
            "{warnings:?}"
        );
    }
    for (file, reason) in [
        (header(0xf6, 0), "version 6"),
        (header(3, 2), "header"),
        (whole[..30].to_vec(), "among its names"),
        (plain(2, "clock=dual", &NESTED), "lacks one of the clocks"),
        (plain(3, "", &[]), "no time passes"),
    ] {
        assert!(load(&file).unwrap_err().contains(reason), "{reason}");
    }
}

/// As ART writes one with a sign. For a small number without, that is only a longer spelling.
fn leb128(mut number: i64, to: &mut Vec<u8>) {
    while !(-64..64).contains(&number) {
        to.push(number as u8 | 0x80);
        number >>= 7;
    }
    to.push(number as u8 & 0x7f);
}

/// Version 4 or 5, in blocks of four records. `has_counter` chooses the later layout.
fn in_blocks(keys: &str, has_counter: bool, events: &[(u32, u32)]) -> Vec<u8> {
    const METHODS: i64 = 0x7f12_3456_0000;
    const FIRST_TICK: i64 = 1 << 50;
    const TICKS_A_MICROSECOND: i64 = 19;
    let has_two_clocks = keys.contains("dual");
    let mut file = b"SLOW".to_vec();
    file.extend([4 + u8::from(has_two_clocks), 0]);
    let counter =
        [FIRST_TICK, TICKS_A_MICROSECOND * 1_000_000].map(|it| it * i64::from(has_counter));
    file.extend(
        [5_000_000, counter[0], counter[1]]
            .map(i64::to_le_bytes)
            .concat(),
    );
    file.extend([0, 0]);
    let text = |text: &str| [&(text.len() as u16).to_le_bytes(), text.as_bytes()].concat();
    let thread = 70_000_u32.to_le_bytes();
    file.extend([&[0][..], &thread, &text("main")].concat());
    for block in events.chunks(4) {
        let (mut bytes, mut last) = (Vec::new(), [0; 3]);
        for &(word, time) in block {
            let (method, action) = (METHODS + i64::from(word & !3), i64::from(word & 3));
            let nanoseconds = 1000 * i64::from(time);
            let tick = match keys.contains("thread-cpu") {
                true => nanoseconds,
                false => FIRST_TICK + TICKS_A_MICROSECOND * i64::from(time),
            };
            let on_cpu = has_two_clocks.then_some(nanoseconds / 2);
            let numbers = match has_counter {
                true => [
                    Some(tick << 2 | action),
                    on_cpu,
                    (action == 0).then_some(method),
                ],
                false => [Some(method | action), Some(nanoseconds), on_cpu],
            };
            for (number, last) in numbers.into_iter().zip(&mut last) {
                if let Some(number) = number {
                    leb128(number - std::mem::replace(last, number), &mut bytes);
                }
            }
        }
        let size = (bytes.len() as u32).to_le_bytes();
        file.extend([&[2][..], &thread, &[block.len() as u8, 0, 0], &size, &bytes].concat());
    }
    for (id, name) in [
        (RUN, "run"),
        (STEP, "step"),
        (OTHER_STEP, "step"),
        (DRAW, "draw"),
    ] {
        let address = (METHODS + i64::from(id)).to_le_bytes();
        file.extend(
            [
                &[1][..],
                &address,
                &text(&format!("a.Game\t{name}\t()V\t\n")),
            ]
            .concat(),
        );
    }
    [file, vec![3], text(&format!("*version\n5\n{keys}\n*end\n"))].concat()
}

const BOTH_CLOCKS: &str = "clock=dual\nelapsed-time-nsec=300000";

#[test]
fn versions_4_and_5_are_read_in_both_layouts() {
    for has_counter in [false, true] {
        let read = |clock: &str| {
            let keys = BOTH_CLOCKS.replace("dual", clock);
            load(&in_blocks(&keys, has_counter, &NESTED)).unwrap()
        };
        assert_eq!(stacks(&read("wall"), "wall-clock"), NESTED_STACKS);
        assert_eq!(stacks(&read("thread-cpu"), "task-clock"), NESTED_STACKS);
        let profile = read("dual");
        assert_eq!(stacks(&profile, "wall-clock"), NESTED_STACKS);
        assert_eq!(
            stacks(&profile, "task-clock"),
            "run 30, run;step 15, run;step;step 100"
        );
        let first = profile.samples.get(0);
        let thread = &profile.threads[first.thread];
        assert_eq!(
            (first.time, thread.tid, &*thread.name),
            (Time(5_010_000), Tid(70_000), "main")
        );
        assert_eq!(profile.warnings, [""; 0]);
    }
}

#[test]
fn a_layout_of_version_5_is_never_guessed() {
    let [older, newer] = [false, true].map(|it| in_blocks(BOTH_CLOCKS, it, &NESTED));
    let cut = load(&newer[..newer.len() - 1]).unwrap();
    assert!(stacks(&cut, "wall-clock") == NESTED_STACKS && cut.warnings[0].contains("cut"));
    for file in [
        in_blocks("clock=dual\nelapsed-time-usec=300", false, &NESTED),
        older[..older.len() - 1].to_vec(),
        [&older[..32], &newer[32..]].concat(),
        [&newer[..32], &older[32..]].concat(),
    ] {
        let reason = load(&file).unwrap_err();
        assert!(reason.contains("layout that is not known") && reason.contains("am profile start"));
    }
}
