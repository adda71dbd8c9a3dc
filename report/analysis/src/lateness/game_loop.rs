//! Judges the frames of one loop. A place is a frame's position among them.

use std::ops::Range;
use std::sync::Arc;

use frameperf_frames::{Source, Target, ramp};
use frameperf_profile::{Frame, Profile, Time};

use super::episodes::{Episode, Lateness, Standing};
use super::pace::{Pace, carry_to_edges, fastest, median, paces};
use super::references::References;
use crate::answer::FindingKind;

/// Without a known budget, a viewer forgives any frame that would do at 60 Hz.
pub const SIXTY_HZ: f64 = 1e9 / 60.0;
const FREEZE: f64 = Frame::PAUSE as f64;
/// Start-up is over when so many frames in a row are ordinary.
const SETTLED: usize = 3;
const LONGEST_START_UP: usize = 15;
/// A slow stretch is explained in parts of so many frames, since its cause may change.
const PART: usize = 120;
/// Slow frames with fewer quick ones between them are one stretch.
const SHORTEST_STRETCH: usize = 16;

pub struct GameLoop<'a> {
    profile: &'a Profile,
    indices: &'a [usize],
    sampled: &'a Range<Time>,
    lengths: Vec<f64>,
    paces: Vec<Pace>,
    fastest: f64,
}

impl<'a> GameLoop<'a> {
    pub fn new(profile: &'a Profile, indices: &'a [usize], sampled: &'a Range<Time>) -> Self {
        let frames = indices.iter().map(|&it| &profile.timeline.frames[it]);
        let lengths = Vec::from_iter(frames.map(|it| it.duration() as f64));
        let mut paces = paces(&lengths);
        let fastest = fastest(&paces);
        carry_to_edges(&mut paces, &lengths, fastest);
        Self {
            profile,
            indices,
            sampled,
            paces,
            fastest,
            lengths,
        }
    }

