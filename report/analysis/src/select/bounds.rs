//! The threads, CPUs, time and sections that a selection keeps, worked out for one profile.

use std::ops::{Range, RangeInclusive};

use frameperf_profile::{Profile, Sample, Time};

use super::criteria::allows;
use super::sections::Sections;
use super::selection::Selection;
use crate::error::Error;

pub(crate) struct Bounds {
    threads: Vec<bool>,
    cpus: Vec<RangeInclusive<u16>>,
    /// On the samples' clock.
    time: Range<Time>,
    origin: Time,
    sections: Option<Sections>,
    excluded: Option<Sections>,
    /// What the excluded sections leave of `time`.
    kept: Vec<Range<Time>>,
}

impl Bounds {
    /// `--time` counts from `origin`.
    pub fn new(profile: &Profile, selection: &Selection, origin: Time) -> Result<Self, Error> {
        if profile.lacks_cpus && !selection.cpus.is_empty() {
            return Err(Error::NoCpus("--cpu"));
        }
        if profile.lacks_times && selection.time.is_some() {
            return Err(Error::NoTimes);
        }
        let at = |elapsed| origin + elapsed;
        let time = (selection.time).map_or(Time::ALL, |it| at(it.start)..at(it.end));
        let excluded = Sections::named(profile, &selection.excluded_sections)?;
        let outside = excluded.as_ref().map_or(vec![Time::ALL], Sections::outside);
        Ok(Self {
            threads: profile.threads.map(|thread| selection.keeps_thread(thread)),
            cpus: selection.cpus.clone(),
            kept: cut(&outside, time.clone()).collect(),
            time,
            origin,
            sections: Sections::named(profile, &selection.sections)?,
            excluded,
        })
    }

    pub fn time(&self) -> Range<Time> {
        self.time.clone()
    }

    pub fn kept_times(&self) -> &[Range<Time>] {
        &self.kept
    }

    pub fn hold_frame(&self, frame: Range<Time>) -> bool {
        // The first frame begins a little before its first sample, from which `--time` counts.
        self.time.start <= frame.start.max(self.origin).min(frame.end)
            && frame.end <= self.time.end
            && self.sections_hold(frame)
    }

    /// Whether a span overlaps a chosen section of any thread, and no excluded one.
    pub fn sections_hold(&self, span: Range<Time>) -> bool {
        (self.sections.as_ref()).is_none_or(|it| overlaps(&it.of_any_thread, span.clone()))
            && !self.exclude(span)
    }

    #[inline]
    fn exclude(&self, span: Range<Time>) -> bool {
        (self.excluded.as_ref()).is_some_and(|it| overlaps(&it.of_any_thread, span))
    }

    #[inline]
    pub fn hold(&self, profile: &Profile, sample: Sample) -> bool {
        self.time.start <= sample.time
            && (sample.time < self.time.end || self.time.end == Time::MAX)
            && self.hold_at_any_time(profile, sample)
    }

    #[inline]
    pub fn hold_at_any_time(&self, profile: &Profile, sample: Sample) -> bool {
        let is_in = |spans: &[Range<Time>]| overlaps(spans, instant(sample.time));
        self.hold_place_of(sample)
            && self.sections_of(profile, sample).is_none_or(is_in)
            && !self.exclude(instant(sample.time))
    }

    /// What is kept of a wait that begins with this sample, in order.
    pub fn parts(&self, profile: &Profile, sample: Sample, wait: Range<Time>) -> Vec<Range<Time>> {
        let in_time = cut(&self.kept, wait).filter(|_| self.hold_place_of(sample));
        match self.sections_of(profile, sample) {
            Some(sections) => in_time.flat_map(|part| cut(sections, part)).collect(),
            None => in_time.collect(),
        }
    }

    #[inline]
    fn hold_place_of(&self, sample: Sample) -> bool {
        self.threads[sample.thread.index()] && allows(&self.cpus, |it| it.contains(&sample.cpu))
    }

    #[inline]
    fn sections_of(&self, profile: &Profile, sample: Sample) -> Option<&[Range<Time>]> {
        Some(
            self.sections
                .as_ref()?
                .of(profile.threads[sample.thread].tid),
        )
    }
}

fn overlaps(windows: &[Range<Time>], range: Range<Time>) -> bool {
    cut(windows, range).next().is_some()
}

fn instant(time: Time) -> Range<Time> {
    time..time + 1
}

/// The parts of `range` that lie in `windows`, which are in order and apart.
pub fn cut(windows: &[Range<Time>], range: Range<Time>) -> impl Iterator<Item = Range<Time>> + '_ {
    let Range { start, end } = range;
    let rest = &windows[windows.partition_point(|window| window.end <= start)..];
    let inside = rest.iter().take_while(move |window| window.start < end);
    inside.map(move |window| window.start.max(start)..window.end.min(end))
}
