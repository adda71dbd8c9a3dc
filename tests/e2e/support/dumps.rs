//! Android's dumps of frames with given lengths in milliseconds, from `second` on.

const MS: u64 = 1_000_000;
const BUDGET: u64 = 16 * MS;

/// Lengths of `usual`, and of `rare` for each `nth` frame.
pub fn with_every(frames: usize, usual: u64, nth: usize, rare: u64) -> Vec<u64> {
    Vec::from_iter((1..=frames).map(|number| if number % nth == 0 { rare } else { usual }))
}

/// Each frame's start and end. It starts at the first refresh after the last one ended.
fn spans(second: u64, lengths: &[u64]) -> impl Iterator<Item = (u64, u64)> {
    lengths.iter().scan(second * 1000 * MS, |next, ms| {
        let start = *next;
        *next += (ms * MS).next_multiple_of(BUDGET);
        Some((start, start + ms * MS))
    })
}

/// `dumpsys SurfaceFlinger --latency`.
pub fn latency(second: u64, lengths: &[u64]) -> String {
    let mut time = second * 1000 * MS;
    let rows = [0].iter().chain(lengths).map(|ms| {
        time += ms * MS;
        format!("{time}\t{time}\t{time}\n")
    });
    format!("{BUDGET}\n{}", String::from_iter(rows))
}

/// `dumpsys gfxinfo PACKAGE framestats` of Android 6.
pub fn framestats(pid: u32, package: &str, second: u64, lengths: &[u64]) -> String {
    let rows = spans(second, lengths).map(|(start, end)| {
        let stages = format!("{start},").repeat(8);
        format!("0,{start},{start},0,0,{stages}{end},\n")
    });
    let rows = String::from_iter(rows);
    format!("** Graphics info for pid {pid} [{package}] **\n{rows}")
}

/// An atrace of the thread `game`, which marks its frames and a section `update` in each. It runs
/// for 6 ms of a frame, and sleeps for the rest.
pub fn trace(second: u64, lengths: &[u64]) -> String {
    const LEAVES: &str = "sched_switch: prev_comm=game prev_pid=7 prev_prio=120 prev_state=S ==> \
        next_comm=swapper/0 next_pid=0 next_prio=120";
    const ARRIVES: &str = "sched_switch: prev_comm=swapper/0 prev_pid=0 prev_prio=120 \
        prev_state=R ==> next_comm=game next_pid=7 next_prio=120";
    let frame = format!("tracing_mark_write: B|7|frameperf:frame {BUDGET}");
    let mut text = String::new();
    for (start, end) in spans(second, lengths) {
        let mut events = vec![
            (start, ARRIVES),
            (start, &frame),
            (start, "tracing_mark_write: B|7|update"),
        ];
        if end > start + 6 * MS {
            events.extend([(start + 5 * MS, LEAVES), (end - MS, ARRIVES)]);
        }
        events.extend([(end, "tracing_mark_write: E|7"); 2]);
        events.push((end, LEAVES));
        for (time, event) in events {
            let seconds = time as f64 / 1e9;
            text += &format!("game-7 (7) [000] ...1 {seconds:.6}: {event}\n");
        }
    }
    text
}
