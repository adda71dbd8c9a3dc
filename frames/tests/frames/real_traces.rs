//! What is read of real Perfetto traces equals what Perfetto's own trace processor reads.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::fs::File;

use frameperf_frames::{Capture, Closed, SchedKind, Slice, TrackKind, perfetto};
use frameperf_testkit::{Row, query_trace, shared};

/// Makes the processor's times ours. Its conversion fails for a time before the first snapshot.
const MONOTONIC: &str = "
    create perfetto table clock as
        select ts, ts - clock_value as ahead from clock_snapshot where clock_id = 3 order by ts;
    create perfetto table steps as select * from clock
        where ts = (select min(ts) from clock) or (select max(ahead) - min(ahead) from clock) > 5000;
    create perfetto function mono(time long) returns long as
        select $time - coalesce(
            (select ahead from steps where ts <= $time order by ts desc limit 1),
            (select ahead from clock limit 1));
    select 1";

/// From here on, the processor knows who runs on each CPU: it skips their first compact switches.
const SETTLED: &str = "
    create perfetto table settled as
        select max(first) as time from (select min(ts) as first from sched group by cpu);
    select ifnull(mono(time), 0) as time from settled";

const STATES: &str = "
    select tid,
        case when state = 'Running' then 'running' when state in ('R', 'R+') then 'runnable'
            when io_wait then 'io' when state in ('D', 'DK') then 'uninterruptible'
            else 'asleep' end as kind,
        sum(mono(ts + dur) - mono(ts)) as total
    from thread_state join thread using (utid), settled
    where ts > time and dur > 0 and tid != 0 group by 1, 2";

const WAKERS: &str = "
    select mono(ts) as time, woken.tid, iif(irq_context, 0, waker.tid) as waker
    from thread_state join thread woken using (utid) join thread waker on waker.utid = waker_utid";

const SECTIONS: &str = "
    select mono(ts) as start, iif(dur < 0, 0, mono(ts + dur)) as end, tid,
        replace(slice.name, '[empty slice name]', '') as name
    from slice join thread_track on track_id = thread_track.id join thread using (utid)
    where slice.name not in ('binder transaction async', 'binder async rcv')";

const SPANS: &str = "
    select mono(ts) as start, iif(dur < 0, 0, mono(ts + dur)) as end, 0 as tid, slice.name
    from slice join track on track_id = track.id where track.type glob 'atrace_async_slice*'";

const BINDER: &str = "
    include perfetto module android.binder;
    select client_tid, server_tid, is_sync, mono(client_ts) as start, mono(server_ts) as served,
        iif(is_sync, mono(client_ts + client_dur), 0) as end,
        iif(is_sync, mono(server_ts + server_dur), 0) as replied
    from android_binder_txns";

const COUNTERS: &str = "
    select t.type, mono(ts) as time, value,
        iif(t.type glob '*_frequency*', '', t.name) as name,
        coalesce(pid, extract_arg(dimension_arg_set_id, 'cpu'),
            extract_arg(dimension_arg_set_id, 'gpu'), 0) as owner
    from counter join counter_track t on track_id = t.id
        left join process on upid = extract_arg(dimension_arg_set_id, 'upid')
    where t.type in
        ('atrace_counter', 'cpu_frequency', 'cpu_max_frequency_limit', 'gpu_frequency', 'gpu_counter')";

const FRAMES: &str = "
    select mono(a.ts) as start, iif(a.dur < 0, 0, mono(a.ts + a.dur)) as end, pid,
        coalesce(a.surface_frame_token, a.display_frame_token) as token,
        ifnull(a.layer_name, '') as layer, jank_type, present_type, on_time_finish,
        ifnull(mono(e.ts), 0) as expected_start, ifnull(mono(e.ts + e.dur), 0) as expected_end
    from actual_frame_timeline_slice a join process using (upid)
        left join (select * from expected_frame_timeline_slice group by upid, name) e
        on e.upid = a.upid and e.name = a.name";

