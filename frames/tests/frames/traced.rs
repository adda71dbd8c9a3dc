//! Whose frames a trace gives, and how they are judged. The captures are built here.

use std::sync::Arc;

use frameperf_frames::{
    Capture, Closed, FrameStats, Pid, Rules, Slice, Source, StartupKind, Time, Timeline,
    TimelineFrame, Who,
};

use crate::{MS, judge};

const APP_MISSED: u32 = 64;

#[derive(Default)]
struct Trace(Capture);

/// Times are milliseconds.
impl Trace {
    fn slice(&mut self, (pid, tid): (u32, u32), name: &str, start: u64, end: u64) {
        self.0.slices.push(Slice {
            pid,
            tid,
            name: name.into(),
            start: start * MS,
            end: end * MS,
            ..Slice::default()
        });
    }

    fn views(&mut self, pid: u32, token: u64, start: u64) {
        let callback = format!("Choreographer#doFrame {token}");
        self.slice((pid, pid), &callback, start, start + 3);
        let draw = format!("DrawFrames {token}");
        self.slice((pid, pid + 1), &draw, start + 2, start + 6);
    }

    /// Due 16 ms after the vsync at 16 times its token.
    fn entry(&mut self, pid: u32, token: u64, delay: u64, length: u64, jank: u32) {
        let vsync = 16 * token;
        self.0.timeline_frames.push(TimelineFrame {
            pid,
            token,
            layer: format!("TX - com.app{pid}/com.app{pid}.Main#1"),
            start: (vsync + delay) * MS,
            end: (vsync + delay + length) * MS,
            expected_start: vsync * MS,
            expected_end: (vsync + 16) * MS,
            jank,
            ..TimelineFrame::default()
        });
    }

    fn span(&mut self, name: &str, start: u64, end: u64) {
        self.slice((1, 0), name, start, end);
        self.0.async_slices.extend(self.0.slices.pop());
    }

    fn chosen(&self, rules: &Rules) -> Vec<u32> {
        let timeline = Timeline::new(&self.0, rules);
        timeline.chosen().map(|it| it.pid.0).collect()
    }
}

#[test]
fn frame_timeline_gives_one_frame_a_token_and_says_whose_fault_it_was() {
    let mut trace = Trace::default();
    trace.entry(10, 1, 1, 6, 1);
    trace.entry(10, 1, 1, 9, 1);
    trace.entry(10, 2, 0, 20, 128);
    trace.entry(10, 4, 0, 6, 16);
    trace.entry(10, 6, 12, 6, APP_MISSED);
    trace.entry(10, 9, 1, 40, APP_MISSED | 16);
    trace.views(10, 6, 16 * 6 + 12);
    let timeline = judge(&trace.0);
    assert_eq!(timeline.source, Source::FrameTimeline);
    let frames = timeline.frames.iter().map(|it| {
        let overrun = it.overrun.unwrap() / MS as i64;
        (
            it.duration() / MS,
            overrun,
            it.is_janky,
            it.is_late_by_display,
        )
    });
    assert_eq!(
        Vec::from_iter(frames),
        [
            (9, -6, false, false),
            (20, 4, false, false),
            (6, -10, true, true),
            (18, 2, true, false),
            (40, 25, true, false)
        ]
    );
    let phases = timeline.frames[3].work.iter().map(|it| it.phase);
    assert!(phases.eq(["late start", "doFrame", "DrawFrame"]));
    assert_eq!(timeline.frames[4].work[0].thread, Who::Main);
    assert_eq!(timeline.statistics().jank_types["App Deadline Missed"], 2);
    assert_eq!(timeline.processes[0].name, "com.app10");
    assert_eq!(
        Timeline::new(&trace.0, &Rules::at(30.0)).statistics().janky,
        1
    );
}

#[test]
fn a_callback_that_took_a_later_token_is_still_its_frames_work() {
    let mut trace = Trace::default();
    trace.slice((10, 10), "Choreographer#doFrame 1", 48, 52);
    trace.slice((10, 11), "DrawFrames 3", 51, 55);
    trace.entry(10, 3, 0, 7, 1);
    let frames = judge(&trace.0).frames;
    assert!(
        frames[0]
            .work
            .iter()
            .map(|it| it.phase)
            .eq(["doFrame", "DrawFrame"])
    );
}

#[test]
fn rows_and_frame_timeline_are_joined_by_vsync_id() {
    let row = |token: u64| FrameStats {
        pid: 10,
        release: 12,
        vsync_id: token,
        intended_vsync: 16 * token * MS,
        sync_start: (16 * token + 2) * MS,
        issue_start: (16 * token + 3) * MS,
        completed: (16 * token + 6) * MS,
        deadline: (16 * token + 16) * MS,
        interval: 16 * MS,
        ..FrameStats::default()
    };
    let mut trace = Trace::default();
    trace.entry(10, 1, 0, 6, 1);
    trace.entry(10, 2, 0, 6, 8);
    trace.0.rows = vec![row(1), row(2)];
    let by_rows = judge(&trace.0);
    assert_eq!(
        (by_rows.source, by_rows.statistics().janky),
        (Source::Framestats, 0)
    );
    assert!(by_rows.frames[1].is_late_by_display);

    trace.0.rows.pop();
    let by_trace = judge(&trace.0);
    assert_eq!(by_trace.source, Source::FrameTimeline);
    assert!(
        by_trace
            .frames
            .iter()
            .map(|it| it.work[0].phase)
            .eq(["sync", "frame"])
    );
}

