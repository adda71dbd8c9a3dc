//! What a trace's samples count, and how much of it each stands for.

use frameperf_frames::perfetto::{Sample, SampledEvent, Samples};
use frameperf_perfdata::event_names;
use frameperf_profile::{Event, Id, Numbering, Profile};
use frameperf_symbols::printable;
use rustc_hash::FxHashMap;

const SECOND: u64 = 1_000_000_000;

pub struct SampledEvents {
    names: Numbering<String>,
    /// For each event of the trace at hand, its place in `names`.
    places: Vec<usize>,
    /// The last count of each event on each CPU.
    counts: FxHashMap<(usize, u32), u64>,
    /// Whether some samples stand for an unknown number of their event.
    has_unweighed: bool,
}

impl SampledEvents {
    /// `None` if there are more than a profile can hold.
    pub fn of(traces: &[Samples]) -> Option<Self> {
        let events = traces.iter().flat_map(|it| &it.events);
        let names = Numbering::from_iter(events.map(SampledEvent::name));
        (names.len() < usize::from(u16::MAX)).then(|| Self {
            names,
            places: Vec::new(),
            counts: FxHashMap::default(),
            has_unweighed: false,
        })
    }

    pub fn begin_trace(&mut self, trace: &Samples) {
        let names = trace.events.iter().map(SampledEvent::name);
        self.places = names.map(|it| self.names.insert_full(it).0).collect();
        self.counts.clear();
    }

    /// The counter also grows while processes run that were not sampled, so a stated rate goes
    /// before it.
    pub fn weigh(&mut self, event: &SampledEvent, sample: &Sample) -> (Id<Event>, u64) {
        let place = self.places[sample.event];
        let before = self.counts.insert((sample.event, sample.cpu), sample.count);
        let weight = match (event.period, event.frequency) {
            (Some(period @ 1..), _) => period,
            (_, Some(frequency @ 1..)) if is_clock(&self.names[place]) => SECOND / frequency,
            (_, Some(_)) => {
                self.has_unweighed = true;
                1
            }
            _ => sample.count.saturating_sub(before.unwrap_or(0)),
        };
        (Id::new(place), weight.max(1))
    }

    pub fn finish(self, profile: &mut Profile) {
        let clock = self.names.iter().position(|it| is_clock(it));
        let work = clock.or_else(|| self.names.iter().position(|it| !is_switch(it)));
        for (index, name) in self.names.iter().enumerate() {
            let (kind, config) = event_names::lookup(name).unwrap_or((event_names::TRACEPOINT, 0));
            profile.events.push(Event {
                name: printable(name.as_bytes()).into_owned(),
                kind,
                config,
                counts_time: is_clock(name),
                is_work: Some(index) == work,
                ..Event::default()
            });
        }
        if self.has_unweighed {
            let note = "the trace does not say how many events each sample stands for, so each \
                counts as one; give its timebase a period";
            profile.notes.push(note.to_owned());
        }
    }
}

fn is_clock(name: &str) -> bool {
    matches!(name, "cpu-clock" | "task-clock")
}

/// Whether the event's samples are taken as a thread leaves its CPU.
pub fn is_switch(name: &str) -> bool {
    matches!(
        name,
        "sched:sched_switch" | "sched_switch" | "context-switches"
    )
}
