//! The typical length of the frames around each one.

/// So many frames are looked at. A drop in pace that lasts for half of them is no longer a hitch.
const NEIGHBOURS: usize = 31;
/// Turns a median deviation into a standard one.
const DEVIATIONS: f64 = 1.48;

#[derive(Debug, Clone, Copy)]
pub struct Pace {
    pub typical: f64,
    /// How much the neighbours vary, without their outliers.
    pub spread: f64,
}

pub fn paces(lengths: &[f64]) -> Vec<Pace> {
    let width = NEIGHBOURS.min(lengths.len());
    let is_close = |a: f64, b: f64| a.max(b) < 1.9 * a.min(b);
    // A long frame between two short ones is a hitch, even where every second frame is one.
    let flattened = |at: usize| {
        let beside = [at.wrapping_sub(1), at + 1]
            .into_iter()
            .filter_map(|it| lengths.get(it));
        let higher = beside.copied().reduce(f64::max).unwrap_or(lengths[at]);
        if is_close(higher, lengths[at]) {
            lengths[at]
        } else {
            higher.min(lengths[at])
        }
    };
    let lengths = Vec::from_iter((0..lengths.len()).map(flattened));
    // A limiter that makes up for a long frame with a short one keeps the pace of the two together.
    let evened = |at: usize| match lengths.get(at + 1) {
        Some(&next) if is_close(next, lengths[at]) => next.midpoint(lengths[at]),
        _ => lengths[at],
    };
    let evened = Vec::from_iter((0..lengths.len()).map(evened));
    let mut near = Vec::with_capacity(width);
    let around = |at: usize| {
        let first = at.saturating_sub(width / 2).min(lengths.len() - width);
        near.clear();
        near.extend_from_slice(&evened[first..first + width]);
        let typical = median(&mut near);
        near.clear();
        near.extend(
            lengths[first..first + width]
                .iter()
                .map(|it| (it - typical).abs()),
        );
        Pace {
            typical,
            spread: DEVIATIONS * median(&mut near),
        }
    };
    (0..lengths.len()).map(around).collect()
}

/// The mean pace of the run's fastest frames: at least 20, 2% and 0.3 s of them. A briefer spurt,
/// such as a loop that catches up, so counts only in part.
pub fn fastest(paces: &[Pace]) -> f64 {
    let mut typical = Vec::from_iter(paces.iter().map(|it| it.typical));
    typical.sort_by(f64::total_cmp);
    let (mut count, mut time) = (0, 0.0);
    while count < typical.len().div_ceil(3) && (count < (typical.len() / 50).max(20) || time < 3e8)
    {
        (count, time) = (count + 1, time + typical[count]);
    }
    time / count.max(1) as f64
}

/// Near the end of a slow stretch half the neighbours are quick, so that the typical one is the
/// quickest of the slow. There the stretch's pace holds for as long as its frames are slow.
pub fn carry_to_edges(paces: &mut [Pace], lengths: &[f64], fastest: f64) {
    let own = paces.to_vec();
    let forwards = Vec::from_iter(0..paces.len());
    for order in [forwards.clone(), forwards.into_iter().rev().collect()] {
        let mut carried: Option<(Pace, usize)> = None;
        for at in order {
            let holds = |&(pace, from): &(Pace, usize)| {
                let is_slow = lengths[at] > fastest + (pace.typical - fastest) / 4.0;
                is_slow && pace.typical > own[at].typical && at.abs_diff(from) <= NEIGHBOURS / 2
            };
            let pace = carried.filter(holds).unwrap_or((own[at], at));
            carried = Some(pace).filter(|it| it.0.typical > 1.3 * fastest);
            if pace.0.typical > paces[at].typical {
                paces[at] = pace.0;
            }
        }
    }
}

/// The lower one of two, and 0 of none.
pub fn median(values: &mut [f64]) -> f64 {
    match values.len().checked_sub(1) {
        Some(last) => *values.select_nth_unstable_by(last / 2, f64::total_cmp).1,
        None => 0.0,
    }
}
