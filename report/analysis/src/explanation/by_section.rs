//! Gives sections to the gains of threads that have too few samples to name a function.

use super::account::Lane;
use super::gains::{Gain, Gains, Nature};
use crate::activity::NestTimes;
use crate::answer::{Activity, Lack};
use crate::blame::blame_sections;
use crate::named_waits::{is_display_wait, is_gpu_wait};

impl Gains<'_> {
    /// Splits a gain of time on a CPU that has no function, or of time that has no state.
    pub(super) fn by_section(&self, lane: &Lane, gain: Gain) -> Vec<Gain> {
        let (activities, account) = (self.activities, self.account);
        let lacks_samples = lane.threads.keys().all(|&it| activities.lacks_samples(it));
        let is_running = gain.cause.activity == Activity::Busy && gain.cause.site.is_none();
        let is_unseen = gain.cause.activity == Activity::Unknown(Lack::States);
        if gain.time <= 0.0 || !lacks_samples || !(is_running || is_unseen) {
            return vec![gain];
        }
        let mut times = NestTimes::default();
        for (tid, time) in &lane.legs {
            activities.enter_sections(&mut times, *tid, time.clone(), is_running);
        }
        let usual = (self.usuals).sections(
            &account.episode.reference,
            lane.pool,
            lane.scope,
            is_running,
        );
        for (nest, time) in &mut times {
            *time = account.gain(*time, usual.get(nest).copied().unwrap_or(0.0));
        }
        let claims = blame_sections(&activities.nesting, &times, gain.time).into_iter();
        let named = claims.map(|(section, time)| {
            let mut part = Gain {
                time,
                ..gain.clone()
            };
            match section {
                None => {}
                Some(name) if !is_running && is_gpu_wait(&name) => {
                    (part.cause.activity, part.nature) = (Activity::Gpu, Nature::Plain);
                }
                Some(name) if !is_running && is_display_wait(&name) => {
                    part.cause.activity = Activity::Display;
                }
                Some(name) => (part.cause.section, part.nature) = (Some(name), Nature::Plain),
            }
            part
        });
        named.collect()
    }
}
