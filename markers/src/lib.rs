//! Marks frames and sections for the frameperf profiler.
//!
//! ```
//! let _frame = frameperf_markers::frame(Some(std::time::Duration::from_micros(16_667)));
//! let _section = frameperf_markers::section!("physics");
//! ```
//!
//! Both end when they are dropped. Marking never blocks, and costs next to nothing while no one
//! records. On other systems than Linux and Android it does nothing.

pub mod java;
pub mod layout;
pub mod pairing;
pub mod raw;
pub mod reader;
pub mod timing;

#[cfg(any(target_os = "linux", target_os = "android"))]
#[path = "writer/mod.rs"]
mod writer;
#[cfg(not(any(target_os = "linux", target_os = "android")))]
#[path = "writer/absent.rs"]
mod writer;

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

/// Keeps a guard on the thread that made it.
type OnThisThread = PhantomData<*const ()>;

/// Begins a frame on this thread. Without a budget, it is judged by the pace of its neighbours.
#[inline]
pub fn frame(budget: Option<Duration>) -> Frame {
    writer::begin_frame(budget.map_or(0, |it| it.as_nanos().try_into().unwrap_or(u64::MAX)));
    Frame(PhantomData)
}

#[must_use = "the frame ends when this is dropped"]
pub struct Frame(OnThisThread);

impl Drop for Frame {
    #[inline]
    fn drop(&mut self) {
        writer::end_frame();
    }
}

/// The name of a section. Its text is sent once, cut to 119 bytes.
pub struct Name<'a> {
    text: &'a str,
    id: AtomicU32,
}

impl<'a> Name<'a> {
    pub const fn new(text: &'a str) -> Self {
        let id = AtomicU32::new(0);
        Name { text, id }
    }

    /// Begins a section on this thread. Sections nest: drop the innermost first.
    #[inline]
    pub fn section(&self) -> Section {
        let mut id = self.id.load(Ordering::Acquire);
        if id == 0 {
            id = writer::intern(self.text.as_bytes());
            self.id.store(id, Ordering::Release);
        }
        writer::begin_section(id, self.text);
        Section(PhantomData)
    }
}

#[must_use = "the section ends when this is dropped"]
pub struct Section(OnThisThread);

impl Drop for Section {
    #[inline]
    fn drop(&mut self) {
        writer::end_section();
    }
}

/// Begins a [`Section`] whose name is a constant.
#[macro_export]
macro_rules! section {
    ($text:expr) => {{
        static SECTION_NAME: $crate::Name = $crate::Name::new($text);
        SECTION_NAME.section()
    }};
}
