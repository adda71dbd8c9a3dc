//! What a user asks to see.

use frameperf_profile::{Event, Function, Pid, Profile, Table, Thread, Tid};

use super::criteria::{Filter, NamePattern, TimeRange, allows};
use super::frames::FrameChoice;
use super::sections;
use super::weighing::Weighing;
use crate::attribution::ThreadChoice;
use crate::error::Error;

/// Which samples to keep: those that pass every field. An empty field passes all.
#[derive(Debug, Default, Clone)]
pub struct Selection {
    pub pids: Filter<Pid>,
    pub tids: Filter<Tid>,
    pub process_names: Filter<NamePattern>,
    pub thread_names: Filter<NamePattern>,
    /// Whole thread names.
    pub comms: Vec<String>,
    /// Paths or file names of the library that a sample hit.
    pub dsos: Vec<String>,
    /// Names of the function that a sample hit.
    pub symbols: Vec<String>,
    pub cpus: Vec<std::ops::RangeInclusive<u16>>,
    /// Event names, with or without their `:u`, `:k` or perf's `/TERMS/`.
    pub events: Vec<String>,
    pub time: Option<TimeRange>,
    pub frames: Option<FrameChoice>,
    /// Names of sections, each of which holds samples of its own thread only.
    pub sections: Vec<String>,
    /// Names of sections whose time is left out for all threads.
    pub excluded_sections: Vec<String>,
    /// The threads that count for frames, in place of those named by their source or inferred.
    pub frame_threads: Vec<ThreadChoice>,
    pub weighing: Weighing,
}

impl Selection {
    /// Whether it chooses frames, sections or a range of time.
    pub fn is_a_stretch(&self) -> bool {
        self.frames.is_some() || self.time.is_some() || !self.sections.is_empty()
    }

    /// Whether it leaves some frames out of the counts.
    pub fn has_scope(&self) -> bool {
        self.time.is_some() || !self.sections.is_empty() || !self.excluded_sections.is_empty()
    }

    /// Whether `--section` names the sections of this name.
    pub fn names_section(&self, section: &str) -> bool {
        (self.sections.iter()).any(|name| sections::is_called(section, name))
    }

    /// Whether it names the threads that it wants.
    pub(super) fn picks_threads(&self) -> bool {
        !(self.tids.include.is_empty()
            && self.thread_names.include.is_empty()
            && self.comms.is_empty())
    }

    pub fn keeps_process(&self, pid: Pid, name: &str) -> bool {
        self.pids.keeps(|&it| it == pid) && self.process_names.keeps(|it| it.is_in(name))
    }

    pub fn keeps_thread(&self, thread: &Thread) -> bool {
        self.keeps_process(thread.pid, &thread.process_name)
            && self.tids.keeps(|&tid| tid == thread.tid)
            && self.thread_names.keeps(|name| name.is_in(&thread.name))
            && allows(&self.comms, |comm| *comm == thread.name)
    }

    pub(super) fn keeps_function(&self, profile: &Profile, function: &Function) -> bool {
        let library = &profile.libraries[function.library];
        let is_library = |dso: &String| *dso == library.path || dso == library.file_name();
        let is_function =
            |name: &String| name.as_bytes() == function.raw_name() || name == function.name();
        allows(&self.dsos, is_library) && allows(&self.symbols, is_function)
    }

    /// Whether each event is kept. Fails on a name that fits none.
    pub(super) fn kept_events(&self, events: &Table<Event>) -> Result<Vec<bool>, Error> {
        let is_unknown = |name: &&String| !events.iter().any(|(_, event)| is_called(event, name));
        match self.events.iter().find(is_unknown) {
            Some(name) => Err(Error::UnknownEvent {
                name: name.clone(),
                known: events.map(|event| event.name.clone()).join(", "),
            }),
            None => Ok(events.map(|event| allows(&self.events, |name| is_called(event, name)))),
        }
    }
}

fn is_called(event: &Event, name: &str) -> bool {
    let is_modifier = |rest: &str| {
        let letters = rest.strip_prefix(':');
        letters.is_some_and(|letters| {
            letters
                .chars()
                .all(|letter| "ukhpGHPISDWeb".contains(letter))
        })
    };
    let rest = event.name.strip_prefix(name);
    rest.is_some_and(|rest| rest.is_empty() || is_modifier(rest) || rest.starts_with('/'))
}
