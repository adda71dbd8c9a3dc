//! What the commands say of real traces equals what Perfetto's trace processor says.
//! `frames/tests/frames/real_traces.rs` compares the events themselves.

use std::collections::BTreeSet;

use frameperf_testkit::{Row, query_trace};

use super::{frames, lab_with, query};
use crate::support::{Lab, assert_fails_in_one_line};

const WARM_START: &str = "traces/android13-warm-start-full.perfetto-trace";
const COMPOSE: &str = "traces/android13-compose-jank-no-sched.perfetto-trace";
const SAMPLED: &str = "traces/android12-emulator-perf-samples.pftrace";

const FRAMES: &str = "
    include perfetto module android.frames.jank_type;
    select pid, a.name || ',' || (a.ts + a.dur - e.ts - e.dur)
        || ',' || android_is_missed_frame_type(jank_type)
        || ',' || replace(jank_type, ', ', '+') as row
    from actual_frame_timeline_slice a join process using (upid)
        join expected_frame_timeline_slice e on e.upid = a.upid and e.name = a.name
    where a.layer_name is not null and a.dur > 0
    group by pid, a.name having count(distinct a.id) = 1";

fn lines(rows: &[Row]) -> BTreeSet<String> {
    rows.iter().map(|it| it.text("row").to_owned()).collect()
}

/// Every frame that has one layer, of each process that draws.
fn compare_frames(lab: &Lab, theirs: &[Row]) {
    let pids = BTreeSet::from_iter(theirs.iter().map(|it| it.unsigned("pid")));
    assert!(pids.len() >= 3, "{pids:?}");
    for pid in pids {
        let sql =
            "select vsync_id, overrun_ns, is_janky, replace(jank_type, ', ', '+') from frames";
        let ours = BTreeSet::from_iter(query(lab, &format!("--pids {pid}"), sql));
        for row in theirs.iter().filter(|it| it.unsigned("pid") == pid) {
            assert!(ours.contains(row.text("row")), "{row:?} is not in {ours:?}");
        }
    }
}

#[test]
fn compose_has_sixteen_missed_deadlines_and_sections_that_grew() {
    let Some(lab) = lab_with(COMPOSE) else { return };
    let json = frames(&lab, "");
    assert_eq!([&json["total"], &json["janky"]], [739, 16]);
    assert_eq!(json["jank_types"]["App Deadline Missed"], 16);
    let text = lab.output("frames -i trace");
    assert!(text.contains(" 16 were late"), "{text}");
    for section in ["AndroidOwner:measureAndLayout", "Compose:recompose"] {
        assert!(text.contains(&format!("in section {section}")), "{text}");
    }
    assert_fails_in_one_line(
        &mut lab.frameperf("report -i trace"),
        "has no stack samples",
    );
    if let Some([theirs]) = query_trace(&lab.path("trace"), [FRAMES]) {
        compare_frames(&lab, &theirs);
    }
}

#[test]
fn a_warm_start_has_perfettos_length_parts_and_states() {
    let Some(lab) = lab_with(WARM_START) else {
        return;
    };
    let startup = "include perfetto module android.startup.startups;
        select package, dur, startup_type from android_startups";
    let parts = "include perfetto module android.startup.startup_breakdowns;
        select reason, sum(dur) as total from android_startup_opinionated_breakdown
        where reason in ('activity_resume', 'activity_start', 'binder', 'inflate') group by 1";
    let running = "select tid || ',' || sum(dur) as row from sched join thread using (utid)
        join process using (upid) where pid = 7663 and dur > 0 group by tid";
    let Some([theirs, startup, parts, running]) =
        query_trace(&lab.path("trace"), [FRAMES, startup, parts, running])
    else {
        return;
    };
    compare_frames(&lab, &theirs);

    let ours = &frames(&lab, "")["startups"][0];
    let is_near =
        |ms: &serde_json::Value, ns: u64| (ms.as_f64().unwrap() - ns as f64 / 1e6).abs() < 0.001;
    assert_eq!(ours["package"], startup[0].text("package"));
    assert_eq!(ours["kind"], startup[0].text("startup_type"));
    assert!(
        is_near(&ours["duration_ms"], startup[0].unsigned("dur")),
        "{ours}"
    );
    assert_eq!(parts.len(), 4);
    for part in parts {
        let mut reasons = ours["breakdown"].as_array().unwrap().iter();
        let own = reasons
            .find(|it| it["reason"] == part.text("reason"))
            .unwrap();
        assert!(
            is_near(&own["ms"], part.unsigned("total")),
            "{own}, {part:?}"
        );
    }

    let sql = "select tid, sum(duration_ns) from thread_states join threads using (thread_id)
        where pid = 7663 and state = 'running' group by tid";
    assert_eq!(BTreeSet::from_iter(query(&lab, "", sql)), lines(&running));
}