    pub fn judge(&self, lateness: &mut Lateness) {
        let places = 0..self.indices.len();
        let fastest = self.fastest;
        let hitch = Vec::from_iter(places.clone().map(|it| self.hitch_weight(it)));
        let slow = Vec::from_iter(places.clone().map(|it| self.slow_weight(it, fastest)));
        let is_calm = |&it: &usize| hitch[it] == 0.0 && !self.frame(it).is_unfinished;
        let (in_slowdown, ordinary): (Vec<usize>, Vec<usize>) =
            (places.clone().filter(is_calm)).partition(|&it| slow[it] > 0.0);
        let mut references = [&ordinary, &in_slowdown].map(|it| {
            References::new(
                self.profile,
                self.sampled,
                it.iter().map(|&it| (it, self.indices[it])),
            )
        });
        for place in places.clone().filter(|it| !self.frame(*it).is_unfinished) {
            lateness.standings[self.indices[place]] = Standing::Late;
        }
        for &place in &ordinary {
            lateness.standings[self.indices[place]] = Standing::Ordinary;
        }

        // What each frame would have taken without its hitch, and then without its slowdown.
        let calmed = |it: usize| match is_calm(&it) {
            true => self.lengths[it],
            false => self.paces[it].typical.min(self.lengths[it]),
        };
        let mut typical = Vec::from_iter(self.paces.iter().map(|it| it.typical));
        let mut is_explained = vec![false; places.len()];
        let settled = self.first_settled(&hitch);
        let slowed = Vec::from_iter(places.clone().filter(|&it| slow[it] > 0.0));
        for part in parts(&slowed) {
            let reference = references[0].near(part[0]);
            let frames = reference
                .iter()
                .map(|&it| &self.profile.timeline.frames[it]);
            let before = match median(&mut Vec::from_iter(frames.map(|it| it.duration() as f64))) {
                0.0 => fastest,
                before => before,
            };
            let late = |it: usize| slow[it] * (calmed(it) - before).max(0.0);
            let episode = self.stretch(FindingKind::Slowdown, part, late, reference);
            let excess = part.iter().map(|&it| calmed(it) - before).sum::<f64>();
            let excess = excess.max(0.0) / part.len() as f64;
            lateness.episodes.push(Episode { excess, ..episode });
            for &place in part {
                typical[place] -= slow[place] * (typical[place] - before).max(0.0);
                is_explained[place] = true;
            }
        }

        // A quick frame among slow ones is not slow.
        for place in ordinary
            .iter()
            .copied()
            .filter(|&it| self.paces[it].typical > 1.15 * fastest)
        {
            typical[place] = typical[place].min(self.lengths[place]);
        }
        let missed = |it: usize| self.beyond_target(it, typical[it]);
        let too_slow = Vec::from_iter(places.clone().filter(|&it| missed(it) > 0.0));
        // A few frames at the edge of a slowdown are no typical ones.
        for part in parts(&too_slow).filter(|it| it.len() >= SHORTEST_STRETCH.min(places.len() / 2))
        {
            let reference = references[0].near(part[part.len() / 2]);
            let episode = self.stretch(FindingKind::TooSlow, part, missed, reference);
            lateness.episodes.push(episode);
            part.iter().for_each(|&it| is_explained[it] = true);
        }
        if self.frame(0).target.is_none() && fastest > 1.1 * SIXTY_HZ && !ordinary.is_empty() {
            let middle = ordinary[ordinary.len() / 2];
            let part = &ordinary[ordinary.len().saturating_sub(PART) / 2..];
            let part = &part[..part.len().min(PART)];
            let reference = references[0].near(middle);
            let episode = self.stretch(FindingKind::TooSlow, part, |_| 0.0, reference);
            lateness.without_budget.get_or_insert(episode);
        }

        for place in places {
            let frame = self.frame(place);
            let is_explained = is_explained[place] && !frame.is_late_by_display;
            if hitch[place] == 0.0 && (is_explained || !frame.is_janky) {
                continue;
            }
            let excess = (self.lengths[place] - self.paces[place].typical).max(0.0);
            // However short it was, it reached the screen at least one refresh late.
            let (excess, late) = match frame.is_late_by_display {
                true => (
                    excess.max(frame.budget as f64),
                    excess.max(frame.budget as f64),
                ),
                false => (excess, hitch[place] * excess),
            };
            if place < settled && late > 0.0 {
                lateness.start_up.push((self.indices[place], late));
            }
            lateness.standings[self.indices[place]] = match place < settled {
                true => Standing::Neither,
                false => Standing::Late,
            };
            lateness.episodes.push(Episode {
                kind: kind_of(self.lengths[place]),
                frames: vec![(
                    self.indices[place],
                    if place < settled { 0.0 } else { late },
                )],
                excess,
                reference: references[usize::from(slow[place] > 0.0)].near(place),
                is_gap: false,
            });
        }
        self.judge_gaps(lateness, settled, &mut references[0]);
    }

    fn frame(&self, place: usize) -> &Frame {
        &self.profile.timeline.frames[self.indices[place]]
    }

    fn forgivable(&self, place: usize) -> f64 {
        match self.frame(place).target {
            Some(Target::Stated(budget) | Target::Display(budget)) => budget as f64,
            None => SIXTY_HZ,
        }
    }

    /// How much of the frame's time beyond its neighbours' counts, from 0 to 1.
    fn hitch_weight(&self, place: usize) -> f64 {
        let (frame, length) = (self.frame(place), self.lengths[place]);
        let (Pace { typical, spread }, forgivable) = (self.paces[place], self.forgivable(place));
        // The recording's end cuts some frame short, and a program's exit draws its last one out.
        if frame.is_unfinished && !(frame.is_janky && length >= FREEZE) {
            return 0.0;
        }
        // A queue of buffers absorbed it: SurfaceFlinger says that no refresh went without a frame.
        if frame.jank_types.is_some() && !frame.is_janky && length < 2.0 * forgivable {
            return 0.0;
        }
        // Frames that have time to spare are late as soon as they clearly miss their budget.
        let spare = ramp(forgivable - typical, 0.0, forgivable / 10.0);
        let least = typical * (1.0 / 3.0 - spare / 5.0);
        let limit = (typical + (4.0 * spread).clamp(least, typical.max(least))).max(forgivable);
        ramp(length, limit, 1.1 * limit)
    }

