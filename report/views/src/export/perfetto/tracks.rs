//! The tracks of processes and threads, and their slices.
//!
//! A slice's end names no slice: it ends the innermost one that is open on its track. So slices
//! that overlap without nesting, as Android's frames do, go to further tracks of the same name,
//! which Perfetto shows as one.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;

use frameperf_analysis::Selected;
use frameperf_frames::Section;
use frameperf_profile::{Function, Id, Origin, Pid, Profile, Span, Thread, Time, Waker};
use rustc_hash::FxHashMap;

use super::proto::{self, Packets, TRACK_SEQUENCE};
use crate::escape::plain;
use crate::export::remarks;
use crate::export::stretches::{Judged, Stretches};
use crate::export::threads::Roster;

pub fn write(selected: &Selected, packets: &mut Packets) -> io::Result<()> {
    let profile = selected.profile;
    let roster = Roster::of(selected);
    let stretches = Stretches::of(selected, &roster);
    packets.put(proto::Packet {
        sequence_flags: proto::STATE_CLEARED,
        ..packet()
    })?;
    let mut tracks = Tracks {
        profile,
        roster: &roster,
        packets,
        last_uuid: 0,
        processes: FxHashMap::default(),
        threads: FxHashMap::default(),
    };
    tracks.remarks(selected)?;
    for sample in selected.samples() {
        tracks.thread(roster.latest(sample.thread))?;
    }

    let (frames, states) = (stretches.frames(), stretches.states());
    let mut groups: BTreeMap<(u64, Kind), Vec<Slice>> = BTreeMap::new();
    for judged in &frames {
        let group = (tracks.process(judged.thread)?, Kind::Frame);
        groups.entry(group).or_default().push(Slice::Frame(judged));
    }
    for (thread, section) in stretches.sections() {
        let group = (tracks.thread(thread)?, Kind::Section);
        (groups.entry(group).or_default()).push(Slice::Section(section));
    }
    for (thread, span) in &states {
        let group = (tracks.thread(*thread)?, Kind::State);
        groups.entry(group).or_default().push(Slice::State(span));
    }
    (groups.into_iter()).try_for_each(|((owner, kind), slices)| tracks.slices(owner, kind, slices))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Frame,
    Section,
    State,
}

/// Its texts are made only as it is written, since there may be millions.
#[derive(Clone, Copy)]
enum Slice<'a> {
    Frame(&'a Judged<'a>),
    Section(&'a Section),
    State(&'a Span),
}

impl Slice<'_> {
    fn time(self) -> (Time, Time) {
        match self {
            Self::Frame(it) => (it.frame.start, it.frame.end),
            Self::Section(it) => (it.start, it.end),
            Self::State(it) => (it.start, it.end),
        }
    }

    fn describe(self, profile: &Profile) -> (String, Vec<proto::Annotation>) {
        match self {
            Self::Frame(it) => (it.name().to_owned(), about_frame(profile, it)),
            Self::Section(it) => {
                let unfinished = it.is_unfinished.then(|| number("unfinished", 1));
                (plain(&it.name), Vec::from_iter(unfinished))
            }
            Self::State(it) => (it.state.name().to_owned(), about_state(profile, it)),
        }
    }
}

fn about_frame(profile: &Profile, judged: &Judged) -> Vec<proto::Annotation> {
    let frame = judged.frame;
    let mut annotations = vec![
        number("number", frame.number.into()),
        number("duration_ns", frame.duration()),
        number("budget_ns", frame.budget),
    ];
    annotations.extend(judged.cause(profile).map(|it| text("cause", &it)));
    let culprit = judged.culprit().map(|it| profile.functions[it].name());
    annotations.extend(culprit.map(|name| text("culprit", name)));
    annotations.extend(judged.verdict().map(|kind| text("verdict", kind.name())));
    annotations.extend(frame.is_unfinished.then(|| number("unfinished", 1)));
    annotations
}

fn about_state(profile: &Profile, span: &Span) -> Vec<proto::Annotation> {
    let mut annotations = vec![number("cpu", span.cpu.into())];
    if let Some(Waker::Thread(tid)) = span.waker {
        annotations.push(number("waker_tid", tid.0.into()));
    }
    if let Some(stack) = span.stack {
        let mut functions = profile.walk(stack).map(|it| profile.function_at(it));
        let is_own = |it: &&Function| profile.libraries[it.library].origin == Origin::App;
        annotations.extend(functions.find(is_own).map(|it| text("in", it.name())));
    }
    annotations
}

fn number(name: &str, value: u64) -> proto::Annotation {
    proto::Annotation {
        name: name.to_owned(),
        number: Some(value),
        text: None,
    }
}

fn text(name: &str, value: &str) -> proto::Annotation {
    proto::Annotation {
        name: name.to_owned(),
        number: None,
        text: Some(plain(value)),
    }
}

/// A track, and the ends of its open slices from the outermost in.
struct Lane {
    track: u64,
    open: Vec<Time>,
}

