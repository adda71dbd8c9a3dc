//! Synthetic dumps with bad rows, with several apps, and as spreadsheets save them.

use frameperf_frames::{Capture, Timeline};

use crate::{MS, judge, parse};

const HEADER: &str = "Flags,FrameTimelineVsyncId,IntendedVsync,Vsync,InputEventId,HandleInputStart,\
    AnimationStart,PerformTraversalsStart,DrawStart,FrameDeadline,FrameInterval,FrameStartTime,\
    SyncQueued,SyncStart,IssueDrawCommandsStart,SwapBuffers,FrameCompleted,DequeueBufferDuration,\
    QueueBufferDuration,GpuCompleted,SwapBuffersCompleted,DisplayPresentTime,";
const YEARS: u64 = 1 << 58;

fn start(number: u64) -> u64 {
    5_000_000 * MS + number * 16_666_667
}

/// A frame whose swap begins after 5 ms.
fn row(number: u64, completed: u64, swapped: u64) -> String {
    let [at, ui, sync, swap, deadline] = [0, 1, 3, 5, 20].map(|ms| start(number) + ms * MS);
    format!(
        "0,{number},{at},{at},0,{ui},{ui},{ui},{ui},{deadline},{ui},16666667,{sync},{sync},{sync},\
         {swap},{completed},40,400,{completed},{swapped},0,\n"
    )
}

fn lasting(number: u64, ms: u64) -> String {
    row(number, start(number) + ms * MS, start(number) + 6 * MS)
}

fn dump(pid: u32, name: &str, total: u64, rows: &str) -> String {
    format!(
        "Uptime: 5020000 Realtime: 5020000\n** Graphics info for pid {pid} [{name}] **\n\
         Total frames rendered: {total}\nJanky frames: 0 (0.00%)\n\
         ---PROFILEDATA---\n{HEADER}\n{rows}---PROFILEDATA---\n"
    )
}

fn durations(timeline: &Timeline) -> Vec<u64> {
    Vec::from_iter(timeline.frames.iter().map(|it| it.duration() / MS))
}

#[test]
fn a_row_with_a_bad_end_is_timed_by_its_swap_or_left_out() {
    let after_the_dump = start(1) + 40_000 * MS;
    for bad in [0, start(0), after_the_dump, YEARS, i64::MAX as u64] {
        let timed = lasting(0, 7) + &row(1, bad, start(1) + 30 * MS);
        let timeline = judge(&parse(&dump(1, "a", 2, &timed)));
        assert_eq!(durations(&timeline), [7, 30], "{bad}");
        assert_eq!((timeline.statistics().janky, timeline.left_out), (1, 0));

        let untimed = lasting(0, 7) + &row(1, bad, bad);
        let timeline = judge(&parse(&dump(1, "a", 2, &untimed)));
        assert_eq!((durations(&timeline), timeline.left_out), (vec![7], 1));
    }
    let bare = format!("{HEADER}\n{}", row(0, YEARS, start(0) + 6 * MS));
    assert_eq!(durations(&judge(&parse(&bare))), [6]);
    let stall = dump(1, "a", 1, &lasting(0, 9000));
    assert_eq!(durations(&judge(&parse(&stall))), [9000]);
}

#[test]
fn a_row_counts_once_as_its_best_copy() {
    let early = dump(1, "a", 0, &(row(0, 0, start(0) + 6 * MS) + &row(1, 0, 0)));
    let late = dump(1, "a", 2, &(lasting(0, 25) + &lasting(1, 8)));
    assert_eq!(judge(&parse(&early.repeat(2))).left_out, 1);
    for text in [format!("{early}{late}"), format!("{late}{early}")] {
        let timeline = judge(&parse(&text));
        assert_eq!((durations(&timeline), timeline.left_out), (vec![25, 8], 0));
        assert_eq!(timeline.warnings, [""; 0]);
    }
}

