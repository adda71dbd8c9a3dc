//! The frames of a game, which draws without Android's views: from one queued buffer to the next.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::process::Process;
use crate::capture::{Boundary, Capture, MarkedFrame, Slice};
use crate::judge::marked;
use crate::timeline::Frame;

/// How the names of threads begin that queue the buffers of a video or of another process.
const PASSING_ON: [&str; 5] = [
    "binder:",
    "Binder",
    "HwBinder",
    "CodecLooper",
    "MediaCodec_loop",
];

pub fn judge(process: &Process, capture: &Capture, forced: Option<u64>) -> Vec<Frame> {
    let mut frames = Vec::new();
    for presents in rendering_threads(process, capture) {
        let marked = Vec::from_iter(presents.windows(2).map(|pair| MarkedFrame {
            pid: process.pid,
            tid: pair[1].tid,
            start: pair[0].start,
            end: pair[1].start,
            boundary: Boundary::Present.into(),
            ..MarkedFrame::default()
        }));
        let judged = marked::judge(&Vec::from_iter(&marked), &[], forced);
        // A frame's buffer is the one that it ends by queueing.
        let with_gpu = judged.into_iter().zip(&presents[1..]);
        frames.extend(with_gpu.map(|(frame, &present)| Frame {
            gpu: process.fences.gpu_work(&[present]),
            ..frame
        }));
    }
    frames
}

/// The presents of the thread that has most, and of those that took its place before or after, in
/// order of time. A swap stands in where its `queueBuffer` is not traced or is a driver thread's.
fn rendering_threads<'a>(process: &Process<'a>, capture: &Capture) -> Vec<Vec<&'a Slice>> {
    let may_render = |tid: u32| {
        let name = capture.thread_names.get(&tid).map_or("", String::as_str);
        let draws_views = process.draws.has_thread(tid) || name == "RenderThread";
        !draws_views && !PASSING_ON.iter().any(|it| name.starts_with(it))
    };
    let swapping = (process.swaps.threads()).filter(|it| !process.queued.has_thread(it[0].tid));
    let threads = swapping.chain(process.queued.threads());
    let outside_callbacks = |presents: &[&'a Slice]| {
        let is_free = |it: &&Slice| process.callbacks.around(it.tid, it.start).is_none();
        Vec::from_iter(presents.iter().copied().filter(is_free))
    };
    let threads = threads.filter(|it| may_render(it[0].tid));
    let mut threads = Vec::from_iter(threads.map(outside_callbacks).filter(|it| it.len() > 1));
    threads.sort_by_key(|it| Reverse(it.len()));
    // By the time of their last presents.
    let mut chosen: BTreeMap<u64, Vec<&Slice>> = BTreeMap::new();
    for presents in threads {
        let (first, last) = (presents[0].start, presents[presents.len() - 1].start);
        let next = chosen.range(first..).next();
        if next.is_none_or(|(_, other)| last < other[0].start) {
            chosen.insert(last, presents);
        }
    }
    chosen.into_values().collect()
}
