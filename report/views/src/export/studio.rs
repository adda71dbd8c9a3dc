//! What `simpleperf report-sample --protobuf --show-callchain` writes, and Android Studio opens:
//! a magic word and a version, then records that each follow their length, then a length of 0.

use std::collections::BTreeMap;
use std::io::{self, Write};

use frameperf_analysis::Selected;
use frameperf_analysis::aggregate::{Label, Labels};
use frameperf_profile::{
    Completeness, Event, Id, Library, Location, NumberedMap, Numbering, Origin, Profile, Sample,
    State,
};
use itertools::Itertools;
use prost::Message;

use super::function_labels;
use super::stretches::Stretches;
use super::threads::Roster;
use crate::escape::plain;

const MAGIC: &[u8] = b"SIMPLEPERF";
const VERSION: u16 = 1;
const NO_SYMBOL: i32 = -1;

pub fn write(selected: &Selected, out: &mut dyn Write) -> io::Result<()> {
    let profile = selected.profile;
    let roster = Roster::of(selected);
    let events = || selected.event_table().iter().map(|(_, event)| event);
    let has_waits = events().any(|event| event.includes_off_cpu);
    out.write_all(MAGIC)?;
    out.write_all(&VERSION.to_le_bytes())?;
    let mut put = |data| {
        let record = proto::Record { data: Some(data) }.encode_to_vec();
        let length = u32::try_from(record.len()).map_err(io::Error::other)?;
        out.write_all(&length.to_le_bytes())?;
        out.write_all(&record)
    };
    put(proto::Data::Meta(proto::Meta {
        event_type: event_names(selected),
        trace_offcpu: has_waits,
    }))?;

    let mut files = Files {
        profile,
        labels: function_labels(profile),
        symbols: NumberedMap::default(),
        calls: vec![None; profile.locations.len()],
    };
    let mut threads = BTreeMap::new();
    let switches = has_waits.then(|| switches(selected, &roster));
    let mut switches = switches.into_iter().flatten().peekable();
    for sample in selected.samples() {
        while let Some(switch) = switches.next_if(|switch| switch.time < sample.time.0) {
            put(proto::Data::Switch(switch))?;
        }
        let thread = &profile.threads[sample.thread];
        threads.insert(thread.tid, roster.latest(sample.thread));
        put(proto::Data::Sample(files.sample(sample)))?;
    }
    switches.try_for_each(|switch| put(proto::Data::Switch(switch)))?;

    put(proto::Data::Lost(proto::Lost {
        sample_count: selected.len() as u64,
        lost_count: profile.losses.samples,
    }))?;
    (files.records()).try_for_each(|file| put(proto::Data::File(file)))?;
    for thread in threads.into_values().map(|thread| roster.get(thread)) {
        put(proto::Data::Thread(proto::Thread {
            thread_id: thread.tid.0,
            process_id: thread.pid.0,
            name: plain(&thread.name),
        }))?;
    }
    out.write_all(&0u32.to_le_bytes())
}

/// Studio shows thread time only by the weights of an event that is called exactly `cpu-clock`.
fn event_names(selected: &Selected) -> Vec<String> {
    let events = selected.event_table();
    let is_cpu_time = |it: &Event| it.counts_time && !it.includes_off_cpu;
    let clock = selected
        .events()
        .iter()
        .find(|&&id| is_cpu_time(&events[id]));
    let names = events.iter().map(|(id, event)| match clock == Some(&id) {
        true => "cpu-clock".to_owned(),
        false => plain(&event.name),
    });
    names.collect()
}

/// In time order.
fn switches(selected: &Selected, roster: &Roster) -> std::vec::IntoIter<proto::Switch> {
    let states = Stretches::of(selected, roster).states().into_iter();
    let running = states.filter(|(_, span)| span.state == State::Running);
    let edges = running.flat_map(|(_, span)| {
        [(true, span.start), (false, span.end)].map(|(is_on, time)| proto::Switch {
            is_on,
            time: time.0,
            thread_id: span.tid.0,
        })
    });
    edges.sorted_by_key(|edge| edge.time)
}

/// The libraries that samples have used so far, each with its used symbols.
struct Files<'a> {
    profile: &'a Profile,
    labels: Labels,
    symbols: NumberedMap<Id<Library>, Numbering<Id<Label>>>,
    /// By location.
    calls: Vec<Option<(proto::Call, bool)>>,
}

