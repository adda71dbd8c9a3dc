//! Splits an episode's late time among its causes.

use frameperf_frames::{Target, ramp};
use frameperf_profile::{Frame, Function, Id, Tid};

use super::account::Account;
use super::gains::{Gain, Measure, Nature};
use crate::answer::{Activity, Cause, FindingKind, Lack, Part};

/// One cause's part in each frame of an episode.
#[derive(Debug, Clone)]
pub struct Share {
    pub cause: Cause,
    /// Fractions of the late time, in the order of [`Part::ALL`]. Those of all shares add up to 1.
    pub parts: [f64; Part::ALL.len()],
    pub measure: Option<Measure>,
    pub threads: Vec<Tid>,
}

impl Share {
    pub fn fraction(&self) -> f64 {
        self.parts.iter().sum()
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub kind: FindingKind,
    /// The largest first. There is at least one.
    pub shares: Vec<Share>,
    /// The time a frame that the shares were drawn from.
    pub examined: f64,
    /// False if the time was spent by choice, as by an idle app or a cap on the frame rate.
    pub is_fault: bool,
    /// Whether the frame only sat out its turn, as the one after a late frame may.
    pub is_echo: bool,
}

/// Causes that are the same in this stand in one row.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Row {
    code: Option<Named>,
    activity: Activity,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Named {
    Function(Id<Function>),
    Section(String),
}

impl Row {
    pub fn of(cause: &Cause) -> Self {
        let section = || cause.section.clone().map(Named::Section);
        Self {
            code: cause.function.map(Named::Function).or_else(section),
            activity: match &cause.activity {
                Activity::Starved { .. } => Activity::Starved { rival: None },
                other => other.clone(),
            },
        }
    }