    fn slow_weight(&self, place: usize, fastest: f64) -> f64 {
        let (typical, forgivable) = (self.paces[place].typical, self.forgivable(place));
        let weight = ramp(typical, 1.15 * fastest, 1.3 * fastest)
            .min(ramp(typical, 1.05 * forgivable, 1.1 * forgivable))
            .min(ramp(self.lengths[place], 1.05 * fastest, 1.15 * fastest));

        if self.frame(place).is_unfinished {
            0.0
        } else {
            weight
        }
    }

    /// A limiter that misses its rate by a few percent makes no slow game.
    fn beyond_target(&self, place: usize, typical: f64) -> f64 {
        let (frame, budget) = (self.frame(place), self.forgivable(place));
        if frame.target.is_none() || frame.is_unfinished {
            return 0.0;
        }
        ramp(typical, 1.05 * budget, 1.1 * budget) * (typical - budget)
    }

    /// The place at which a program that began in the recording has started up.
    fn first_settled(&self, hitch: &[f64]) -> usize {
        let first = self.frame(0);
        let pid = self.profile.owners.pid(first);
        let mut launches = self.profile.launches.iter();
        if !launches.any(|it| Some(it.0) == pid && it.1 <= first.end) {
            return 0;
        }
        let mut calm = hitch.windows(SETTLED);
        // A game that never settles has a fault, and no long start-up.
        let settled = calm.position(|it| it.iter().all(|&it| it == 0.0));
        settled.filter(|&it| it <= LONGEST_START_UP).unwrap_or(0)
    }

    fn stretch(
        &self,
        kind: FindingKind,
        places: &[usize],
        late: impl Fn(usize) -> f64,
        reference: Arc<[usize]>,
    ) -> Episode {
        let mut lengths = Vec::from_iter(places.iter().map(|&it| self.lengths[it]));
        Episode {
            kind,
            frames: places
                .iter()
                .map(|&it| (self.indices[it], late(it)))
                .collect(),
            excess: median(&mut lengths),
            reference,
            is_gap: false,
        }
    }

    /// Work between one frame's end marker and the next begin marker holds the game up too.
    fn judge_gaps(&self, lateness: &mut Lateness, settled: usize, references: &mut References) {
        if !matches!(
            self.profile.timeline.source,
            Source::Markers | Source::FrameFunction
        ) {
            return;
        }
        let gaps = self
            .indices
            .iter()
            .map(|&it| lateness.gap_after(self.profile, it));
        let gaps = Vec::from_iter(gaps.map(|it| (it.end - it.start) as f64));
        let usual = median(&mut gaps.clone());
        for (place, &gap) in gaps.iter().enumerate().skip(settled) {
            let limit = 1.1 * (usual + self.paces[place].typical).max(self.forgivable(place));
            let late = ramp(gap, limit, 1.1 * limit) * (gap - usual);
            if late > 0.0 {
                lateness.episodes.push(Episode {
                    kind: kind_of(gap),
                    frames: vec![(self.indices[place], late)],
                    excess: gap - usual,
                    reference: references.near(place),
                    is_gap: true,
                });
            }
        }
    }
}

fn kind_of(length: f64) -> FindingKind {
    match length >= FREEZE {
        true => FindingKind::Freeze,
        false => FindingKind::Hitch,
    }
}

/// Places that lie close together, in parts of about equal size.
fn parts(places: &[usize]) -> impl Iterator<Item = &[usize]> {
    let stretches = places.chunk_by(|before, after| after - before < SHORTEST_STRETCH);
    stretches.flat_map(|it| it.chunks(it.len().div_ceil(it.len().div_ceil(PART))))
}
