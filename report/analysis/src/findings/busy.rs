//! Looks for culprits in what the frames' own threads ran.

use frameperf_profile::StackForm;

use crate::attribution::nanoseconds;
use crate::blame::{Blame, Hit, Standard};
use crate::select::Selected;

/// `janky` and `smooth` are indices of frames, in order.
pub fn blame<'a>(selected: &Selected<'a>, janky: &[usize], smooth: &[usize]) -> Blame<'a> {
    let (profile, attribution) = (selected.profile, selected.attribution());
    let mut hits = Vec::new();
    if !janky.is_empty() {
        let frames = attribution.frames_of(&profile.samples);
        let times = nanoseconds(profile, &profile.events, &profile.samples);
        let threads = profile.last_names();
        let kept = profile
            .work()
            .filter(|it| selected.bounds().hold_at_any_time(profile, it.1));
        hits.extend(kept.filter_map(|(index, sample)| {
            Some(Hit {
                frame: frames[index]?.index(),
                time: sample.time,
                thread: threads[sample.thread.index()],
                stack: profile.stack_in(StackForm::default(), sample.stack),
                nanoseconds: times[index].into(),
            })
        }));
    }
    let standard = match &attribution.threads[..] {
        [] => Standard::OwnPhases,
        threads => Standard::WholeFrames(threads),
    };
    Blame::new(profile, hits, janky, smooth, standard)
}