impl Files<'_> {
    fn sample(&mut self, sample: Sample) -> proto::Sample {
        let mut callchain = Vec::new();
        for location in self.profile.walk(sample.stack) {
            let known = self.calls[location.index()];
            let (call, is_last) = known.unwrap_or_else(|| self.call(location));
            self.calls[location.index()] = Some((call, is_last));
            callchain.push(call);
            if is_last {
                break;
            }
        }
        let error_code = match sample.completeness {
            Completeness::Cut => Some(proto::ERROR_UNKNOWN),
            Completeness::Broken => Some(proto::ERROR_INVALID_MAP),
            _ => None,
        };
        proto::Sample {
            time: sample.time.0,
            thread_id: self.profile.threads[sample.thread].tid.0 as i32,
            callchain,
            event_count: sample.weight,
            event_type_id: sample.event.index() as u32,
            unwinding: error_code.map(|error_code| proto::Unwinding { error_code }),
        }
    }

    /// A location's entry, and whether Studio expects a chain to end there.
    fn call(&mut self, location: Id<Location>) -> (proto::Call, bool) {
        let function = self.profile.function_at(location);
        let library = &self.profile.libraries[function.library];
        let file = self.symbols.entry(function.library);
        let (file_id, symbols) = (file.index() as u32, file.or_default());
        let label = Some(self.labels.of(location)).filter(|_| function.is_resolved);
        let call = proto::Call {
            vaddr_in_file: self.profile.locations[location].address.0,
            file_id,
            symbol_id: label.map_or(NO_SYMBOL, |label| symbols.insert_full(label).0 as i32),
            execution_type: (library.origin == Origin::Jit).then_some(proto::JIT_METHOD),
        };
        let starts_thread = library.file_name() == "libc.so"
            && matches!(function.raw_name(), b"__libc_init" | b"__start_thread");
        (call, starts_thread)
    }

    fn records(&self) -> impl Iterator<Item = proto::File> + '_ {
        self.symbols
            .iter()
            .zip(0..)
            .map(|((&library, symbols), id)| {
                let names = symbols.iter().map(|&label| {
                    let function = self.profile.function_at(self.labels.location(label));
                    let raw_name = frameperf_symbols::printable(function.raw_name());
                    (plain(function.name()), raw_name.into_owned())
                });
                let (symbol, mangled_symbol) = names.unzip();
                proto::File {
                    id,
                    path: plain(&self.profile.libraries[library].path),
                    symbol,
                    mangled_symbol,
                }
            })
    }
}

/// The fields of `simpleperf_report_proto` that are written. `required` writes a zero too.
pub(super) mod proto {
    use prost::{Message, Oneof};

    pub const JIT_METHOD: i32 = 2;
    pub const ERROR_UNKNOWN: i32 = 1;
    pub const ERROR_INVALID_MAP: i32 = 5;

    #[derive(Message)]
    pub struct Record {
        #[prost(oneof = "Data", tags = "1, 2, 3, 4, 5, 6")]
        pub data: Option<Data>,
    }

    #[derive(Oneof)]
    pub enum Data {
        #[prost(message, tag = "1")]
        Sample(Sample),
        #[prost(message, tag = "2")]
        Lost(Lost),
        #[prost(message, tag = "3")]
        File(File),
        #[prost(message, tag = "4")]
        Thread(Thread),
        #[prost(message, tag = "5")]
        Meta(Meta),
        #[prost(message, tag = "6")]
        Switch(Switch),
    }

    #[derive(Message)]
    pub struct Sample {
        #[prost(uint64, required, tag = "1")]
        pub time: u64,
        #[prost(int32, required, tag = "2")]
        pub thread_id: i32,
        /// From the leaf to the root.
        #[prost(message, repeated, tag = "3")]
        pub callchain: Vec<Call>,
        #[prost(uint64, required, tag = "4")]
        pub event_count: u64,
        #[prost(uint32, required, tag = "5")]
        pub event_type_id: u32,
        #[prost(message, optional, tag = "6")]
        pub unwinding: Option<Unwinding>,
    }

    #[derive(Clone, Copy, Message)]
    pub struct Call {
        #[prost(uint64, required, tag = "1")]
        pub vaddr_in_file: u64,
        #[prost(uint32, required, tag = "2")]
        pub file_id: u32,
        #[prost(int32, required, tag = "3")]
        pub symbol_id: i32,
        #[prost(int32, optional, tag = "4")]
        pub execution_type: Option<i32>,
    }

    #[derive(Message)]
    pub struct Unwinding {
        #[prost(int32, required, tag = "3")]
        pub error_code: i32,
    }

    #[derive(Message)]
    pub struct Lost {
        #[prost(uint64, required, tag = "1")]
        pub sample_count: u64,
        #[prost(uint64, required, tag = "2")]
        pub lost_count: u64,
    }

    #[derive(Message)]
    pub struct File {
        #[prost(uint32, required, tag = "1")]
        pub id: u32,
        #[prost(string, required, tag = "2")]
        pub path: String,
        #[prost(string, repeated, tag = "3")]
        pub symbol: Vec<String>,
        #[prost(string, repeated, tag = "4")]
        pub mangled_symbol: Vec<String>,
    }

    #[derive(Message)]
    pub struct Thread {
        #[prost(uint32, required, tag = "1")]
        pub thread_id: u32,
        #[prost(uint32, required, tag = "2")]
        pub process_id: u32,
        #[prost(string, required, tag = "3")]
        pub name: String,
    }

    #[derive(Message)]
    pub struct Meta {
        #[prost(string, repeated, tag = "1")]
        pub event_type: Vec<String>,
        #[prost(bool, required, tag = "6")]
        pub trace_offcpu: bool,
    }

    #[derive(Message)]
    pub struct Switch {
        #[prost(bool, required, tag = "1")]
        pub is_on: bool,
        #[prost(uint64, required, tag = "2")]
        pub time: u64,
        #[prost(uint32, required, tag = "3")]
        pub thread_id: u32,
    }
}
