//! A Perfetto trace: samples as `traced_perf` writes them, and tracks of frames, sections and
//! thread states.
//!
//! The tracks are one sequence of packets, and each event's samples another. Times are the
//! recording's own. They name their clock, so that Perfetto lines them up with a system trace.

pub(super) mod proto;
mod samples;
mod tracks;

use std::io::{self, Write};

use frameperf_analysis::Selected;

use self::proto::{Packets, TRACK_SEQUENCE};

pub fn write(selected: &Selected, out: &mut dyn Write) -> io::Result<()> {
    let profile = selected.profile;
    let monotonic = (!profile.has_other_clock).then(|| profile.sampled_span().start.0);
    let mut packets = Packets::begin(out, monotonic)?;
    tracks::write(selected, &mut packets)?;
    let mut lost = profile.losses.samples;
    for (&event, sequence) in selected.events().iter().zip(TRACK_SEQUENCE + 1..) {
        let of_event = selected.of_event(event);
        if !of_event.is_empty() {
            // The recording does not say of which event the lost samples were.
            samples::write(&of_event, sequence, std::mem::take(&mut lost), &mut packets)?;
        }
    }
    Ok(())
}
