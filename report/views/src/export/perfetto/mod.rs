//! A Perfetto trace: samples as `traced_perf` writes them, and tracks of frames, sections and
//! thread states.
//!
//! The tracks are one sequence of packets, and each event's samples another. Times are the
//! recording's own, and name no clock.

pub(super) mod proto;
mod samples;
mod tracks;

use std::io::{self, Write};

use frameperf_analysis::Selected;

use self::proto::{Packets, TRACK_SEQUENCE};

pub fn write(selected: &Selected, out: &mut dyn Write) -> io::Result<()> {
    let mut packets = Packets {
        out,
        buffer: Vec::new(),
    };
    tracks::write(selected, &mut packets)?;
    let mut lost = selected.profile.losses.samples;
    for (&event, sequence) in selected.events().iter().zip(TRACK_SEQUENCE + 1..) {
        let of_event = selected.of_event(event);
        if !of_event.is_empty() {
            // The recording does not say of which event the lost samples were.
            samples::write(&of_event, sequence, std::mem::take(&mut lost), &mut packets)?;
        }
    }
    Ok(())
}
