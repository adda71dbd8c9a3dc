//! Whatever is written, in whatever order, is what is read.

use std::collections::BTreeMap;

use frameperf_perfdata::{
    Comm, CpuMode, Mmap, Record, Recording, Sample, StackStatus, Stamp, Words, Writer,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{self, Seen};

/// One call of the writer.
#[derive(Clone, Debug)]
enum Step {
    Sample {
        event: usize,
        ip: u64,
        period: u64,
        chain: Vec<u64>,
        stack: Vec<u8>,
        status: StackStatus,
    },
    Comm(Vec<u8>, bool),
    Mmap(Vec<u8>, [u64; 3]),
    Lost(u64),
    Meta(String, String),
    Attachment(Vec<u8>, usize),
    Checkpoint,
}

fn step() -> impl Strategy<Value = Step> {
    use StackStatus::{Cut, Joined, Unknown, Whole};
    let name = || vec(1..=255u8, 0..40);
    let text = || vec(any::<char>(), 1..4).prop_map(String::from_iter);
    let status = proptest::sample::select(vec![Unknown, Whole, Joined, Cut]);
    // The values above these are markers.
    let chain = vec(0..u64::MAX - 4095, 0..40);
    let fields = (
        0..3usize,
        any::<[u64; 2]>(),
        chain,
        vec(any::<u8>(), 0..40),
        status,
    );
    let sample = fields.prop_map(|(event, [ip, period], chain, stack, status)| Step::Sample {
        event,
        ip,
        period,
        chain,
        stack,
        status,
    });
    // Repeats make attachments that span several records.
    let repeats = prop_oneof![9 => 0..3usize, 1 => 2000..5000usize];
    prop_oneof![
        6 => sample,
        1 => (name(), any::<bool>()).prop_map(|(name, is_exec)| Step::Comm(name, is_exec)),
        1 => (name(), any::<[u64; 3]>()).prop_map(|(path, place)| Step::Mmap(path, place)),
        1 => any::<u64>().prop_map(Step::Lost),
        1 => (text(), text()).prop_map(|(key, value)| Step::Meta(key, value)),
        1 => (name(), repeats).prop_map(|(bytes, count)| Step::Attachment(bytes, count)),
        1 => Just(Step::Checkpoint),
    ]
}

#[derive(Debug, Default, PartialEq)]
struct Contents {
    records: Vec<Seen>,
    meta: BTreeMap<String, String>,
    attachments: Vec<Vec<u8>>,
}

impl Contents {
    fn write(&mut self, writer: &mut Writer, (pid, tid, cpu): (u32, u32, u32), step: &Step) {
        let event = match step {
            Step::Sample { event, .. } => *event,
            _ => 0,
        };
        let stamp = Stamp {
            pid,
            tid,
            cpu,
            time: self.records.len() as u64,
            id: 10 * (event as u64 + 1),
        };
        let words;
        let record = match *step {
            Step::Sample {
                ip,
                period,
                ref chain,
                ref stack,
                status,
                ..
            } => {
                words = support::words(chain);
                Record::Sample(Sample {
                    stamp,
                    mode: CpuMode::User,
                    ip,
                    period,
                    callchain: Words::new(&words),
                    raw: if event == 1 { &[7; 12] } else { &[] },
                    stack: if event == 2 { stack } else { &[] },
                    status,
                    ..Sample::default()
                })
            }
            Step::Comm(ref name, is_exec) => Record::Comm(Comm {
                stamp,
                pid,
                tid,
                is_exec,
                name,
            }),
            Step::Mmap(ref path, [start, len, file_offset]) => Record::Mmap(Mmap {
                stamp,
                mode: CpuMode::User,
                pid,
                tid,
                start,
                len,
                file_offset,
                file: support::binary().file,
                prot: 5,
                path,
                ..Mmap::default()
            }),
            Step::Lost(count) => Record::Lost { stamp, count },
            Step::Meta(ref key, ref value) => {
                self.meta.insert(key.clone(), value.clone());
                return writer.set_meta(key, value).unwrap();
            }
            Step::Attachment(ref bytes, count) => {
                self.attachments.push(bytes.repeat(count));
                return writer.add_attachment("made", &bytes.repeat(count)).unwrap();
            }
            Step::Checkpoint => return writer.checkpoint().unwrap(),
        };
        writer.write(event, &record).unwrap();
        self.records.push(Seen::new(event, &record));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_is_written_is_read(
        steps in vec((any::<(u32, u32, u32)>(), step()), 0..40),
        is_compressed: bool,
        is_finished: bool,
    ) {
        let file = tempfile::NamedTempFile::new().unwrap();
        let constructor = if is_compressed { support::compressing } else { Writer::new };
        let mut writer = support::start_by(constructor, file.path());
        let mut written = Contents::default();
        for (place, step) in &steps {
            written.write(&mut writer, *place, step);
        }
        if is_finished {
            writer.finish().unwrap();
        } else {
            writer.checkpoint().unwrap();
        }

        let recording = Recording::open(&file).unwrap();
        let (records, warnings) = support::read(&recording);
        let read = Contents {
            records,
            meta: recording.meta().clone(),
            attachments: recording.attachments("made").map(Vec::from).collect(),
        };
        prop_assert_eq!(read, written);
        prop_assert_eq!(warnings.len(), usize::from(!is_finished), "{:?}", warnings);
    }
}