#[test]
fn samples_have_perfettos_threads_stacks_and_names() {
    let Some(lab) = lab_with(SAMPLED) else { return };
    let samples = "
        create perfetto table depths as
            with recursive calls (id, depth) as (
                select c.id, f.name not glob 'ERROR *' from stack_profile_callsite c
                    join stack_profile_frame f on f.id = frame_id where parent_id is null
                union all select c.id, calls.depth + 1 from stack_profile_callsite c
                    join calls on c.parent_id = calls.id)
            select * from calls;
        select tid || ',' || cpu || ',' || depths.depth || ',' || (unwind_error is not null)
            || ',' || hex(ifnull(f.name, '')) || ',' || count(*) as row
        from perf_sample s join thread using (utid) join depths on depths.id = callsite_id
            join stack_profile_callsite c on c.id = callsite_id
            join stack_profile_frame f on f.id = c.frame_id
        where depths.depth > 0 group by tid, cpu, depths.depth, unwind_error is not null, f.name";
    let Some([theirs, samples]) = query_trace(&lab.path("trace"), [FRAMES, samples]) else {
        return;
    };
    compare_frames(&lab, &theirs);
    let sql = "select tid || ',' || cpu || ',' || (depth + 1) || ',' || (completeness = 'cut')
            || ',' || hex(ifnull(symbol, '')) || ',' || count(*)
        from samples join threads using (thread_id) join stacks using (stack_id)
            join functions on functions.function_id = samples.function_id
        group by tid, cpu, depth, completeness, symbol";
    let ours = query(&lab, "--show-art-frames", sql);
    let ours = BTreeSet::from_iter(ours.iter().map(|it| it.trim_matches('"').to_owned()));
    let theirs = lines(&samples);
    assert_eq!(Vec::from_iter(ours.symmetric_difference(&theirs)), [""; 0]);

    let sql =
        "select samples, lost_samples, cut_stacks, (select sum(weight) from samples) from quality";
    assert_eq!(
        query(&lab, "", sql),
        [format!("684,58,136,{}", 684 * 20 * super::MS)]
    );
    // The app itself was 318 ms behind, though SurfaceFlinger blames only its own prediction.
    let causes = query(&lab, "", "select cause from frames where overrun_ns > 3e8");
    assert!(
        causes.len() > 2 && !causes.concat().contains("SurfaceFlinger"),
        "{causes:?}"
    );
}

#[test]
fn a_trace_of_counters_alone_has_them_in_sql_and_says_what_frames_need() {
    let Some(lab) = lab_with("traces/android11-gpu-counters.pftrace") else {
        return;
    };
    assert_eq!(
        query(
            &lab,
            "",
            "select kind, counter, count(*) from counters group by 2"
        ),
        [
            "gpu,% Linear Filtered,5782",
            "gpu,% Vertex Fetch Stall,5782"
        ]
    );
    assert_fails_in_one_line(&mut lab.frameperf("frames trace"), "frametimeline");
}

#[test]
fn a_text_trace_has_perfettos_sections_and_running_times() {
    let Some(lab) = lab_with("traces/systrace-youtube-one-frame.txt") else {
        return;
    };
    // The processor reads the text's microseconds as a float, and is a nanosecond off.
    let sections =
        "select tid || ',' || ((dur + 500) / 1000) || ',' || hex(slice.name) as row from slice
        join thread_track on track_id = thread_track.id join thread using (utid) where dur >= 0";
    let running =
        "select tid || ',' || ((sum(dur) + 500) / 1000) as row from sched join thread using (utid)
        where tid in (7459, 7591) and dur > 0 group by tid";
    let Some([sections, running]) = query_trace(&lab.path("trace"), [sections, running]) else {
        return;
    };
    let ours = |sql| BTreeSet::from_iter(query(&lab, "", sql));
    let sql =
        "select tid, duration_ns / 1000, hex(section) from sections join threads using (thread_id)
        where not is_unfinished";
    assert_eq!(ours(sql), lines(&sections));
    let sql =
        "select tid, sum(duration_ns) / 1000 from thread_states join threads using (thread_id)
        where tid in (7459, 7591) and state = 'running' group by tid";
    assert_eq!(ours(sql), lines(&running));
    assert_eq!(frames(&lab, "")["total"], 1);
}