    /// Code that both runs and waits in one frame, as in reading a file, is one cause of it.
    fn shares_with(&self, other: &Self) -> bool {
        self.code == other.code && (self.code.is_some() || self.activity == other.activity)
    }
}

/// `frame` is any of the account's.
pub fn split(account: &Account, mut gains: Vec<Gain>, frame: &Frame, budget: f64) -> Outcome {
    let (episode, frames) = (account.episode, account.frames().max(1.0));
    let is_pacing = |it: &Gain| it.nature == Nature::Pacing;
    let forgiven = forgive_pacing(account, &mut gains, budget);
    gains.sort_by(|a, b| (b.time + b.delayed).total_cmp(&(a.time + a.delayed)));
    let first = gains.first();
    let is_idle = first.is_some_and(|it| match it.nature {
        Nature::Idle => true,
        // Between two frames an app may wait for whatever it likes.
        Nature::Open | Nature::Pacing if episode.is_gap => true,
        _ => episode.is_gap && it.cause.function.is_none(),
    });
    let sleeps = gains
        .iter()
        .filter(|it| is_pacing(it) && matches!(it.cause.part(), Part::Blocked | Part::Unknown));
    let sleep = sleeps.map(|it| it.time).sum::<f64>() / frames;
    let is_capped = account.is_whole()
        && !matches!(frame.target, Some(Target::Stated(_)))
        && sleep < episode.excess
        && episode.excess - sleep <= budget;
    // A game that sleeps longer in its limiter has chosen a lower rate.
    let is_throttled = episode.kind == FindingKind::Slowdown
        && first.is_some_and(|it| {
            is_pacing(it) && it.cause.activity == Activity::Overslept && it.cause.awaited.is_none()
        });
    let is_echo = episode.kind == FindingKind::Hitch
        && episode.excess < 0.9 * budget
        && first.is_some_and(is_pacing);

    let mut shares = by_row(gains);
    // The gains rest on means and the excess on a median, so the two differ a little.
    let explained: f64 = shares.iter().map(Share::fraction).sum();
    let missing = episode.excess * frames - forgiven - 2.0 * explained;
    if missing > 0.0 || shares.is_empty() {
        shares.push(unexplained(missing.max(1.0)));
        shares.sort_by(|a, b| b.fraction().total_cmp(&a.fraction()));
    }
    let total: f64 = shares.iter().map(Share::fraction).sum();
    if !account.is_whole() {
        fold_small(&mut shares, total, budget * frames);
    }
    shares
        .iter_mut()
        .flat_map(|it| &mut it.parts)
        .for_each(|it| *it /= total);
    Outcome {
        kind: episode.kind,
        shares,
        examined: total / frames,
        is_fault: !is_idle && !is_capped && !is_throttled,
        is_echo,
    }
}

/// A frame whose other time overruns its budget must wait for the next turn. That follows from
/// being late, so it goes to the other causes. Returns how much time that is.
fn forgive_pacing(account: &Account, gains: &mut Vec<Gain>, budget: f64) -> f64 {
    let frames = account.frames();
    let pacing: f64 = gains
        .iter()
        .filter(|it| it.nature == Nature::Pacing)
        .map(|it| it.time)
        .sum();
    let own = account.lanes.iter().filter(|it| it.link.is_none());
    let active = |ledger: &crate::activity::Ledger| {
        ledger.running + ledger.unsampled + ledger.runnable_time()
    };
    // Whatever is not a gain was in ordinary frames too, and of that only the work is sure to be no wait.
    let usual: f64 = own
        .map(|it| (it.usual.running * frames).min(active(&it.ledger)))
        .sum();
    let others = gains
        .iter()
        .filter(|it| it.nature != Nature::Pacing)
        .map(|it| it.time + it.delayed);
    let others = others.sum::<f64>() + if account.is_whole() { 0.0 } else { usual };
    let forgiven = ramp(others / frames, 0.7 * budget, 0.9 * budget) * pacing.min(budget * frames);
    for gain in gains.iter_mut().filter(|it| it.nature == Nature::Pacing) {
        gain.time *= 1.0 - forgiven / pacing;
    }
    gains.retain(|it| it.time > 0.0);
    forgiven
}

/// In nanoseconds, the largest first. `gains` are in that order too.
fn by_row(gains: Vec<Gain>) -> Vec<Share> {
    let mut shares: Vec<Share> = Vec::new();
    for gain in gains {
        let row = Row::of(&gain.cause);
        let at = shares
            .iter()
            .position(|it| Row::of(&it.cause).shares_with(&row))
            .unwrap_or(shares.len());
        if at == shares.len() {
            shares.push(Share {
                cause: gain.cause.clone(),
                parts: Default::default(),
                measure: gain.measure,
                threads: gain.threads,
            });
        } else if let (Some(sum), Some(more)) = (&mut shares[at].measure, gain.measure) {
            (sum.spent, sum.usual) = (sum.spent + more.spent, sum.usual + more.usual);
            sum.error += more.error;
        }
        shares[at].parts[gain.cause.part() as usize] += gain.time;
        shares[at].parts[Part::Starved as usize] += gain.delayed;
    }
    shares.sort_by(|a, b| b.fraction().total_cmp(&a.fraction()));
    shares
}

fn unexplained(time: f64) -> Share {
    let mut parts = [0.0; Part::ALL.len()];
    parts[Part::Unknown as usize] = time;
    Share {
        cause: Cause::of(Activity::Unknown(Lack::States)),
        parts,
        measure: None,
        threads: Vec::new(),
    }
}

/// Frames always vary a little, so a small gain is no cause of its own. It goes to the largest,
/// where it still shows as its own part.
fn fold_small(shares: &mut Vec<Share>, total: f64, budget: f64) {
    let Some((largest, others)) = shares.split_first_mut() else {
        return;
    };
    for share in others {
        let time = share.fraction();
        let work = (time - share.parts[Part::Starved as usize]) / budget;
        let by_share = ramp(time / total, 0.15, 0.3);
        let kept = match (share.cause.function, largest.cause.function) {
            _ if share.cause.part() == Part::Unknown => ramp(time / total, 0.08, 0.16),
            (None, _) => by_share,
            // A starved frame names only work that would have made it late anyway.
            _ if largest.cause.part() == Part::Starved => by_share * ramp(work, 0.8, 1.4),
            // Work that was seen does not become unexplained for being the smaller part.
            _ if largest.cause.part() == Part::Unknown => by_share.max(ramp(work, 0.5, 1.0)),
            (_, None) => (by_share * ramp(work, 0.5, 1.0)).max(ramp(work, 1.2, 2.4)),
            _ => by_share.max(ramp(work, 1.2, 2.4)),
        };
        for (part, into) in share.parts.iter_mut().zip(&mut largest.parts) {
            *into += *part * (1.0 - kept);
            *part *= kept;
        }
    }
    shares.retain(|it| it.fraction() > 0.0);
}