const THREADS: &str = "
    select tid, pid, ifnull(process.name, '') as process from thread join process using (upid)
    where tid != 0 and utid in (select utid from sched)";

/// Returns the capture, with which each test checks that there was something to compare.
fn compare(file: &str) -> Option<Capture> {
    let path = shared(&format!("traces/{file}"))?;
    let capture = perfetto::read(File::open(&path).unwrap()).unwrap().capture;
    let [
        _,
        settled,
        states,
        wakers,
        sections,
        spans,
        binder,
        counters,
        frames,
        threads,
    ] = query_trace(
        &path,
        [
            MONOTONIC, SETTLED, STATES, WAKERS, SECTIONS, SPANS, BINDER, COUNTERS, FRAMES, THREADS,
        ],
    )?;
    let agreements = [
        compare_states(&capture, settled[0].unsigned("time"), &states),
        compare_wakers(&capture, &wakers),
        compare_slices("sections", &capture.slices, &sections),
        compare_slices("spans", &capture.async_slices, &spans),
        compare_binder(&capture, &binder),
        compare_counters(&capture, &counters),
        compare_frames(&capture, &frames),
        compare_threads(&capture, &threads),
    ];
    let differences = String::from_iter(agreements.into_iter().filter_map(Result::err));
    assert!(differences.is_empty(), "{differences}");
    Some(capture)
}

type Agreement = Result<(), String>;

fn same<T: Ord + Debug>(
    what: &str,
    ours: impl IntoIterator<Item = T>,
    theirs: impl IntoIterator<Item = T>,
) -> Agreement {
    let (ours, theirs) = (BTreeSet::from_iter(ours), BTreeSet::from_iter(theirs));
    let only = |these: &BTreeSet<T>, others: &BTreeSet<T>| {
        let extra = Vec::from_iter(these.difference(others));
        let first = &extra[..extra.len().min(6)];
        format!("{} of {}, such as {first:?}", extra.len(), these.len())
    };
    (ours == theirs).then_some(()).ok_or_else(|| {
        let (ours, theirs) = (only(&ours, &theirs), only(&theirs, &ours));
        format!("{what}:\n  only ours: {ours}\n  only theirs: {theirs}\n")
    })
}

fn id(row: &Row, column: &str) -> u32 {
    row.unsigned(column) as u32
}

fn compare_states(capture: &Capture, settled: u64, rows: &[Row]) -> Agreement {
    let waits = capture.uninterruptible_waits.iter();
    let waits = BTreeMap::from_iter(waits.map(|it| ((it.start, it.tid), it.is_io)));
    let (mut open, mut totals) = (BTreeMap::new(), BTreeMap::new());
    for event in &capture.sched {
        let before: Option<(u64, &str)> = open.get(&event.tid).copied();
        let is_awake = matches!(before, Some((_, "running" | "runnable")));
        let state = match (event.kind(), waits.get(&(event.time, event.tid))) {
            (SchedKind::In, _) => "running",
            (SchedKind::Woken, _) if is_awake => continue,
            (SchedKind::Woken | SchedKind::Preempted, _) => "runnable",
            (SchedKind::Blocked, Some(true)) => "io",
            (SchedKind::Blocked, Some(false)) => "uninterruptible",
            (SchedKind::Blocked, None) => "asleep",
        };
        open.insert(event.tid, (event.time, state));
        if let Some((since, state)) = before.filter(|it| settled < it.0 && it.0 < event.time) {
            *totals.entry((event.tid, state)).or_default() += event.time - since;
        }
    }
    let theirs = (rows.iter()).map(|it| ((id(it, "tid"), it.text("kind")), it.unsigned("total")));
    // Where a coarse clock gives a wake-up the time of the thread's switch, the processor loses it.
    let switches = (capture.sched.iter()).filter(|it| it.kind() != SchedKind::Woken);
    let switches = BTreeSet::from_iter(switches.map(|it| (it.time, it.tid)));
    let woken = (capture.sched.iter()).filter(|it| it.kind() == SchedKind::Woken);
    let tied = woken.filter(|it| switches.contains(&(it.time, it.tid)));
    let tied = BTreeSet::from_iter(tied.map(|it| it.tid));
    let is_sure =
        |((tid, state), _): &((u32, &str), u64)| *state == "running" || !tied.contains(tid);
    same(
        "states",
        totals.into_iter().filter(is_sure),
        theirs.filter(is_sure),
    )
}

