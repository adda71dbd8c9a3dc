//! Which sections a thread was in at each moment. They tell what it did where no samples do.

use std::cell::{OnceCell, RefCell};
use std::cmp::Reverse;
use std::ops::Range;
use std::rc::Rc;

use frameperf_frames::{Section, section_stem};
use frameperf_profile::{Numbering, Tid, Time};
use rustc_hash::FxHashMap;

/// Deeper sections count as the one around them. Begins that lost their ends can nest without bound.
const DEEPEST: usize = 32;

/// A section's name, with those of the sections around it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Nest(usize);

/// Nanoseconds in each nest, with those inside it.
pub type NestTimes = FxHashMap<Nest, f64>;

/// Times that are in order and apart, each with its innermost section.
type Segments = Rc<[(Range<Time>, Nest)]>;

/// Each thread's part is worked out when it is first asked for.
pub struct Nesting<'a> {
    sections: &'a [Section],
    by_thread: OnceCell<FxHashMap<Tid, Vec<u32>>>,
    segments: RefCell<FxHashMap<Tid, Segments>>,
    nests: RefCell<Numbering<(Option<Nest>, String)>>,
}

impl<'a> Nesting<'a> {
    pub fn new(sections: &'a [Section]) -> Self {
        Self {
            sections,
            by_thread: OnceCell::new(),
            segments: RefCell::default(),
            nests: RefCell::default(),
        }
    }

    /// Without any id that ends it.
    pub fn name(&self, nest: Nest) -> String {
        self.nests.borrow()[nest.0].1.clone()
    }

    pub fn parent(&self, nest: Nest) -> Option<Nest> {
        self.nests.borrow()[nest.0].0
    }

    pub fn at(&self, tid: Tid, time: Time) -> Option<Nest> {
        let segments = self.segments_of(tid);
        let (span, nest) = segments.get(segments.partition_point(|it| it.0.end <= time))?;
        span.contains(&time).then_some(*nest)
    }

    pub fn add(&self, times: &mut NestTimes, tid: Tid, time: Range<Time>) {
        let segments = self.segments_of(tid);
        let rest = &segments[segments.partition_point(|it| it.0.end <= time.start)..];
        for (span, nest) in rest.iter().take_while(|it| it.0.start < time.end) {
            let length = span.end.min(time.end) - span.start.max(time.start);
            for nest in std::iter::successors(Some(*nest), |&it| self.parent(it)) {
                *times.entry(nest).or_default() += length as f64;
            }
        }
    }

    fn segments_of(&self, tid: Tid) -> Segments {
        let mut known = self.segments.borrow_mut();
        known.entry(tid).or_insert_with(|| self.cut(tid)).clone()
    }

    fn cut(&self, tid: Tid) -> Segments {
        let by_thread = self.by_thread.get_or_init(|| {
            let mut threads: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for (index, section) in (0..).zip(self.sections) {
                threads.entry(section.tid).or_default().push(index);
            }
            threads
        });
        let indices = by_thread.get(&tid).into_iter().flatten();
        let mut sections = Vec::from_iter(indices.map(|&it| &self.sections[it as usize]));
        sections.sort_by_key(|it| (it.start, Reverse(it.end)));
        let mut open: Vec<(Time, Nest)> = Vec::new();
        let (mut segments, mut reached) = (Vec::new(), Time::ZERO);
        let mut advance = |open: &mut Vec<(Time, Nest)>, until: Time| {
            while let Some(&(end, nest)) = open.last() {
                if reached < end.min(until) {
                    segments.push((reached..end.min(until), nest));
                    reached = end.min(until);
                }
                if open.pop_if(|_| end <= until).is_none() {
                    break;
                }
            }
            reached = until;
        };
        for section in sections {
            advance(&mut open, section.start);
            if open.len() < DEEPEST {
                let key = (
                    open.last().map(|it| it.1),
                    section_stem(&section.name).to_owned(),
                );
                let nest = Nest(self.nests.borrow_mut().insert_full(key).0);
                open.push((section.end, nest));
            }
        }
        advance(&mut open, Time::MAX);
        segments.into()
    }
}
