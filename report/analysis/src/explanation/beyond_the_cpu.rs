//! Tells the GPU's time from the display's, by what a trace saw of each.

use frameperf_profile::Frame;

use super::account::Account;
use super::gains::{Gain, Nature};
use crate::answer::{Activity, Cause, FindingKind, Lack};

/// `budget` is the time from one of the frames' turns to the next.
pub fn settle(mut gains: Vec<Gain>, account: &Account, frames: &[Frame], budget: f64) -> Vec<Gain> {
    let examined = || account.paths.iter().map(|it| it.0);
    let holds_for_most = |test: &dyn Fn(usize) -> bool| {
        2 * examined().filter(|&it| test(it)).count() > account.paths.len()
    };
    let alone = |activity, time| Gain {
        cause: Cause::of(activity),
        time,
        delayed: 0.0,
        nature: Nature::Plain,
        measure: None,
        threads: Vec::new(),
    };
    let episode = account.episode;
    if episode.kind <= FindingKind::Hitch && holds_for_most(&|it| frames[it].is_late_by_display) {
        return vec![alone(Activity::Compositor, episode.excess)];
    }

    // A game waits for a free buffer while the GPU is still at the frames before.
    let gpu_time = |frame: &Frame| frame.gpu.as_ref().map_or(0, |it| it.end - it.start) as f64;
    let recent = |index: usize| &frames[index.saturating_sub(2)..=index];
    if holds_for_most(&|it| recent(it).iter().any(|it| gpu_time(it) > budget)) {
        for gain in gains
            .iter_mut()
            .filter(|it| it.cause.activity == Activity::Display)
        {
            (gain.cause.activity, gain.nature) = (Activity::Gpu, Nature::Plain);
        }
    }

    // framestats end a frame at the GPU's fence. FrameTimeline does not say what ended it.
    let is_the_gpus = |frame: &Frame| {
        let after_work = frame.end
            - frame
                .work
                .iter()
                .map(|it| it.end)
                .max()
                .unwrap_or(frame.end);
        frame.jank_types.is_none()
            || 2.0 * gpu_time(frame) >= after_work as f64 && frame.gpu.is_some()
    };
    if account.after_work > 0.0 {
        let activity = match holds_for_most(&|it| is_the_gpus(&frames[it])) {
            true => Activity::Gpu,
            false => Activity::Unknown(Lack::States),
        };
        gains.push(alone(activity, account.after_work));
    }
    gains
}
