//! Gives sections to the gains of threads that have too few samples to name a function, or that run
//! Lua, whose functions no stack shows.

use frameperf_profile::{Library, Origin};

use super::account::Lane;
use super::gains::{Gain, Gains, Nature};
use crate::activity::{Activities, NestTimes, Role};
use crate::answer::{Activity, Lack};
use crate::blame::blame_sections;
use crate::named_waits::{is_display_wait, is_gpu_wait};

/// How the files of its interpreters begin.
const LUA: [&str; 3] = ["luajit", "lua5", "liblua"];

impl Gains<'_> {
    /// Splits a gain of time on a CPU that has no function, or of time that has no state.
    pub(super) fn by_section(&self, lane: &Lane, gain: Gain) -> Vec<Gain> {
        let (activities, account) = (self.activities, self.account);
        let lacks_samples = lane.threads.keys().all(|&it| activities.lacks_samples(it));
        let is_busy = gain.cause.activity == Activity::Busy;
        let is_script = is_busy && self.runs_lua(lane, &gain);
        let is_running = is_script || is_busy && gain.cause.site.is_none();
        let is_unseen = gain.cause.activity == Activity::Unknown(Lack::States);
        if gain.time <= 0.0 || !(lacks_samples || is_script) || !(is_running || is_unseen) {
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
                delayed: gain.delayed * time / gain.time,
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
                Some(name) => {
                    (part.cause.section, part.nature) = (Some(name), Nature::Plain);
                    (part.cause.function, part.cause.site, part.measure) = (None, None, None);
                }
            }
            part
        });
        named.collect()
    }

    /// Whether most of the gain's samples lie in Lua's interpreter, or in code that it compiled.
    fn runs_lua(&self, lane: &Lane, gain: &Gain) -> bool {
        let Activities { profile, code, .. } = self.activities;
        let is_lua = |library: &Library| LUA.iter().any(|it| library.file_name().starts_with(it));
        if !profile.libraries.iter().any(|it| is_lua(it.1)) {
            return false;
        }
        let samples =
            (lane.legs.iter()).flat_map(|(tid, time)| self.activities.samples(*tid, time.clone()));
        let votes = samples.filter_map(|sample| {
            let functions = &code.calls(sample.stack).functions;
            let innermost = functions.iter().rfind(|&&it| code.role(it) != Role::Tool)?;
            let function = &profile.functions[*innermost];
            let library = &profile.libraries[function.library];
            let is_script =
                is_lua(library) || library.origin == Origin::Jit && !function.is_resolved;
            let is_of_gain = gain
                .cause
                .site
                .is_none_or(|it| functions.contains(&it.function));
            is_of_gain.then_some(if is_script { 1 } else { -1 })
        });
        votes.sum::<i64>() > 0
    }
}
