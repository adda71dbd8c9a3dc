//! From a trace of the whole device to what one app's frames can depend on.
//!
//! A recording gets shared, and a trace names every app that ran and what it was doing. So the
//! result is built from the parts that are chosen here, and no other part comes along.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use frameperf_frames::{BinderCall, Capture, Slice, Track, TrackKind};

use super::dependencies;
use crate::sampled::Sampled;

pub fn to_app(mut trace: Capture, sampled: &Sampled) -> Capture {
    let pids = BTreeSet::from_iter(sampled.pids_by_tid.values().copied());
    let overlaps = |start: u64, end: u64| sampled.overlaps(start, end.max(start));
    trace.thread_pids.extend(&sampled.pids_by_tid);
    (trace.thread_pids).extend(trace.slices.iter().map(|it| (it.tid, it.pid)));
    let threads = trace.thread_pids.iter();
    let own = threads.filter(|(_, pid)| pids.contains(pid));
    let own = BTreeSet::from_iter(own.map(|(&tid, _)| tid).chain(pids.iter().copied()));

    // The display's own frames name nobody, and show its pace.
    trace.timeline_frames.retain(|frame| {
        (frame.is_display || pids.contains(&frame.pid)) && overlaps(frame.start, frame.end)
    });
    trace.binder_calls.retain(|call| {
        own.contains(&call.tid) && !call.is_one_way && overlaps(call.start, call.end)
    });
    let served = times_served(&trace.binder_calls);
    let is_own = |slice: &Slice| pids.contains(&slice.pid);
    let is_service = |slice: &Slice| {
        let latest = served.range(..=(slice.tid, slice.start)).next_back();
        latest.is_some_and(|(&(tid, _), &end)| tid == slice.tid && slice.end <= end)
    };
    (trace.slices).retain(|it| (is_own(it) || is_service(it)) && overlaps(it.start, it.end));
    (trace.async_slices).retain(|it| is_own(it) && overlaps(it.start, it.end));

    // The first frame may have begun before the first sample, and the last have ended after.
    let frames = trace.timeline_frames.iter().map(|it| it.start..it.end);
    let time = frames.fold(sampled.time(), |all, it| {
        all.start.min(it.start)..all.end.max(it.end)
    });
    trace.sched.retain(|event| time.contains(&event.time));
    let serving = served.iter().map(|(&(tid, start), &end)| (tid, start..end));
    let sched = dependencies::select(&trace.sched, &own, serving);
    let mut tids = own;
    tids.extend(sched.iter().map(|event| event.tid));
    tids.extend(served.keys().map(|&(tid, _)| tid));
    tids.extend(sched.iter().map(|event| event.waker));
    trace.thread_names.retain(|tid, _| tids.contains(tid));
    trace.thread_pids.retain(|tid, _| tids.contains(tid));
    // Of other processes, only those that the app itself called are named.
    let servers = served
        .keys()
        .filter_map(|(tid, _)| trace.thread_pids.get(tid));
    let named = BTreeSet::from_iter(servers.chain(&pids));
    trace.process_names.retain(|pid, _| named.contains(pid));

    (trace.tracks).retain(|it| it.kind() != TrackKind::Counter || pids.contains(&it.owner));
    trace.tracks.iter_mut().for_each(|track| cut(track, &time));
    Capture {
        timeline_frames: trace.timeline_frames,
        binder_calls: trace.binder_calls,
        slices: trace.slices,
        async_slices: trace.async_slices,
        sched,
        tracks: trace.tracks,
        thread_names: trace.thread_names,
        thread_pids: trace.thread_pids,
        process_names: trace.process_names,
        refresh_period: trace.refresh_period,
        gaps: trace.gaps,
        warnings: trace.warnings,
        ..Capture::default()
    }
}

/// When each call was answered, by the serving thread and the time at which it began.
fn times_served(calls: &[BinderCall]) -> BTreeMap<(u32, u64), u64> {
    let known = calls.iter().filter(|call| call.server_tid != 0);
    (known.map(|call| ((call.server_tid, call.server_start), call.server_end))).collect()
}

/// Keeps the reading before `time` too, which still holds then.
fn cut(track: &mut Track, time: &Range<u64>) {
    let end = track.times.partition_point(|&it| it < time.end);
    let start = track.times[..end].partition_point(|&it| it <= time.start);
    let kept = start.saturating_sub(1)..end;
    track.times = track.times[kept.clone()].to_vec();
    track.values = track.values.get(kept).unwrap_or_default().to_vec();
}
