//! What devices printed, whole and as it arrives after a trip through a terminal.

use frameperf_frames::{Capture, Histogram, SchedKind, Time};

use crate::judge;

fn dumps() -> Vec<(String, Vec<u8>)> {
    let folder = frameperf_testkit::shared("frames");
    let paths = folder
        .iter()
        .flat_map(|it| it.read_dir().unwrap())
        .map(|it| it.unwrap().path());
    let paths = paths.filter(|it| it.extension().is_some_and(|it| it != "md"));
    paths
        .map(|it| {
            (
                it.file_name().unwrap().display().to_string(),
                std::fs::read(it).unwrap(),
            )
        })
        .collect()
}

#[test]
fn every_dump_reads_the_same_in_every_form() {
    for (name, bytes) in dumps() {
        let expected = Capture::parse(&bytes).expect(&name);
        assert_eq!(Capture::decode(&expected.encode()).unwrap(), expected);
        let lines: Vec<_> = bytes.split(|&it| it == b'\n').collect();
        let crlf = lines.join(&b"\r\n"[..]);
        let prompted = [b"PS C:\\> adb shell dumpsys\n", &bytes[..]].concat();
        let mut forms = vec![lines.join(&b"\r\r\n"[..]), prompted];
        if let Ok(text) = str::from_utf8(&crlf) {
            let text = format!("\u{feff}{text}");
            forms.push(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
            forms.push(text.into_bytes());
        }
        for form in forms.iter().chain([&crlf]) {
            assert!(Capture::parse(form).expect(&name) == expected, "{name}");
        }
    }
}

#[test]
fn parts_in_any_order_join_to_the_whole() {
    for (name, bytes) in dumps() {
        let whole = Capture::parse(&bytes).expect(&name);
        fn part<T: Clone>(items: &[T], [from, to]: [usize; 2]) -> Vec<T> {
            items[items.len() * from / 4..items.len() * to / 4].to_vec()
        }
        let mut joined = Capture::default();
        for quarters in [[2, 3], [0, 1], [3, 4], [0, 3]] {
            joined.merge(Capture {
                rows: part(&whole.rows, quarters),
                slices: part(&whole.slices, quarters),
                sched: part(&whole.sched, quarters),
                ..Capture::default()
            });
        }
        assert!(joined.rows == whole.rows, "{name}");
        assert!(joined.slices == whole.slices, "{name}");
        assert!(joined.sched == whole.sched, "{name}");
    }
}

#[test]
fn frames_are_counted() {
    for (name, bytes) in dumps() {
        let expected = match name.split('.').next().unwrap() {
            "atrace-app-doframe-drawframe" => 14,
            // Its 158 callbacks only animate.
            "atrace-android12plus-headerless-doframe" => 0,
            "framestats-android6-headerless-excerpt" => 4,
            "framestats-14col-two-blocks-excerpt" => 3,
            "sf-latency-3rows-excerpt" => 2,
            _ => continue,
        };
        let frames = judge(&Capture::parse(&bytes).unwrap()).frames;
        assert_eq!(frames.len(), expected, "{name}");
        assert!(
            (frames.iter()).all(|it| (16_600_000..17_000_000).contains(&it.budget)),
            "{name}"
        );
        if expected == 14 {
            assert_eq!(frames.iter().filter(|it| it.work.len() == 2).count(), 14);
            // The callback before it drew nothing.
            assert_eq!(frames[0].start, Time(683_202_131_660_000));
        }
    }
}

#[test]
fn percentiles_equal_the_devices() {
    for (name, bytes) in dumps() {
        if bytes.windows(10).any(|it| it == b"HISTOGRAM:") {
            let [summary] = &Capture::parse(&bytes).unwrap().summaries[..] else {
                panic!("{name}")
            };
            assert_eq!(summary.percentiles.len(), 4);
            assert_eq!(
                Histogram(summary.histogram.clone()).percentiles(),
                summary.percentiles,
                "{name}"
            );
            if name.contains("gpu") {
                let gpu = Histogram(summary.gpu_histogram.clone()).percentiles();
                assert!(gpu.into_values().eq([4, 5, 9, 9]));
            }
        }
    }
}

#[test]
fn a_cut_never_makes_a_wrong_value() {
    for (name, bytes) in dumps() {
        let whole = Capture::parse(&bytes).unwrap();
        let step = if name.starts_with("atrace") {
            bytes.len() / 7
        } else {
            1
        };
        for length in (0..bytes.len()).step_by(step).take(2200) {
            let Ok(cut) = Capture::parse(&bytes[..length]) else {
                assert!(length < 300, "{name} at {length}");
                continue;
            };
            assert!(cut.rows.iter().all(|it| whole.rows.contains(it)));
            assert!(
                cut.layers
                    .iter()
                    .all(|it| whole.layers[0].presents.starts_with(&it.presents))
            );
            for slice in &cut.slices {
                assert!(
                    whole
                        .slices
                        .iter()
                        .any(|it| it.start == slice.start && it.name == slice.name)
                );
            }
            for (cut, whole) in cut.summaries.iter().zip(&whole.summaries) {
                assert_eq!((cut.total, cut.janky), (whole.total, whole.janky));
                assert!(
                    cut.counters
                        .iter()
                        .all(|(key, it)| whole.counters[key] == *it)
                );
                assert!(
                    cut.percentiles
                        .iter()
                        .all(|(key, it)| whole.percentiles[key] == *it)
                );
                assert!(cut.histogram.is_empty() || cut.histogram == whole.histogram);
            }
        }
    }
}

#[test]
fn damage_never_panics() {
    let mut seed = 1u64;
    for (_, bytes) in dumps() {
        for _ in 0..100 {
            let mut bytes = bytes[..bytes.len().min(4000)].to_vec();
            for _ in 0..6 {
                seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
                let at = (seed >> 33) as usize % bytes.len();
                let damage = ["99999", "-", "\n", ",", "é", "18446744073709551615"]
                    [(seed >> 20) as usize % 6];
                bytes.splice(at..=at, damage.bytes());
            }
            if let Ok(capture) = Capture::parse(&bytes) {
                let statistics = judge(&capture).statistics();
                assert!(statistics.janky + statistics.exempt <= statistics.total);
                assert!(capture.histories().len() <= capture.summaries.len());
            }
        }
    }
}

#[test]
fn a_real_trace_gives_its_scheduler_events() {
    let Some(path) = frameperf_testkit::shared("frames/atrace-sched-no-tgid.txt") else {
        return;
    };
    let text = std::fs::read_to_string(path).unwrap();
    let capture = crate::parse(&text);
    let count = |kind| capture.sched.iter().filter(|it| it.kind() == kind).count();
    let lines = |with, without| {
        text.lines()
            .filter(|it| it.contains(with) && !it.contains(without))
            .count()
    };
    assert_eq!(count(SchedKind::In), lines("sched_switch:", "next_pid=0 "));
    assert_eq!(
        count(SchedKind::Preempted),
        lines("prev_state=R", "prev_pid=0 ")
    );
    assert_eq!(count(SchedKind::Woken), lines("sched_wakeup:", " pid=0 "));
    assert_eq!(capture.thread_names[&3], "ksoftirqd/0");
}
