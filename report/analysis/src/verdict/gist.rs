//! What a verdict says, before any names are put to it.

use crate::answer::{Activity, Cause, FindingKind, Kind, Part, Remark, Times};
use crate::explanation::Explained;

/// A frame that is like ordinary ones in every state is left with less late time than this.
const LEAST_EXCESS: u64 = 1000;

pub struct Gist {
    pub kind: Kind,
    pub time: u64,
    /// All the time in question, by the state that it is put down to.
    pub excess: Times,
    pub remark: Option<Remark>,
}

impl Gist {
    /// Where no cause is known, the state with the most time.
    pub fn of_states(times: Times) -> Self {
        let (kind, time) = times.largest();
        Self {
            kind,
            time,
            excess: times,
            remark: None,
        }
    }

    /// From a late frame's cause, its `own` states and those of a `usual` frame.
    pub fn of_cause(explained: &Explained, own: Times, usual: Times) -> Self {
        let (cause, beyond) = (&explained.grounds.cause, own.beyond(usual));
        let excess = Some(by_state(explained, beyond)).filter(|it| it.total() >= LEAST_EXCESS);
        let excess = excess.unwrap_or(own);
        let kind = match cause.part() {
            Part::Busy => Kind::Busy,
            Part::Blocked => Kind::Blocked,
            Part::Starved => Kind::Starved,
            Part::Gpu | Part::Display => Kind::NotCpu,
            Part::Unknown => excess.largest().0,
        };
        let sampled = Some(excess.of(kind)).filter(|it| *it > 0);
        let (sampled, room) = (sampled.unwrap_or(excess.total()), room(cause, kind, own));
        // A slow stretch has one cause, from the mean of its frames.
        let is_of_stretch = explained.outcomes[0].0.kind > FindingKind::Hitch;
        if is_of_stretch && room < sampled.min(beyond.total()) / 2 {
            return Self {
                remark: Some(Remark::UnlikeItsStretch),
                ..Self::of_states(beyond)
            };
        }
        // States are timed, so they tell it best, unless another one hides it, as a spin hides a wait.
        let timed = Some(beyond.of(kind)).filter(|it| *it >= sampled.min(beyond.total()) / 2);
        let is_passed_over = is_of_stretch && explained.path.is_empty() && cause.awaited.is_some();
        Self {
            kind,
            time: timed.filter(|it| *it > 0).unwrap_or(sampled.min(room)),
            excess,
            remark: match explained.grounds.is_echo {
                true => Some(Remark::SatOutATurn),
                false => is_passed_over.then_some(Remark::NotFollowed),
            },
        }
    }

    /// Of several frames: the verdict that has the most time among them.
    pub fn of_all(frames: &[Self]) -> Self {
        let mut excess = Times::default();
        frames.iter().for_each(|it| excess += it.excess);
        let time_of = |kind| {
            let alike = frames.iter().filter(|it| it.kind == kind);
            alike.fold(0, |sum: u64, it| sum.saturating_add(it.time))
        };
        let kinds = excess.parts().map(|it| (it.0, time_of(it.0)));
        let (kind, time, remark) = match frames {
            [only] => (only.kind, only.time, only.remark),
            _ => (kinds.into_iter().max_by_key(|it| it.1))
                .map_or((Kind::Unknown, 0, None), |it| (it.0, it.1, None)),
        };
        Self {
            kind,
            time,
            excess,
            remark,
        }
    }
}

/// The most time that a frame with these states can have lost to a cause of this kind.
fn room(cause: &Cause, kind: Kind, own: Times) -> u64 {
    let may_spin = cause.activity == Activity::Overslept
        || cause.awaited.as_ref().is_some_and(|it| it.is_spin);
    let in_states = match kind {
        Kind::Busy => own.running,
        Kind::Blocked if !may_spin => own.blocked + own.display,
        // A thread may seem asleep while it, or the one that it awaits, lacks a CPU.
        Kind::Starved if !may_spin => own.runnable + own.blocked,
        _ => return own.total(),
    };
    in_states + own.unknown
}

/// A frame's late time. `beyond` is what its states have more than a usual frame's.
fn by_state(explained: &Explained, beyond: Times) -> Times {
    let part = |it: Part| explained.grounds.parts[it as usize].round() as u64;
    let mut excess = Times {
        running: part(Part::Busy),
        runnable: part(Part::Starved),
        blocked: part(Part::Blocked),
        display: part(Part::Gpu).saturating_add(part(Part::Display)),
        unknown: part(Part::Unknown),
    };
    // Time that no cause explains may still have a state, as in the kernel without its samples.
    let spare = beyond.beyond(excess);
    for (state, spare) in [
        (&mut excess.running, spare.running),
        (&mut excess.runnable, spare.runnable),
        (&mut excess.blocked, spare.blocked),
        (&mut excess.display, spare.display),
    ] {
        let moved = excess.unknown.min(spare);
        (*state, excess.unknown) = (*state + moved, excess.unknown - moved);
    }
    excess
}
