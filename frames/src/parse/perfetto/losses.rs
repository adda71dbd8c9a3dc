//! What is missing from a trace, and how to say it.

use prost::Message;

use super::stream::Ending;
use super::wire::Malformed;

#[derive(Message)]
struct TraceStats {
    #[prost(message, repeated, tag = "1")]
    buffers: Vec<BufferStats>,
}

#[derive(Message)]
struct BufferStats {
    #[prost(uint64, tag = "3")]
    chunks_overwritten: u64,
    #[prost(uint64, tag = "18")]
    chunks_discarded: u64,
}

#[derive(Default)]
pub struct Losses {
    pub ending: Ending,
    pub damaged_packets: u64,
    /// How often the kernel's buffer of a CPU ran over.
    pub overruns: u64,
    /// How often packets were dropped in the middle of a sequence.
    pub sequence_gaps: u64,
    /// Events whose names, defaults or clock were in packets that are gone.
    pub orphans: u64,
    pub unread_track_events: u64,
    pub foreign_packets: u64,
    was_overwritten: bool,
    was_full: bool,
}

impl Losses {
    pub fn read_stats(&mut self, message: &[u8]) -> Result<(), Malformed> {
        for buffer in TraceStats::decode(message)?.buffers {
            self.was_overwritten |= buffer.chunks_overwritten > 0;
            self.was_full |= buffer.chunks_discarded > 0;
        }
        Ok(())
    }

    /// Those that begin with "the trace lost" keep a gate from passing.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let counted = |count: u64, text: &str| {
            let plural = if count == 1 { "" } else { "s" };
            (count > 0).then(|| (text.replace('#', &count.to_string())).replace("(s)", plural))
        };
        let stated = |is_so: bool, text: &str| is_so.then(|| text.to_owned());
        let all = [
            stated(
                self.ending == Ending::Cut,
                "the trace lost its end: the file is cut short, and is read up to the cut",
            ),
            stated(
                self.ending == Ending::Damaged,
                "the trace lost its end: the file is damaged, and is read up to the damage; copy \
                 it again, with `adb pull`",
            ),
            stated(
                self.was_overwritten,
                "the trace lost its start, as its ring buffer turned over; to keep it, raise the \
                 buffer's size_kb",
            ),
            stated(
                self.was_full,
                "the trace lost its end, as its buffer was full; raise the buffer's size_kb",
            ),
            counted(self.damaged_packets, "the trace lost # damaged packet(s)"),
            counted(
                self.overruns,
                "the trace lost kernel events in # place(s), where sections and thread states may \
                 be wrong; raise buffer_size_kb in ftrace_config",
            ),
            counted(
                self.sequence_gaps,
                "the trace lost packets in # place(s), as Perfetto could not keep up; trace less, \
                 or raise the buffer's size_kb",
            ),
            counted(
                self.orphans,
                "the trace lost the names or the clock of # event(s), which are left out; set \
                 clear_period_ms in incremental_state_config",
            ),
            counted(
                self.unread_track_events,
                "left out: # track event(s) of a kind that is not read, such as Chrome's older one",
            ),
            counted(
                self.foreign_packets,
                "left out: # packet(s) of other machines",
            ),
        ];
        all.into_iter().flatten()
    }
}
