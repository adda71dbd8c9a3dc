//! Finds the sections of some time, and those that grew in a frame.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use frameperf_frames::{Section, section_stem};
use frameperf_profile::{Frame, Profile, Time};
use rustc_hash::FxHashMap;

use crate::activity::{Pool, Threads};
use crate::answer::Growth;
use crate::statistics::median;

/// So many sections share an entry of the index.
const BLOCK: usize = 256;

/// One frame's time in the sections of each name and pool.
type Totals<'a> = BTreeMap<(&'a str, Pool), u64>;

pub struct Sections<'a> {
    profile: &'a Profile,
    /// The last end in each block, so that a search passes over those that ended long before.
    block_ends: Vec<Time>,
    /// By the index of an ordinary frame. Late frames near each other have the same neighbours.
    usual: RefCell<FxHashMap<usize, Rc<Totals<'a>>>>,
}

impl<'a> Sections<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        let blocks = profile.timeline.sections.chunks(BLOCK);
        Self {
            profile,
            block_ends: Vec::from_iter(blocks.filter_map(|it| it.iter().map(|it| it.end).max())),
            usual: RefCell::default(),
        }
    }

    /// In order of their starts, so that an inner one follows the outer.
    pub fn during(&self, time: Range<Time>) -> impl Iterator<Item = &'a Section> {
        let sections = &self.profile.timeline.sections;
        let begun = &sections[..sections.partition_point(|it| it.start < time.end)];
        let blocks = begun.chunks(BLOCK).zip(&self.block_ends);
        let open = blocks.filter(move |it| *it.1 > time.start);
        open.flat_map(|it| it.0)
            .filter(move |it| it.end > time.start)
    }

    /// In the frame with this index, against its `neighbours`. The most growth comes first.
    pub fn grown(&self, threads: &Threads, index: usize, neighbours: &[usize]) -> Vec<Growth> {
        let frames = &self.profile.timeline.frames;
        let frame = &frames[index];
        let usual = Vec::from_iter(neighbours.iter().map(|&it| {
            let totals = || Rc::new(self.totals(threads, &frames[it]));
            self.usual
                .borrow_mut()
                .entry(it)
                .or_insert_with(totals)
                .clone()
        }));
        let growths = self
            .totals(threads, frame)
            .into_iter()
            .filter_map(|(key, time)| {
                let usual = usual.iter().map(|it| it.get(&key).copied().unwrap_or(0));
                let typical = median(usual.collect());
                (time.saturating_sub(typical) > frame.duration() / 50).then(|| {
                    let sections = self.inside(frame).filter(|it| key_of(threads, it) == key);
                    let sections = Vec::from_iter(sections.map(|it| (it.tid, it.start..it.end)));
                    Growth {
                        name: key.0.to_owned(),
                        thread: threads.title(key.1),
                        time,
                        typical,
                        sections,
                    }
                })
            });
        let mut growths = Vec::from_iter(growths);
        growths.sort_by_key(|it| Reverse(it.time - it.typical));
        growths
    }

    /// What outlasts the frame at both ends only gets longer with it, and is left out. So is what
    /// one of its own threads did for the frame before or after.
    fn inside(&self, frame: &Frame) -> impl Iterator<Item = &'a Section> {
        let owners = &self.profile.owners;
        let (pid, start, end) = (owners.pid(frame), frame.start, frame.end);
        let work = frame.work.iter();
        let work = Vec::from_iter(work.map(|it| (owners.tid(frame, it.thread), it.start, it.end)));
        self.during(start..end).filter(move |section| {
            let mut own = work
                .iter()
                .filter(|it| it.0 == Some(section.tid))
                .peekable();
            let is_for_frame =
                own.peek().is_none() || own.any(|it| section.start < it.2 && it.1 < section.end);
            pid.is_none_or(|pid| pid == section.pid)
                && (section.start >= start || section.end <= end)
                && is_for_frame
        })
    }

    fn totals(&self, threads: &Threads, frame: &Frame) -> Totals<'a> {
        let mut totals = Totals::new();
        // How far each thread's sections of a name have reached, since they may nest.
        let mut reached = FxHashMap::default();
        for section in self.inside(frame) {
            let (key, end) = (key_of(threads, section), section.end.min(frame.end));
            let reached = reached.entry((key.0, section.tid)).or_insert(frame.start);
            *totals.entry(key).or_default() += end - section.start.max(*reached);
            *reached = end.max(*reached);
        }
        totals
    }
}

fn key_of<'a>(threads: &Threads, section: &'a Section) -> (&'a str, Pool) {
    (section_stem(&section.name), threads.pool(section.tid))
}