/// The processor lists only the wake-ups that ended a sleep.
fn compare_wakers(capture: &Capture, rows: &[Row]) -> Agreement {
    let theirs = (rows.iter()).map(|it| ((it.unsigned("time"), id(it, "tid")), id(it, "waker")));
    let theirs = BTreeMap::from_iter(theirs);
    let woken = (capture.sched.iter()).filter(|it| it.kind() == SchedKind::Woken);
    let ours = woken.map(|it| ((it.time, it.tid), it.waker));
    let ours = Vec::from_iter(ours.filter(|(key, _)| theirs.contains_key(key)));
    same("wakers", ours, theirs)
}

fn compare_slices(what: &str, slices: &[Slice], rows: &[Row]) -> Agreement {
    let ours = slices.iter().map(|it| {
        let is_open = it.closed() == Closed::Never;
        let end = if is_open { 0 } else { it.end };
        (it.start, end, it.tid, &*it.name)
    });
    let theirs = rows.iter().map(|it| {
        let [start, end] = ["start", "end"].map(|column| it.unsigned(column));
        (start, end, id(it, "tid"), it.text("name"))
    });
    same(what, ours, theirs)
}

/// The processor lists only the calls of which it saw both sides whole.
fn compare_binder(capture: &Capture, rows: &[Row]) -> Agreement {
    let served = capture.binder_calls.iter().filter(|it| it.server_tid != 0);
    let ours = served.filter(|it| it.is_one_way || it.end != 0).map(|it| {
        let times = [it.start, it.server_start, it.server_end, it.end];
        (times, it.tid, it.server_tid, it.is_one_way)
    });
    let theirs = rows.iter().map(|it| {
        let times = ["start", "served", "replied", "end"].map(|column| it.unsigned(column));
        let (caller, server) = (id(it, "client_tid"), id(it, "server_tid"));
        (times, caller, server, it.int("is_sync") == 0)
    });
    same("Binder calls", ours, theirs)
}

fn compare_counters(capture: &Capture, rows: &[Row]) -> Agreement {
    let ours = capture.tracks.iter().flat_map(|track| {
        let kind = match track.kind() {
            TrackKind::Counter => "atrace_counter",
            TrackKind::CpuFrequency => "cpu_frequency",
            TrackKind::CpuLimit => "cpu_max_frequency_limit",
            TrackKind::GpuFrequency => "gpu_frequency",
            TrackKind::GpuCounter => "gpu_counter",
            _ => "in no real trace",
        };
        let key = (kind, track.owner, track.name.as_str());
        (track.readings()).map(move |(time, value)| (key, time, value.to_string()))
    });
    let theirs = rows.iter().map(|it| {
        let key = (it.text("type"), id(it, "owner"), it.text("name"));
        (key, it.unsigned("time"), it.real("value").to_string())
    });
    same("counters", ours, theirs)
}