#[test]
fn each_app_keeps_its_own_frames_and_losses() {
    let ring = |first: u64| String::from_iter((first..first + 120).map(|it| lasting(it, 7)));
    let capture = parse(
        &[
            dump(1, "a", 120, &ring(0)),
            dump(2, "b", 1, &lasting(5, 30)),
            dump(3, "b:ui", 1, &(lasting(6, 40) + &row(7, 0, 0))),
            dump(1, "a", 270, &ring(150)),
        ]
        .concat(),
    );
    assert!(capture.apps().into_keys().eq(["a", "b"]));
    let figures = ["a", "b"].map(|package| {
        let app = judge(&capture.of_app(package));
        let counts = app.statistics();
        (
            counts.total,
            counts.janky,
            app.gaps,
            app.lost_frames,
            app.left_out,
        )
    });
    assert_eq!(figures, [(240, 0, 1, 30, 0), (2, 2, 0, 0, 1)]);
}

/// Every line becomes a row of 24 cells, as in a sheet.
fn resave(text: &str, separator: &str, spell: fn(&str) -> String) -> String {
    let line = |line: &str| {
        let cells = line.split([',', '\t']).chain([""; 24]).take(24);
        Vec::from_iter(cells.map(spell)).join(separator) + "\r\n"
    };
    text.lines().map(line).collect()
}

fn spell_number(cell: &str, spell: fn(f64) -> String) -> String {
    cell.parse().map_or(cell.to_owned(), spell)
}

fn latency(presents: &[&str]) -> String {
    let row = |present| format!("5000000000\t{present}\t5000000000\n");
    format!("10000001\n{}", String::from_iter(presents.iter().map(row)))
}

#[test]
fn a_spreadsheets_copy_is_read_as_the_original() {
    let spellings: [fn(&str) -> String; 4] = [
        str::to_owned,
        |cell| format!("\"{cell}\""),
        |cell| spell_number(cell, |it| format!("{it:.1}")),
        |cell| spell_number(cell, |it| format!("{it:.14E}")),
    ];
    let framestats = dump(1, "a", 2, &(lasting(0, 7) + &lasting(1, 30)));
    for text in [framestats, latency(&["5010000001", "5020000002"])] {
        for separator in [",", ";", "\t"] {
            for spell in spellings {
                let saved = resave(&text, separator, spell);
                assert_eq!(parse(&saved), parse(&text), "{saved}");
            }
        }
    }
}

#[test]
fn columns_are_found_in_any_order_and_case() {
    let table = format!("{HEADER}\n{}", lasting(0, 30));
    let reverse = |line: &str| Vec::from_iter(line.rsplit(',')).join(",") + ",note\n";
    let reversed = String::from_iter(table.to_uppercase().lines().map(reverse));
    assert_eq!(parse(&reversed), parse(&table));
}

#[test]
fn rounded_times_are_never_judged() {
    let table = format!("{HEADER}\n{}{}", lasting(0, 7), lasting(1, 30));
    let capture = parse(&resave(&table, ",", |cell| match cell.len() {
        12.. => spell_number(cell, |it| format!("{it:.5E}")),
        _ => cell.to_owned(),
    }));
    let timeline = judge(&capture);
    assert_eq!((timeline.frames.len(), timeline.left_out), (0, 2));
    assert!(capture.why_no_frames(&timeline).contains("has rounded"));
}

#[test]
fn a_damaged_present_makes_no_long_frame() {
    let presents = [
        "5010000000",
        "5020000000",
        "n/a",
        "5040000000",
        "5050000000",
    ];
    let timeline = judge(&parse(&latency(&presents)));
    assert_eq!((durations(&timeline), timeline.left_out), (vec![10, 10], 1));
}

#[test]
fn a_failure_is_passed_on_with_or_without_frames() {
    let said = "Failure while dumping the app: ProcessRecord{1a 2:b/u0a100}";
    let failed = format!("** Graphics info for pid 2 [b] **\n{said}");
    let timeline = judge(&parse(&(dump(1, "a", 1, &lasting(0, 7)) + &failed)));
    assert_eq!(timeline.frames.len(), 1);
    assert!(timeline.warnings[0].contains(&format!("could not dump b and said \"{said}\"")));
    let error = Capture::parse(b"Can't find service: gfxinfo\n").unwrap_err();
    assert!(error.to_string().contains("Can't find service: gfxinfo"));
}
