//! pprof's format: a gzipped `perftools.profiles.Profile`, with a sample for each distinct stack
//! and set of labels.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use frameperf_analysis::Selected;
use frameperf_analysis::aggregate::{Label, Labels};
use frameperf_profile::{
    Id, Library, Location, NumberedMap, Numbering, Profile, Stack, Thread, Time,
};
use prost::Message;

use super::{completeness_name, function_labels, id_of, remarks, signed, unit};
use crate::escape::plain;

pub fn write(selected: &Selected, out: &mut dyn Write) -> io::Result<()> {
    let profile = selected.profile;
    let mut tables = Tables {
        profile,
        labels: function_labels(profile),
        strings: Numbering::from_iter([String::new()]),
        addresses: Numbering::default(),
        plain_addresses: vec![None; profile.locations.len()],
    };
    let mut message = proto::Profile::default();
    for &event in selected.events() {
        let event = &selected.event_table()[event];
        let samples = match selected.events() {
            [_] => "samples".to_owned(),
            _ => format!("{}_samples", event.name),
        };
        for (name, unit) in [(&samples, "count"), (&event.name, unit(event))] {
            let (kind, unit) = (tables.string(name), tables.string(unit));
            message.sample_type.push(proto::ValueType { kind, unit });
        }
    }
    let leading = selected.samples().map(|sample| sample.event).min();
    if let Some(event) = leading {
        message.default_sample_type = tables.string(&selected.event_table()[event].name);
    }
    for (key, value) in sum_samples(selected) {
        message.sample.push(proto::Sample {
            location_id: tables.locations(key.stack),
            label: tables.labels(&key),
            value,
        });
    }
    let mut times = selected.samples().map(|sample| sample.time);
    let first = times.next().unwrap_or(Time::ZERO);
    message.duration_nanos = signed(times.last().unwrap_or(first) - first);
    let comments = itertools::chain([plain(&profile.cmdline)], remarks(selected));
    message.comment = comments.map(|line| tables.string(&line)).collect();
    tables.finish(&mut message);

    let mut gzip = GzEncoder::new(out, Compression::default());
    gzip.write_all(&message.encode_to_vec())?;
    gzip.finish().map(drop)
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    stack: Id<Stack>,
    thread: Id<Thread>,
    completeness: &'static str,
    frame: Option<&'static str>,
}

/// Each key's number of samples and their weight, event after event.
fn sum_samples(selected: &Selected) -> NumberedMap<Key, Vec<i64>> {
    let (profile, events) = (selected.profile, selected.events());
    let frames = &profile.timeline.frames;
    let mut sums: NumberedMap<Key, Vec<i64>> = NumberedMap::default();
    for index in selected.indices() {
        let sample = selected.sample(index);
        let Ok(event) = events.binary_search(&sample.event) else {
            continue;
        };
        let frame = selected.frame_of(index);
        let frame = frame.map(|it| &frames[it]).filter(|it| !it.is_exempt);
        let row = sums.entry(Key {
            stack: sample.stack,
            thread: sample.thread,
            completeness: completeness_name(sample.completeness),
            frame: frame.map(|it| if it.is_janky { "janky" } else { "smooth" }),
        });
        let values = &mut row.or_insert_with(|| vec![0; 2 * events.len()])[2 * event..];
        values[0] += 1;
        values[1] = values[1].saturating_add(signed(sample.weight));
    }
    sums
}

struct Tables<'a> {
    profile: &'a Profile,
    labels: Labels,
    strings: Numbering<String>,
    /// An address: the calls that were inlined at it, innermost first, and the real function.
    addresses: Numbering<Vec<Id<Location>>>,
    /// The ids of the addresses without inlined calls, by location.
    plain_addresses: Vec<Option<u64>>,
}