struct Tracks<'a, 'p> {
    profile: &'a Profile,
    roster: &'a Roster<'a>,
    packets: &'a mut Packets<'p>,
    last_uuid: u64,
    processes: FxHashMap<Pid, u64>,
    threads: FxHashMap<Id<Thread>, u64>,
}

impl Tracks<'_, '_> {
    fn remarks(&mut self, selected: &Selected) -> io::Result<()> {
        let track = self.named(None, "frameperf")?;
        let first = selected.samples().next();
        let time = first.map_or(selected.profile.sampled_span().start, |it| it.time);
        for remark in remarks(selected) {
            let event = proto::TrackEvent {
                category: Some("quality".to_owned()),
                name: Some(remark),
                ..event(proto::INSTANT, track)
            };
            self.put(time, event)?;
        }
        Ok(())
    }

    fn process(&mut self, thread: Id<Thread>) -> io::Result<u64> {
        let pid = self.roster.get(thread).pid;
        if let Some(&track) = self.processes.get(&pid) {
            return Ok(track);
        }
        let main = self.roster.with_tid(pid.main_thread()).unwrap_or(thread);
        let track = self.declare(proto::Track {
            process: Some(proto::Process {
                pid: pid.0 as i32,
                name: plain(&self.roster.get(main).process_name),
            }),
            ..proto::Track::default()
        })?;
        self.processes.insert(pid, track);
        Ok(track)
    }

    fn thread(&mut self, id: Id<Thread>) -> io::Result<u64> {
        if let Some(&track) = self.threads.get(&id) {
            return Ok(track);
        }
        let (parent, thread) = (self.process(id)?, self.roster.get(id));
        let track = self.declare(proto::Track {
            parent_uuid: Some(parent),
            thread: Some(proto::Thread {
                pid: thread.pid.0 as i32,
                tid: thread.tid.0.into(),
                name: plain(&thread.name),
            }),
            ..proto::Track::default()
        })?;
        self.threads.insert(id, track);
        Ok(track)
    }

    fn slices(&mut self, owner: u64, kind: Kind, mut slices: Vec<Slice>) -> io::Result<()> {
        let (category, track_name) = match kind {
            Kind::Frame => ("frame", "Frames"),
            Kind::Section => ("section", "Sections"),
            Kind::State => ("thread_state", "Thread state"),
        };
        let nests = kind == Kind::Section;
        slices.sort_by_key(|slice| (slice.time().0, Reverse(slice.time().1)));
        let mut lanes: Vec<Lane> = Vec::new();
        for slice in slices {
            let (start, end) = slice.time();
            let end = end.max(start);
            let mut index = 0;
            while let Some(lane) = lanes.get_mut(index) {
                self.close(lane, start)?;
                if lane.open.last().is_none_or(|&outer| nests && end <= outer) {
                    break;
                }
                index += 1;
            }
            if index == lanes.len() {
                let track = if nests && lanes.is_empty() {
                    owner
                } else {
                    self.named(Some(owner), track_name)?
                };
                let open = Vec::new();
                lanes.push(Lane { track, open });
            }
            lanes[index].open.push(end);
            let (name, annotations) = slice.describe(self.profile);
            let begin = proto::TrackEvent {
                category: Some(category.to_owned()),
                name: Some(name),
                annotations,
                ..event(proto::SLICE_BEGIN, lanes[index].track)
            };
            self.put(start, begin)?;
        }
        (lanes.iter_mut()).try_for_each(|lane| self.close(lane, Time::MAX))
    }

    /// Ends the slices that are over at `time`.
    fn close(&mut self, lane: &mut Lane, time: Time) -> io::Result<()> {
        while let Some(end) = lane.open.pop_if(|end| *end <= time) {
            self.put(end, event(proto::SLICE_END, lane.track))?;
        }
        Ok(())
    }

    fn named(&mut self, parent_uuid: Option<u64>, name: &str) -> io::Result<u64> {
        self.declare(proto::Track {
            parent_uuid,
            name: Some(name.to_owned()),
            ..proto::Track::default()
        })
    }

    fn declare(&mut self, track: proto::Track) -> io::Result<u64> {
        self.last_uuid += 1;
        let uuid = self.last_uuid;
        let track = Some(proto::Track { uuid, ..track });
        self.packets.put(proto::Packet { track, ..packet() })?;
        Ok(uuid)
    }

    fn put(&mut self, time: Time, event: proto::TrackEvent) -> io::Result<()> {
        self.packets.put(proto::Packet {
            timestamp: Some(time.0),
            track_event: Some(event),
            ..packet()
        })
    }
}

fn packet() -> proto::Packet {
    proto::Packet {
        sequence: TRACK_SEQUENCE,
        ..proto::Packet::default()
    }
}

fn event(kind: i32, track_uuid: u64) -> proto::TrackEvent {
    proto::TrackEvent {
        kind,
        track_uuid,
        ..proto::TrackEvent::default()
    }
}