#[test]
fn a_games_frames_are_its_queued_buffers_whatever_its_ui_thread_does() {
    let mut trace = Trace::default();
    (1..=50).for_each(|token| trace.views(10, token, 16 * token));
    let (renderer, waiter) = ((10, 15), (10, 16));
    for number in 0..40 {
        let at = 1000 + 33 * number + if number > 20 { 100 } else { 0 };
        trace.slice((10, 10), "Choreographer#doFrame", at, at + 1);
        trace.slice(renderer, "eglSwapBuffers", at - 1, at + 3);
        // Surface and its queue each trace the call.
        trace.slice(renderer, "queueBuffer", at, at + 3);
        trace.slice(renderer, "queueBuffer", at + 1, at + 2);
        let mark = format!("Trace GPU completion fence {number}");
        trace.slice(renderer, &mark, at + 2, at + 2);
        let wait = format!("waiting for GPU completion {number}");
        let (from, to) = match number {
            5 => (3, 42),
            6 => (9, 14),
            _ => (3, 12),
        };
        trace.slice(waiter, &wait, at + from, at + to);
    }
    let timeline = judge(&trace.0);
    assert_eq!(
        (timeline.source, timeline.frames.len()),
        (Source::QueueBuffer, 39)
    );
    let janky = timeline.frames.iter().filter(|it| it.is_janky);
    assert!(janky.map(|it| it.duration()).eq([133 * MS]));
    let gpu = timeline.frames[3..6]
        .iter()
        .map(|it| it.gpu_time().unwrap() / MS);
    assert!(gpu.eq([10, 40, 5]));
    assert!(timeline.warnings[0].contains("50 more frames from atrace"));
}

#[test]
fn a_callback_is_a_frame_if_it_draws_or_hangs() {
    let mut trace = Trace::default();
    trace.slice((10, 10), "Choreographer#doFrame 1", 16, 18);
    let idle = judge(&trace.0);
    assert!(idle.frames.is_empty() && idle.warnings[0].contains("drew anything"));

    trace.slice((10, 10), "Choreographer#doFrame 2", 32, 38);
    trace.slice((10, 10), "queueBuffer", 36, 37);
    trace.slice((10, 10), "Choreographer#doFrame 3", 48, 5000);
    trace.0.slices[3].set_closed(Closed::Never);
    let frames = judge(&trace.0).frames;
    assert!(frames.iter().map(|it| it.vsync_id).eq([Some(2), Some(3)]));
}

#[test]
fn the_app_is_the_wanted_the_sampled_the_starting_or_the_busiest() {
    let mut trace = Trace::default();
    for (pid, frames) in [(5, 9), (10, 5), (20, 4), (30, 3), (40, 2)] {
        (1..=frames).for_each(|token| trace.entry(pid, token, 0, 5, 1));
    }
    trace.0.timeline_frames[0].is_display = true;
    let mut rules = Rules::default();
    assert_eq!(trace.chosen(&rules), [10]);
    assert_eq!(judge(&trace.0).processes.len(), 4);

    trace.span("launching: com.app20", 10, 50);
    trace.slice((20, 20), "activityResume", 20, 30);
    assert_eq!(trace.chosen(&rules), [20]);
    rules.samples.extend([(Pid(30), 100), (Pid(10), 2)]);
    assert_eq!(trace.chosen(&rules), [30]);
    rules.wanted = Some(Arc::new(|_, name| name == "com.app40"));
    assert_eq!(trace.chosen(&rules), [40]);
}

#[test]
fn a_start_up_is_one_section_of_the_main_thread() {
    let mut trace = Trace::default();
    trace.span("launchingActivity#3", 10, 90);
    trace.span("launching: com.example", 15, 90);
    trace.slice((1, 2), "launchingActivity#3:completed:com.example", 91, 91);
    trace.span("launchingActivity#4", 100, 110);
    for (step, at) in [
        ("bindApplication", 30),
        ("activityStart", 50),
        ("activityResume", 60),
    ] {
        trace.slice((20, 20), step, at, at + 5);
    }
    trace.0.process_names.insert(20, "zygote64".into());
    let sections = |trace: &Trace| {
        let all = judge(&trace.0).sections.into_iter();
        let startups = all.filter(|it| &*it.name == "startup");
        Vec::from_iter(startups.map(|it| (it.tid.0, it.start)))
    };
    let startups = judge(&trace.0).startups;
    assert!(
        startups
            .iter()
            .map(|it| it.kind)
            .eq([Some(StartupKind::Cold)])
    );
    assert_eq!(sections(&trace), [(20, Time(10 * MS))]);

    trace.slice((20, 20), "startup", 12, 95);
    assert_eq!(sections(&trace), [(20, Time(12 * MS))]);
}