impl Tables<'_> {
    fn string(&mut self, text: &str) -> i64 {
        self.strings.insert_full(plain(text)).0 as i64
    }

    fn labels(&mut self, key: &Key) -> Vec<proto::Label> {
        let thread = &self.profile.threads[key.thread];
        // As text, since pprof scales and rounds a number.
        let (pid, tid) = (thread.pid.to_string(), thread.tid.to_string());
        let labels = [
            ("thread", Some(thread.name.as_str())),
            ("pid", Some(pid.as_str())),
            ("tid", Some(tid.as_str())),
            ("stack", Some(key.completeness)),
            ("frame", key.frame),
        ];
        let given = labels.into_iter().filter_map(|(key, it)| Some((key, it?)));
        let label = |(key, text)| proto::Label {
            key: self.string(key),
            text: self.string(text),
        };
        given.map(label).collect()
    }

    fn locations(&mut self, stack: Id<Stack>) -> Vec<u64> {
        let (mut ids, mut inlined) = (Vec::new(), Vec::new());
        for location in self.profile.walk(stack) {
            if self.profile.locations[location].is_inlined {
                inlined.push(location);
            } else if inlined.is_empty() {
                let known = &mut self.plain_addresses[location.index()];
                let new = || id_of(&mut self.addresses, vec![location]).0;
                ids.push(*known.get_or_insert_with(new));
            } else {
                inlined.push(location);
                ids.push(id_of(&mut self.addresses, std::mem::take(&mut inlined)).0);
            }
        }
        if !inlined.is_empty() {
            ids.push(id_of(&mut self.addresses, inlined).0);
        }
        ids
    }

    fn finish(mut self, message: &mut proto::Profile) {
        let profile = self.profile;
        let (mut libraries, mut functions) = (Numbering::default(), Numbering::default());
        for (calls, id) in self.addresses.iter().zip(1..) {
            let line = |&call: &Id<Location>| {
                let source = profile.locations[call].line;
                let function = (self.labels.of(call), source.map(|it| it.file));
                proto::Line {
                    function_id: id_of(&mut functions, function).0,
                    line: source.map_or(0, |it| it.line.into()),
                }
            };
            message.location.push(proto::Location {
                id,
                mapping_id: id_of(&mut libraries, profile.function_at(calls[0]).library).0,
                address: profile.locations[calls[0]].address.0,
                line: calls.iter().map(line).collect(),
            });
        }
        for (&library, id) in libraries.iter().zip(1..) {
            message.mapping.push(self.mapping(id, library));
        }
        for (&(label, file), id) in functions.iter().zip(1..) {
            message.function.push(self.function(id, label, file));
        }
        message.string_table = self.strings.into_iter().collect();
    }

    fn mapping(&mut self, id: u64, library: Id<Library>) -> proto::Mapping {
        let library = &self.profile.libraries[library];
        let build_id = library.build_id.as_ref().map(|it| it.to_string());
        proto::Mapping {
            id,
            // A mapping of all memory tells pprof that addresses are the library's own.
            memory_limit: u64::MAX,
            filename: self.string(&library.path),
            build_id: self.string(&build_id.unwrap_or_default()),
            // Or pprof would name the code anew, from whatever file it finds at that path.
            has_functions: true,
        }
    }

    fn function(&mut self, id: u64, label: Id<Label>, file: Option<Id<String>>) -> proto::Function {
        let profile = self.profile;
        let function = profile.function_at(self.labels.location(label));
        let raw_name = frameperf_symbols::printable(function.raw_name());
        // Where the two names are equal, pprof takes all between `<` and `>` out of them.
        let system_name = Some(&*raw_name).filter(|&raw| raw != function.name());
        proto::Function {
            id,
            name: self.string(function.name()),
            system_name: self.string(system_name.unwrap_or_default()),
            filename: self.string(file.map_or("", |file| &profile.source_files[file])),
        }
    }
}

/// The fields that are written. An `i64` that names something is an index into `string_table`.
mod proto {
    use prost::Message;

    #[derive(Message)]
    pub struct Profile {
        #[prost(message, repeated, tag = "1")]
        pub sample_type: Vec<ValueType>,
        #[prost(message, repeated, tag = "2")]
        pub sample: Vec<Sample>,
        #[prost(message, repeated, tag = "3")]
        pub mapping: Vec<Mapping>,
        #[prost(message, repeated, tag = "4")]
        pub location: Vec<Location>,
        #[prost(message, repeated, tag = "5")]
        pub function: Vec<Function>,
        #[prost(string, repeated, tag = "6")]
        pub string_table: Vec<String>,
        #[prost(int64, tag = "10")]
        pub duration_nanos: i64,
        #[prost(int64, repeated, tag = "13")]
        pub comment: Vec<i64>,
        #[prost(int64, tag = "14")]
        pub default_sample_type: i64,
    }

    #[derive(Message)]
    pub struct ValueType {
        #[prost(int64, tag = "1")]
        pub kind: i64,
        #[prost(int64, tag = "2")]
        pub unit: i64,
    }

    #[derive(Message)]
    pub struct Sample {
        #[prost(uint64, repeated, tag = "1")]
        pub location_id: Vec<u64>,
        #[prost(int64, repeated, tag = "2")]
        pub value: Vec<i64>,
        #[prost(message, repeated, tag = "3")]
        pub label: Vec<Label>,
    }

    #[derive(Message)]
    pub struct Label {
        #[prost(int64, tag = "1")]
        pub key: i64,
        #[prost(int64, tag = "2")]
        pub text: i64,
    }

    #[derive(Message)]
    pub struct Mapping {
        #[prost(uint64, tag = "1")]
        pub id: u64,
        #[prost(uint64, tag = "3")]
        pub memory_limit: u64,
        #[prost(int64, tag = "5")]
        pub filename: i64,
        #[prost(int64, tag = "6")]
        pub build_id: i64,
        #[prost(bool, tag = "7")]
        pub has_functions: bool,
    }

    #[derive(Message)]
    pub struct Location {
        #[prost(uint64, tag = "1")]
        pub id: u64,
        #[prost(uint64, tag = "2")]
        pub mapping_id: u64,
        #[prost(uint64, tag = "3")]
        pub address: u64,
        #[prost(message, repeated, tag = "4")]
        pub line: Vec<Line>,
    }

    #[derive(Message)]
    pub struct Line {
        #[prost(uint64, tag = "1")]
        pub function_id: u64,
        #[prost(int64, tag = "2")]
        pub line: i64,
    }

    #[derive(Message)]
    pub struct Function {
        #[prost(uint64, tag = "1")]
        pub id: u64,
        #[prost(int64, tag = "2")]
        pub name: i64,
        #[prost(int64, tag = "3")]
        pub system_name: i64,
        #[prost(int64, tag = "4")]
        pub filename: i64,
    }
}
