//! Holds finished records back for a moment: a later sample may complete a cut stack, and a
//! sample's symbols should reach the file before it does.

use std::collections::VecDeque;
use std::io;

use frameperf_perfdata::{Comm, Mmap, Record, Sample, StackStatus, Task, WaitStack, Words, Writer};

use super::stacks::{Stack, Stacks};
use super::tally::Tally;

const DELAY_NS: u64 = 300_000_000;
const MOST_BYTES: usize = 12 << 20;

/// A record that owns what it refers to.
pub struct Held {
    pub event: usize,
    /// With empty slices in place of `bytes` and `stack`.
    record: Record<'static>,
    /// A path, a name, or a sample's raw data, registers and stack copy.
    bytes: [Box<[u8]>; 3],
    /// A sample's, or that of the wait which a switch began.
    stack: Option<Stack>,
    /// When a wait's stack was read.
    seen_at: u64,
    memory: usize,
}

impl Held {
    pub fn sample(event: usize, sample: Sample, stack: Stack, keeps_raw: bool) -> Held {
        let mut bytes = [sample.raw, &[], &[]];
        if keeps_raw {
            bytes[1..].copy_from_slice(&[sample.regs.as_bytes(), sample.stack]);
        }
        let record = Record::Sample(Sample {
            counters: Default::default(),
            callchain: Words::EMPTY,
            raw: &[],
            regs: Words::EMPTY,
            stack: &[],
            ..sample
        });
        Held::new(event, record, bytes, Some(stack))
    }

    /// Any record but a sample.
    pub fn side(record: Record) -> Held {
        let (record, text) = match record {
            Record::Mmap(mmap) => (Record::Mmap(Mmap { path: &[], ..mmap }), mmap.path),
            Record::Comm(comm) => (Record::Comm(Comm { name: &[], ..comm }), comm.name),
            Record::Fork(task) => (Record::Fork(task), &[][..]),
            Record::Exit(task) => (Record::Exit(task), &[][..]),
            Record::Switch(switch) => (Record::Switch(switch), &[][..]),
            Record::Lost { stamp, count } => (Record::Lost { stamp, count }, &[][..]),
            Record::Throttle { stamp } => (Record::Throttle { stamp }, &[][..]),
            Record::Other { kind, body } => (Record::Other { kind, body: &[] }, body),
            Record::Sample(_) => unreachable!("samples come with their stacks"),
        };
        Held::new(0, record, [text, &[], &[]], None)
    }

    fn new(event: usize, record: Record<'static>, bytes: [&[u8]; 3], stack: Option<Stack>) -> Held {
        let stack_memory = stack.as_ref().map_or(0, memory_of);
        Held {
            event,
            record,
            memory: size_of::<Held>()
                + stack_memory
                + bytes.iter().map(|it| it.len()).sum::<usize>(),
            bytes: bytes.map(Box::from),
            stack,
            seen_at: 0,
        }
    }

    pub fn join_late(&mut self, stacks: &mut Stacks) {
        if let (Some(stamp), Some(stack)) = (self.record.stamp(), &mut self.stack) {
            stacks.join_late(stamp, stack);
        }
    }

    fn is_joinable(&self) -> bool {
        (self.stack.as_ref()).is_some_and(|stack| stack.joinable.is_some())
    }

    pub fn exit(&self) -> Option<Task> {
        match self.record {
            Record::Exit(task) => Some(task),
            _ => None,
        }
    }

    pub fn time(&self) -> u64 {
        self.record.time()
    }

    pub fn memory(&self) -> usize {
        self.memory
    }

    /// A sample then stands for `weight` of its kind.
    pub fn write(&self, weight: u64, writer: &mut Writer, tally: &mut Tally) -> io::Result<()> {
        let mut record = self.record();
        if let Record::Sample(sample) = &mut record {
            sample.period = sample.period.saturating_mul(weight);
            tally.count(self.event, sample.status);
        }
        if let (Record::Switch(switch), Some(stack)) = (&record, &self.stack) {
            writer.add_wait_stack(WaitStack {
                tid: switch.stamp.tid,
                since: switch.stamp.time,
                seen_at: self.seen_at,
                addresses: &stack.words,
                status: stack.status,
            });
        }
        writer.write(self.event, &record)
    }

