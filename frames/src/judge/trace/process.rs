//! Sorts what a trace says of drawing by process, in one pass over its slices.

use std::collections::BTreeMap;

use super::by_thread::ByThread;
use super::fences::Fences;
use crate::capture::{Capture, Slice};
use crate::role::Role;
use crate::traced::TimelineFrame;

pub struct Process<'a> {
    pub pid: u32,
    /// Every `doFrame`, whether it drew or not.
    pub callbacks: ByThread<'a>,
    pub draws: ByThread<'a>,
    pub view_draws: ByThread<'a>,
    pub syncs: ByThread<'a>,
    pub queued: ByThread<'a>,
    pub swaps: ByThread<'a>,
    pub fences: Fences<'a>,
    /// FrameTimeline's, for each of its layers.
    pub entries: Vec<&'a TimelineFrame>,
}

#[derive(Default)]
struct Found<'a> {
    slices: Vec<(Role, &'a Slice)>,
    entries: Vec<&'a TimelineFrame>,
}

/// Without SurfaceFlinger, which shows the frames of others.
pub fn processes(capture: &Capture) -> BTreeMap<u32, Process<'_>> {
    let mut found: BTreeMap<u32, Found> = BTreeMap::new();
    for slice in &capture.slices {
        if let Some(role) = Role::of(&slice.name) {
            let process = found.entry(slice.pid).or_default();
            process.slices.push((role, slice));
        }
    }
    for entry in &capture.timeline_frames {
        found.entry(entry.pid).or_default().entries.push(entry);
    }
    found.retain(|pid, process| {
        let name = (capture.process_names.get(pid)).or(capture.thread_names.get(pid));
        !(name.is_some_and(|it| it.ends_with("surfaceflinger"))
            || process.entries.iter().any(|it| it.is_display)
            || process.slices.iter().any(|it| it.0 == Role::Composition))
    });
    let sorted = found.into_iter();
    sorted
        .map(|(pid, it)| (pid, Process::new(pid, it)))
        .collect()
}

impl<'a> Process<'a> {
    fn new(pid: u32, Found { slices, entries }: Found<'a>) -> Self {
        let with = |has_role: fn(Role) -> bool| {
            let chosen = slices.iter().filter(|it| has_role(it.0));
            ByThread::new(chosen.map(|it| it.1).collect())
        };
        let mut callbacks = with(|it| matches!(it, Role::DoFrame(_)));
        if callbacks.all().is_empty() {
            callbacks = with(|it| it == Role::Traversals);
        }
        Self {
            pid,
            callbacks,
            draws: with(|it| matches!(it, Role::DrawFrame(_))),
            view_draws: with(|it| it == Role::DrawViews),
            syncs: with(|it| it == Role::Sync),
            queued: with(|it| it == Role::QueueBuffer),
            swaps: with(|it| it == Role::Swap),
            fences: Fences::new(
                with(|it| matches!(it, Role::FencePending(_) | Role::FenceSignalled)),
                &with(|it| matches!(it, Role::FenceWait(_))),
            ),
            entries,
        }
    }

    /// The trace's name for it, or else the package in a layer's name, or its main thread's name.
    pub fn name(&self, capture: &'a Capture) -> &'a str {
        let stated = capture.process_names.get(&self.pid).map(String::as_str);
        let mut layers = self.entries.iter();
        (stated.filter(|it| !it.is_empty()))
            .or_else(|| layers.find_map(|it| package_of_layer(&it.layer)))
            .or_else(|| capture.thread_names.get(&self.pid).map(String::as_str))
            .unwrap_or_default()
    }
}

/// Only an activity's own window, `TX - PACKAGE/ACTIVITY#N`, tells its process. The system draws
/// splash screens and transitions on layers that also mention the app.
fn package_of_layer(layer: &str) -> Option<&str> {
    let window = layer.strip_prefix("TX - ").unwrap_or(layer);
    let (package, _) = window.split_once('/')?;
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || "._".contains(it);
    (package.contains('.') && package.chars().all(is_allowed)).then_some(package)
}