fn compare_frames(capture: &Capture, rows: &[Row]) -> Agreement {
    const JANK: [&str; 11] = [
        "None",
        "SurfaceFlinger Scheduling",
        "Prediction Error",
        "Display HAL",
        "SurfaceFlinger CPU Deadline Missed",
        "SurfaceFlinger GPU Deadline Missed",
        "App Deadline Missed",
        "Buffer Stuffing",
        "Unknown Jank",
        "SurfaceFlinger Stuffing",
        "Dropped Frame",
    ];
    const PRESENT: [&str; 6] = ["Unspec", "On-time", "Late", "Early", "Dropped", "Unknown"];
    let ours = capture.timeline_frames.iter().map(|it| {
        let times = [it.start, it.end, it.expected_start, it.expected_end];
        let outcome = (it.jank, it.present, it.finished_on_time);
        (times, it.pid, it.token, it.layer.as_str(), outcome)
    });
    let theirs = rows.iter().map(|it| {
        let times = ["start", "end", "expected_start", "expected_end"].map(|key| it.unsigned(key));
        let bit = |name| JANK.iter().position(|known| *known == name);
        let bits = it.text("jank_type").split(", ").filter_map(bit);
        let present = (PRESENT.iter()).position(|name| it.text("present_type").starts_with(name));
        let outcome = (
            bits.map(|bit| 1 << bit).sum(),
            present.unwrap() as u32,
            it.int("on_time_finish") == 1,
        );
        let (pid, token) = (id(it, "pid"), it.unsigned("token"));
        (times, pid, token, it.text("layer"), outcome)
    });
    same("frames", ours, theirs)
}

/// The processor cuts the current work queue off a kernel worker's name.
fn without_queue(name: &str) -> &str {
    match name.starts_with("kworker/") {
        true => name.split(['-', '+']).next().unwrap(),
        false => name,
    }
}

fn compare_threads(capture: &Capture, rows: &[Row]) -> Agreement {
    let ours = rows.iter().filter_map(|row| {
        let pid = *capture.thread_pids.get(&id(row, "tid"))?;
        let name = capture.process_names.get(&pid).map_or("", String::as_str);
        Some((id(row, "tid"), pid, without_queue(name)))
    });
    let theirs = rows.iter().map(|it| {
        let name = it.text("process").split(' ').next().unwrap();
        (id(it, "tid"), id(it, "pid"), without_queue(name))
    });
    // The processor also takes a thread's process from kinds of events that we do not read.
    let (known, unknown): (Vec<_>, Vec<_>) =
        theirs.partition(|it| capture.thread_pids.contains_key(&it.0));
    assert!(unknown.len() <= known.len() / 100, "{unknown:?}");
    same("threads", ours, known)
}

#[test]
fn a_warm_start_with_compact_events_and_binder() {
    let Some(capture) = compare("android13-warm-start-full.perfetto-trace") else {
        return;
    };
    assert_eq!(capture.timeline_frames.len(), 16);
    assert!(capture.binder_calls.len() >= 433 + 498);
    assert!(capture.uninterruptible_waits.iter().any(|it| it.is_io));
    assert_eq!(capture.refresh_period, 16_666_667);
    assert_eq!(capture.warnings, [""; 0]);
}

#[test]
fn compose_frames_without_a_schedule() {
    let Some(capture) = compare("android13-compose-jank-no-sched.perfetto-trace") else {
        return;
    };
    assert_eq!(capture.timeline_frames.len(), 1869);
    assert_eq!(capture.slices.len(), 3122);
    assert_eq!(capture.refresh_period, 8_333_333);
    assert_eq!(capture.warnings, [""; 0]);
}

#[test]
fn an_emulator_with_plain_events_and_three_clocks() {
    let Some(capture) = compare("android12-emulator-perf-samples.pftrace") else {
        return;
    };
    assert_eq!(capture.timeline_frames.len(), 292);
    assert!(capture.sched.len() > 24_698);
    assert_eq!(capture.warnings, [""; 0]);
}

#[test]
fn gpu_counters() {
    let Some(capture) = compare("android11-gpu-counters.pftrace") else {
        return;
    };
    let counts = Vec::from_iter(capture.tracks.iter().map(|it| it.values.len()));
    assert_eq!(counts, [5782; 2]);
}
