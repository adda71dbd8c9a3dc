//! Names for waits, from the slices that ART, Binder and the graphics stack write to atrace.

use std::ops::Range;

use frameperf_frames::Section;
use frameperf_profile::{Id, Profile, Span, Stack, Tid, Time};
use rustc_hash::FxHashMap;

/// Parts of the names of slices and functions that wait for the display, or for either.
const DISPLAY_WAITS: [&str; 5] = [
    "queueBuffer",
    "glXSwapBuffers",
    "eglSwapBuffers",
    "vkQueuePresent",
    "AcquireNextImage",
];
const GPU_WAITS: [&str; 5] = [
    "vkWaitForFences",
    "glFinish",
    "waiting for GPU completion",
    "Fence::wait",
    "dma_fence_",
];
const GC_WAITS: [&str; 2] = ["GC: Wait For Completion", "WaitForGcToComplete"];
const BINDER_CALLS: [&str; 3] = ["binder transaction", "AIDL::", "HIDL::"];

pub fn is_gpu_wait(name: &str) -> bool {
    GPU_WAITS.iter().any(|it| name.contains(it))
}

/// Or for the GPU.
pub fn is_display_wait(name: &str) -> bool {
    DISPLAY_WAITS.iter().any(|it| name.contains(it)) || is_gpu_wait(name)
}

pub fn passes_display_wait(profile: &Profile, stack: Id<Stack>) -> bool {
    (profile.walk(stack)).any(|it| is_display_wait(profile.function_at(it).name()))
}

#[derive(Debug, Clone, PartialEq)]
pub struct NamedWait {
    pub text: String,
    /// The thread that held the lock.
    pub owner: Option<Tid>,
}

impl NamedWait {
    fn of(slice: &str) -> Option<Self> {
        let (text, owner) = if let Some(rest) = slice.strip_prefix("monitor contention with owner ")
        {
            let holder = rest.split(" waiters=").next()?;
            let (thread, method) = match holder.split_once(") at ") {
                Some((thread, method)) => (thread, format!(" in {method}")),
                None => (holder.strip_suffix(')')?, String::new()),
            };
            // The number after the name is ART's own, and only on old releases the tid.
            let (name, _) = thread.rsplit_once(" (")?;
            (format!("a monitor that {name} holds{method}"), None)
        } else if let Some(rest) = slice.strip_prefix("Lock contention on ") {
            let (lock, owner) = rest.split_once(" (owner tid: ").unwrap_or((rest, ""));
            (
                format!("ART's lock: {lock}"),
                owner.trim_end_matches(')').parse().ok(),
            )
        } else if GC_WAITS.iter().any(|it| slice.starts_with(it)) || slice.ends_with(" GC") {
            (format!("garbage collection: {slice}"), None)
        } else if slice.starts_with("binder transaction async") {
            return None;
        } else if BINDER_CALLS.iter().any(|it| slice.starts_with(it)) && !slice.ends_with("erver") {
            match slice.starts_with(BINDER_CALLS[0]) {
                true => ("a Binder call".to_owned(), None),
                false => (format!("a Binder call: {slice}"), None),
            }
        } else if is_display_wait(slice) {
            (slice.to_owned(), None)
        } else {
            return None;
        };
        let owner = owner.and_then(Tid::known);
        Some(Self { text, owner })
    }
}

/// By thread, in order and apart: of nested slices, the outer one says more.
pub struct NamedWaits(FxHashMap<Tid, Vec<(Range<Time>, NamedWait)>>);

impl NamedWaits {
    pub fn is_for_display(&self, span: &Span) -> bool {
        let named = self.at(span.tid, span.start.midpoint(span.end));
        named.is_some_and(|it| is_display_wait(&it.text))
    }

    pub fn new(sections: &[Section]) -> Self {
        let mut threads: FxHashMap<Tid, Vec<(Range<Time>, NamedWait)>> = FxHashMap::default();
        let mut by_name = FxHashMap::default();
        for section in sections {
            let wait =
                (by_name.entry(&section.name)).or_insert_with(|| NamedWait::of(&section.name));
            if let Some(wait) = wait.clone() {
                let waits = threads.entry(section.tid).or_default();
                // Of two that begin in the same microsecond, the outer may come second.
                let inner = waits.pop_if(|(time, known)| {
                    let is_equal = time.end == section.end && known.owner.is_some();
                    time.start == section.start && (time.end < section.end || is_equal)
                });
                // Only the slice inside a monitor's has the owner's tid.
                match waits.last_mut().filter(|it| section.start < it.0.end) {
                    Some((_, outer)) => outer.owner = outer.owner.or(wait.owner),
                    None => {
                        let owner = wait.owner.or(inner.and_then(|it| it.1.owner));
                        waits.push((section.start..section.end, NamedWait { owner, ..wait }));
                    }
                }
            }
        }
        Self(threads)
    }

    pub fn at(&self, tid: Tid, time: Time) -> Option<&NamedWait> {
        let waits = self.0.get(&tid)?;
        let (span, wait) = waits.get(waits.partition_point(|it| it.0.end <= time))?;
        span.contains(&time).then_some(wait)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_name_waits_and_their_owners() {
        for (slice, expected) in [
            (
                "monitor contention with owner pool-1 (42) waiters=1 blocking from void a.b()(:-1)",
                Some(("a monitor that pool-1 holds", None)),
            ),
            (
                "Lock contention on thread list lock (owner tid: 0)",
                Some(("ART's lock: thread list lock", None)),
            ),
            (
                "GC: Wait For Completion Alloc",
                Some(("garbage collection: GC: Wait For Completion Alloc", None)),
            ),
            ("binder transaction", Some(("a Binder call", None))),
            ("AIDL::java::IFoo::get::server", None),
            ("inflate", None),
        ] {
            let wait = NamedWait::of(slice);
            assert_eq!(
                wait.as_ref().map(|it| (it.text.as_str(), it.owner)),
                expected
            );
        }
    }
}
