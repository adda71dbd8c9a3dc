//! What a verdict says, before any names are put to it.

use crate::answer::{Kind, Part, Times};
use crate::explanation::Explained;

/// A frame that is like ordinary ones in every state is left with less late time than this.
const LEAST_EXCESS: u64 = 1000;

pub struct Gist {
    pub kind: Kind,
    pub time: u64,
    /// All the time in question, by the state that it is put down to.
    pub excess: Times,
}

impl Gist {
    /// Where no cause is known, the state with the most time.
    pub fn of_states(times: Times) -> Self {
        let (kind, time) = times.largest();
        Self {
            kind,
            time,
            excess: times,
        }
    }

    /// From a late frame's cause, its `own` states and those of a `usual` frame.
    pub fn of_cause(explained: &Explained, own: Times, usual: Times) -> Self {
        let beyond = own.beyond(usual);
        let excess = Some(by_state(explained, beyond)).filter(|it| it.total() >= LEAST_EXCESS);
        let excess = excess.unwrap_or(own);
        let kind = match explained.cause().part() {
            Part::Busy => Kind::Busy,
            Part::Blocked => Kind::Blocked,
            Part::Starved => Kind::Starved,
            Part::Gpu | Part::Display => Kind::NotCpu,
            Part::Unknown => excess.largest().0,
        };
        // A cause has the words of its whole finding, whose other frames may have spent it otherwise.
        let sampled = Some(excess.of(kind)).filter(|it| *it > 0);
        let sampled = sampled.unwrap_or(excess.total()).min(own.total());
        // States are timed, so they tell it best, unless another one hides it, as a spin hides a wait.
        let timed = Some(beyond.of(kind)).filter(|it| *it >= sampled / 2);
        Self {
            kind,
            time: timed.unwrap_or(sampled),
            excess,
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
        let (kind, time) = match frames {
            [only] => (only.kind, only.time),
            _ => (kinds.into_iter().max_by_key(|it| it.1)).unwrap_or((Kind::Unknown, 0)),
        };
        Self { kind, time, excess }
    }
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
