//! The names of processes, and which threads are theirs.

use std::collections::BTreeMap;

use prost::Message;

use super::wire::Malformed;
use crate::parse::events::{Events, text};

#[derive(Message)]
struct Tree {
    #[prost(message, repeated, tag = "1")]
    processes: Vec<Process>,
    #[prost(message, repeated, tag = "2")]
    threads: Vec<Thread>,
}

#[derive(Message)]
struct Process {
    #[prost(uint32, tag = "1")]
    pid: u32,
    #[prost(bytes = "vec", repeated, tag = "3")]
    command_line: Vec<Vec<u8>>,
}

#[derive(Message)]
struct Thread {
    #[prost(uint32, tag = "1")]
    tid: u32,
    #[prost(bytes = "vec", tag = "2")]
    name: Vec<u8>,
    #[prost(uint32, tag = "3")]
    pid: u32,
}

/// A later name replaces an earlier one: an app begins under the zygote's.
#[derive(Default)]
pub struct Processes {
    pub names: BTreeMap<u32, String>,
    /// When each command line was read.
    read_at: BTreeMap<u32, u64>,
}

impl Processes {
    pub fn read_tree(
        &mut self,
        time: u64,
        message: &[u8],
        events: &mut Events,
    ) -> Result<(), Malformed> {
        let tree = Tree::decode(message)?;
        for process in tree.processes {
            // Arguments may hold secrets, and some programs put them all into the first word.
            let words = process.command_line.first().map_or(&[][..], Vec::as_slice);
            let name = words.split(|&it| it == b' ').next().unwrap_or_default();
            self.add(process.pid, name, events);
            self.read_at.insert(process.pid, time);
        }
        for thread in tree.threads {
            events.thread_pids.insert(thread.tid, thread.pid);
            events.schedule.name_thread(time, thread.tid, &thread.name);
        }
        Ok(())
    }

    /// A main thread takes a new name when its process starts another program.
    pub fn follow_renames(&mut self, mut renames: Vec<(u64, u32, Vec<u8>)>, events: &Events) {
        renames.sort_unstable();
        for (time, tid, name) in renames {
            let name = text(&name);
            let is_stale = self.read_at.get(&tid).is_none_or(|&it| it < time);
            let is_news = (self.names.get(&tid)).is_none_or(|it| is_stale && !it.contains(&*name));
            if events.thread_pids.get(&tid) == Some(&tid) && is_news {
                self.names.insert(tid, name.into());
            }
        }
    }

    pub fn add(&mut self, pid: u32, name: &[u8], events: &mut Events) {
        events.thread_pids.insert(pid, pid);
        if pid != 0 && !name.is_empty() {
            self.names.insert(pid, text(name).into());
        }
    }
}