    pub fn record(&self) -> Record<'_> {
        let [first, registers, stack_copy] = &self.bytes;
        match (self.record.clone(), &self.stack) {
            (Record::Sample(sample), Some(stack)) => Record::Sample(Sample {
                callchain: Words::new(bytemuck::cast_slice(&stack.words)),
                status: stack.status,
                raw: first,
                regs: Words::new(registers),
                stack: stack_copy,
                ..sample
            }),
            (Record::Mmap(mmap), _) => Record::Mmap(Mmap {
                path: first,
                ..mmap
            }),
            (Record::Comm(comm), _) => Record::Comm(Comm {
                name: first,
                ..comm
            }),
            (Record::Other { kind, .. }, _) => Record::Other { kind, body: first },
            (other, _) => other,
        }
    }
}

fn memory_of(stack: &Stack) -> usize {
    // A joinable stack is there a second time, with its stack pointers.
    8 * stack.words.capacity() * if stack.joinable.is_some() { 3 } else { 1 }
}

#[derive(Default)]
pub struct Delay {
    queue: VecDeque<Held>,
    memory: usize,
    /// How many records at the front of the queue include all that are joinable.
    joinable_within: usize,
}

impl Delay {
    pub fn push(&mut self, held: Held) {
        self.memory += held.memory;
        if held.is_joinable() {
            self.joinable_within = self.queue.len() + 1;
        }
        self.queue.push_back(held);
    }

    /// Gives `stack` to the switch with which a thread blocked at `since`, unless that has left.
    /// The two then stay together, whatever `--keep` decides.
    pub fn place_wait(&mut self, tid: u32, since: u64, seen_at: u64, stack: Stack) {
        let after = self.queue.partition_point(|held| held.time() <= since);
        let is_its_start = |held: &Held| matches!(held.record, Record::Switch(it) if it.stamp.tid == tid && it.is_out && it.other.is_none());
        let earlier = self.queue.range_mut(..after).enumerate().rev();
        let mut at_that_time = earlier.take_while(|(_, held)| held.time() == since);
        let Some((index, held)) = at_that_time.find(|(_, held)| is_its_start(held)) else {
            return;
        };
        held.memory += memory_of(&stack);
        self.memory += memory_of(&stack);
        (held.stack, held.seen_at) = (Some(stack), seen_at);
        if held.is_joinable() {
            self.joinable_within = self.joinable_within.max(index + 1);
        }
    }

    /// Completes the thread's cut stack of that time, unless its record has left.
    pub fn add_callers(&mut self, tid: u32, time: u64, callers: &[u64]) {
        let after = self.queue.partition_point(|held| held.time() <= time);
        let earlier = self.queue.range_mut(..after).rev();
        for held in earlier.take_while(|held| held.time() == time) {
            if held.record.stamp().is_some_and(|it| it.tid == tid)
                && let Some(stack) = held
                    .stack
                    .as_mut()
                    .filter(|it| it.status == StackStatus::Cut)
            {
                stack.words.extend(callers);
                stack.status = StackStatus::Joined;
                held.memory += size_of_val(callers);
                self.memory += size_of_val(callers);
                return;
            }
        }
    }

    pub fn pop(&mut self) -> Option<Held> {
        self.joinable_within = self.joinable_within.saturating_sub(1);
        self.queue
            .pop_front()
            .inspect(|held| self.memory -= held.memory)
    }

    pub fn is_full(&self) -> bool {
        self.memory > MOST_BYTES
    }

    pub fn has_due(&self, now: u64) -> bool {
        let oldest = self.queue.front();
        oldest.is_some_and(|held| now.saturating_sub(held.record.time()) >= DELAY_NS)
    }

    pub fn joinable_of(&mut self, pid: u32) -> impl Iterator<Item = &mut Held> {
        self.queue
            .range_mut(..self.joinable_within)
            .filter(move |held| {
                held.is_joinable() && held.record.stamp().is_some_and(|stamp| stamp.pid == pid)
            })
    }
}
