//! All that is learnt on opening a file: its events and contents, and where its records lie.

use std::collections::BTreeMap;
use std::ops::Range;

use super::appended;
use super::file::Bytes;
use super::in_band::{self, Gatherer};
use super::unpack::{Room, Unpacked, decompress, is_packed};
use super::walk::Walk;
use crate::attr::Event;
use crate::bytes::Words;
use crate::contents::{BuildIdEntry, Contents, Dialect, EmbeddedBinary, LACKS_RECORDS_KEY};
use crate::error::Fault;
use crate::event_names;
use crate::features::{self, perf, simpleperf, tracing_data};
use crate::header::{self, Header, Span};
use crate::journal::{self, Assembler, Entry, Named};
use crate::record::raw::{self, kind};

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Whole,
    /// The recorder was killed, or still runs.
    Unfinished,
    /// The header counts more records than the file holds.
    CutInRecords,
    /// It was written to a pipe, and stops where perf would not have.
    CutInPipe,
    /// Every record is there, but not every feature section.
    CutInFeatures,
    /// All that the recorder wrote is there, but not all that was added later.
    CutInAppendix,
}

/// Where a pass over the records stopped.
pub struct Ending {
    offset: usize,
    bytes_left: usize,
    met_damage: bool,
}

impl From<&Walk<'_>> for Ending {
    fn from(walk: &Walk) -> Ending {
        Ending {
            offset: walk.offset(),
            bytes_left: walk.bytes_left(),
            met_damage: false,
        }
    }
}

pub struct Description {
    pub header: Header,
    pub sections: BTreeMap<u8, Span>,
    pub dialect: Dialect,
    pub events: Vec<Event>,
    /// Within the file. The header's span may be shorter or longer.
    pub data: Range<usize>,
    pub contents: Contents,
    pub build_ids: Vec<BuildIdEntry>,
    pub attachments: Vec<Named>,
    pub callers_moved_into_call: bool,
    /// Stands in for the file's records, if those cannot be read where they lie.
    pub unpacked: Option<Vec<u8>>,
    /// Whether it is a compressed file of ours, which is unpacked as it is read.
    pub is_packed: bool,
    state: State,
    damaged_parts: Vec<&'static str>,
}

impl Description {
    pub fn blank() -> Description {
        let events = vec![Event::default()];
        Description {
            header: Header::with_events(&events).0,
            sections: BTreeMap::new(),
            dialect: Dialect::Frameperf,
            events,
            data: 0..0,
            contents: Contents::default(),
            build_ids: Vec::new(),
            attachments: Vec::new(),
            callers_moved_into_call: true,
            unpacked: None,
            is_packed: false,
            state: State::Whole,
            damaged_parts: Vec::new(),
        }
    }

    /// `parts` are the other files of a directory.
    pub fn read(file: &[u8], parts: &[Bytes]) -> Result<Description, Fault> {
        let (header, events, piped_sections) = match Header::parse(file)? {
            Some(header) => {
                let events = header.read_events(file)?;
                (header, events, None)
            }
            None => {
                let (header, events, sections) = in_band::read_pipe(file)?;
                (header, events, Some(sections))
            }
        };
        let is_piped = piped_sections.is_some();
        let clamp = |offset: u64| offset.min(file.len() as u64) as usize;
        let start = clamp(header.data.offset);
        let first = Walk::new(file, start..file.len()).next();
        let is_ours = !is_piped && first.is_some_and(|(_, raw)| journal::is_piece(raw));

        // perf sets its feature bits first and its data size last; we do the reverse.
        let features = header.features().count();
        let is_unfinished = match is_ours {
            true => header.features().all(|bit| bit == features::COMPRESSED),
            false => header.data.size == 0,
        };
        let (end, sections) = match is_unfinished {
            true if is_ours && features > 0 => (clamp(header.data.end()), BTreeMap::new()),
            true => (file.len(), BTreeMap::new()),
            false => (
                clamp(header.data.end()),
                piped_sections.unwrap_or_else(|| header.read_sections(file)),
            ),
        };
        let state = if header.data.end() > file.len() as u64 {
            State::CutInRecords
        } else if is_piped && in_band::ends_within_round(Walk::new(file, start..end)) {
            State::CutInPipe
        } else if is_unfinished {
            State::Unfinished
        } else if sections.len() < features {
            State::CutInFeatures
        } else {
            State::Whole
        };
        let dialect = match is_ours {
            true => Dialect::Frameperf,
            false if is_piped => Dialect::LinuxPerf,
            false if header::is_blank(file) => Dialect::Simpleperf,
            false => foreign_dialect(&header),
        };
        let mut about = Description {
            header,
            sections,
            dialect,
            events,
            data: start..end,
            contents: Contents::default(),
            build_ids: Vec::new(),
            attachments: Vec::new(),
            callers_moved_into_call: dialect == Dialect::Simpleperf,
            unpacked: None,
            is_packed: false,
            state,
            damaged_parts: Vec::new(),
        };
        match is_ours {
            true => about.read_journal(file)?,
            false => {
                about.read_features(file);
                about.read_in_band(file, parts)?;
            }
        }
        about.contents.sort_symbols();
        about.name_events();
        about.infer_arch();
        about.read_cut_appendix(file);
        Ok(about)
    }

    /// Other tools name the machine only when they finish, and raw stacks cannot be unwound
    /// without it. Each architecture has its own set of registers.
    fn infer_arch(&mut self) {
        const ARM64: u64 = (1 << 33) - 1;
        let is_simpleperfs = self.dialect == Dialect::Simpleperf;
        let of = |event: &Event| match event.attr.sample_regs_user() {
            0xff_0fff => Some("x86_64"),
            mask if mask & ARM64 == ARM64 => Some("aarch64"),
            // Linux perf asks for the same on 32-bit x86.
            0xffff if is_simpleperfs => Some("arm"),
            _ => None,
        };
        let arch = &mut self.contents.host.arch;
        if arch.is_empty() {
            arch.extend(self.events.iter().find_map(of));
        }
    }

    fn read_cut_appendix(&mut self, file: &[u8]) {
        let ends = self.sections.values().map(|span| span.end() as usize);
        let end = ends.fold(self.data.end, usize::max);
        if self.state == State::Whole
            && let Some(whole) = file.get(end..).and_then(appended::salvage)
        {
            self.attachments.extend(whole);
            self.state = State::CutInAppendix;
        }
    }

    pub fn walk<'a>(&'a self, file: &'a [u8]) -> Walk<'a> {
        match &self.unpacked {
            Some(records) => Walk::over(records),
            None => Walk::new(file, self.data.clone()),
        }
    }

    fn name_events(&mut self) {
        let tracepoints = self.contents.tracepoints.iter();
        let names: BTreeMap<_, _> = tracepoints.filter_map(|it| it.identity()).collect();
        for event in self.events.iter_mut().filter(|it| it.name.is_empty()) {
            let is_tracepoint = event.attr.kind() == event_names::TRACEPOINT;
            let name = names.get(&event.attr.config()).filter(|_| is_tracepoint);
            event.name = event_names::describe(&event.attr, name.map(String::as_str));
        }
    }

    pub fn is_shorter_than_stated(&self) -> bool {
        matches!(self.state, State::CutInRecords | State::CutInFeatures)
    }

    pub fn lacks_records(&self, ending: &Ending) -> bool {
        matches!(
            self.state,
            State::Unfinished | State::CutInRecords | State::CutInPipe
        ) || ending.bytes_left > 0
            || ending.met_damage
            || self.damaged_parts.contains(&"data")
            || self.contents.meta.contains_key(LACKS_RECORDS_KEY)
    }

    /// What is wrong with the file.
    pub fn warnings(&self, ending: &Ending) -> Vec<String> {
        let mut warnings = Vec::new();
        let (offset, left) = (ending.offset, ending.bytes_left);
        let is_tail = match self.state {
            State::Unfinished => offset as u64 >= self.header.data.end(),
            State::CutInRecords => true,
            State::CutInPipe => left < raw::MAX_SIZE,
            State::Whole | State::CutInFeatures | State::CutInAppendix => false,
        };
        if left > 0 && !is_tail {
            warnings.push(format!(
                "the recording is damaged at byte {offset}, and the {left} bytes of records \
                 from there on were not read; copy or record it again"
            ));
        }
        let is_ours = self.dialect == Dialect::Frameperf;
        warnings.extend(match self.state {
            State::Whole => None,
            State::CutInAppendix => Some(
                "the recording is cut short after its last record, so frames may be missing; \
                 copy it again"
                    .to_owned(),
            ),
            State::Unfinished if !is_ours => Some(format!(
                "the recording was not finished ({} was killed, ran out of space or still runs); \
                 it lacks build-ids and perhaps its last samples, so keep its binaries as they \
                 are, or name a copy of them with --symfs",
                self.dialect
            )),
            State::Unfinished => Some(
                "the recording was not finished (its recorder was killed, ran out of space or \
                 still runs); its last samples may be missing"
                    .to_owned(),
            ),
            State::CutInPipe => Some(
                "the recording is cut short: its pipe ended early, so its last samples are missing"
                    .to_owned(),
            ),
            State::CutInRecords if self.unpacked.is_some() || self.is_packed => {
                Some("the recording is cut short among its records; copy it again".to_owned())
            }
            State::CutInRecords => Some(format!(
                "the recording is cut short: {} of its {} bytes of records are missing; \
                 copy it again",
                self.header.data.end() - offset as u64,
                self.header.data.size
            )),
            State::CutInFeatures if is_ours => Some(
                "the recording is cut short after its last record; only perf and simpleperf \
                 need the rest"
                    .to_owned(),
            ),
            State::CutInFeatures => Some(
                "the recording is cut short after its last record, so build-ids and names may \
                 be missing; copy it again"
                    .to_owned(),
            ),
        });
        let unknown = self
            .sections
            .keys()
            .filter(|&&it| features::name(it).is_none());
        let unknown: Vec<_> = unknown.map(u8::to_string).collect();
        if !unknown.is_empty() {
            let bits = unknown.join(", ");
            warnings.push(format!(
                "passed over feature sections of unknown type: {bits}"
            ));
        }
        let damaged = (self.damaged_parts.iter()).chain(ending.met_damage.then_some(&"data"));
        warnings.extend(damaged.map(|part| {
            format!("the recording's {part} section is damaged, and was not read in full")
        }));
        warnings
    }

    pub fn section<'a>(&self, file: &'a [u8], bit: u8) -> Option<&'a [u8]> {
        self.sections.get(&bit)?.of(file)
    }

    fn read_journal(&mut self, file: &[u8]) -> Result<(), Fault> {
        let entries = match self.indexed_entries(file) {
            Some(entries) => entries,
            None => self.scanned_entries(file)?,
        };
        let (mut binaries, mut room) = (BTreeMap::new(), Room::of(file));
        self.is_packed = matches!(entries.first(), Some(Entry::Start(it)) if it.is_compressed);
        for entry in entries {
            match entry {
                Entry::Compressed(frames) => {
                    self.apply_compressed(&frames, &mut room, &mut binaries)?
                }
                entry => self.apply(entry, &mut binaries),
            }
        }
        self.contents.binaries = binaries.into_values().collect();
        let binaries = self.contents.binaries.iter();
        self.build_ids = binaries.filter_map(|it| it.build_id_entry()).collect();
        Ok(())
    }

    fn apply_compressed(
        &mut self,
        frames: &[u8],
        room: &mut Room,
        binaries: &mut BTreeMap<u64, EmbeddedBinary>,
    ) -> Result<(), Fault> {
        let (records, is_sound) = decompress(frames, room)?;
        let mut assembler = Assembler::default();
        for (_, raw) in Walk::over(&records) {
            if let Some(entry) = assembler.feed(raw)? {
                self.apply(entry, binaries);
            }
        }
        if (!is_sound || assembler.saw_damage) && !self.damaged_parts.contains(&"journal") {
            self.damaged_parts.push("journal");
        }
        Ok(())
    }

    /// Of a pass over compressed records.
    pub fn packed_ending(&self, is_sound: bool) -> Ending {
        // A file that is cut short or still grows may well end within a frame.
        let may_be_torn = self.state == State::CutInRecords
            || self.state == State::Unfinished && self.data.end as u64 > self.header.data.end();
        Ending {
            offset: self.data.end,
            bytes_left: 0,
            met_damage: !is_sound && !may_be_torn,
        }
    }

    /// `None` unless the index leads from the first entry to the last without a fault.
    fn indexed_entries(&self, file: &[u8]) -> Option<Vec<Entry>> {
        let index = Words::new(self.section(file, features::JOURNAL_INDEX)?);
        let mut entries = Vec::new();
        let mut read_up_to = self.data.start;
        for offset in index.iter() {
            let offset = usize::try_from(offset).ok()?;
            if offset < read_up_to {
                return None;
            }
            let mut walk = Walk::new(file, offset..self.data.end);
            entries.extend(Assembler::first_of(walk.by_ref().map(|(_, raw)| raw))?);
            read_up_to = walk.offset();
        }
        matches!(entries[..], [Entry::Start(_), .., Entry::End(())]).then_some(entries)
    }

    fn scanned_entries(&mut self, file: &[u8]) -> Result<Vec<Entry>, Fault> {
        let mut entries = Vec::new();
        let mut assembler = Assembler::default();
        let mut walk = Walk::new(file, self.data.clone());
        while let Some((_, raw)) = walk.next() {
            match assembler.feed(raw)? {
                Some(Entry::End(())) if self.state == State::Unfinished => {
                    self.data.end = walk.offset();
                    self.state = State::CutInFeatures;
                    break;
                }
                entry => entries.extend(entry),
            }
        }
        if assembler.saw_damage {
            self.damaged_parts.push("journal");
        }
        Ok(entries)
    }

    fn apply(&mut self, entry: Entry, binaries: &mut BTreeMap<u64, EmbeddedBinary>) {
        match entry {
            Entry::Start(start) => {
                self.callers_moved_into_call = start.callers_moved_into_call;
                for (event, name) in self.events.iter_mut().zip(start.event_names) {
                    event.name = name;
                }
                for (event, kind) in self.events.iter_mut().zip(start.event_kinds) {
                    event.attr.set_kind(kind);
                }
            }
            Entry::Meta(Named { name, value }) => {
                let value = String::from_utf8_lossy(&value).into_owned();
                self.contents.meta.insert(name, value);
            }
            Entry::Host(host) => self.contents.host = host,
            Entry::Binary(binary) => {
                binaries.insert(binary.number, binary.into());
            }
            Entry::Symbols(mut more) => {
                if let Some(binary) = binaries.get_mut(&more.binary) {
                    binary.symbols.append(&mut more.symbols);
                    (binary.unnamed_functions).append(&mut more.unnamed_functions);
                }
            }
            Entry::Stats(stats) => self.contents.stats = Some(stats),
            Entry::Attachment(attachment) => self.attachments.push(attachment),
            Entry::Tracepoint(tracepoint) => self.contents.tracepoints.push(tracepoint),
            Entry::End(()) | Entry::Compressed(_) => {}
        }
    }

    /// Unpacks the records if need be, and takes in those that describe the recording.
    fn read_in_band(&mut self, file: &[u8], parts: &[Bytes]) -> Result<(), Fault> {
        if self.header.has_feature(features::DIR_FORMAT) && parts.is_empty() {
            return Err(Fault::Unsupported {
                what: "its samples are in the other files of its directory",
                remedy: "name the whole directory with -i",
            });
        }
        let mut notable = notable_records(self.walk(file));
        let first_maps = self.section(file, features::INIT_MAP);
        if first_maps.is_some() || !parts.is_empty() || notable.iter().any(|it| is_packed(it.0)) {
            let mut unpacked = Unpacked::default();
            let own = file.get(self.data.clone()).unwrap_or_default();
            let runs = first_maps.into_iter().chain([own]);
            for run in runs.chain(parts.iter().map(|it| &it[..])) {
                unpacked.add(run)?;
            }
            if unpacked.saw_damage {
                self.damaged_parts.push("data");
            }
            self.unpacked = Some(unpacked.bytes);
            notable = notable_records(self.walk(file));
        }
        let records = self.unpacked.as_deref().unwrap_or(file);
        let mut gatherer = Gatherer::new(&mut self.events, &mut self.contents, &mut self.build_ids);
        for (kind, range) in notable {
            let bytes = &records[range];
            let raw = Walk::over(bytes).next();
            let outcome = raw.and_then(|(_, raw)| gatherer.take(raw, &bytes[raw.size()..]));
            let name = kind::name(kind).filter(|_| outcome.is_none());
            let name = name.filter(|name| !self.damaged_parts.contains(name));
            self.damaged_parts.extend(name);
        }
        Ok(())
    }

    fn read_features(&mut self, file: &[u8]) {
        let debug_files = self
            .section(file, features::DEBUG_UNWIND_FILE)
            .unwrap_or_default();
        for (&bit, span) in &self.sections {
            let section = span.of(file).unwrap_or_default();
            let contents = &mut self.contents;
            let outcome = match bit {
                features::BUILD_ID => perf::decode_build_ids(section, &mut self.build_ids),
                features::EVENT_DESC => perf::decode_event_names(section, &mut self.events),
                features::FILE => simpleperf::decode_files(section, contents),
                features::FILE2 if !self.sections.contains_key(&features::FILE) => {
                    simpleperf::decode_files2(section, contents)
                }
                features::TRACING_DATA => tracing_data::decode(section, &mut contents.tracepoints),
                features::DEBUG_UNWIND => {
                    simpleperf::decode_debug_files(section, debug_files, &mut self.attachments)
                }
                features::META_INFO => {
                    simpleperf::decode_meta_info(section, contents, &mut self.events)
                }
                _ => perf::decode_host(bit, section, &mut contents.host),
            };
            if outcome.is_none() {
                self.damaged_parts.extend(features::name(bit));
            }
        }
    }
}

/// The type and place of each record that may describe the recording or hold other records.
fn notable_records(mut walk: Walk) -> Vec<(u32, Range<usize>)> {
    let mut notable = Vec::new();
    while let Some((offset, raw)) = walk.next() {
        if matches!(raw.kind, kind::KSYMBOL | kind::FIRST_OF_TOOLS..)
            && raw.kind != kind::FINISHED_ROUND
        {
            notable.push((raw.kind, offset..walk.offset()));
        }
    }
    notable
}

/// Old versions of simpleperf have no section of their own, but lack two that perf always writes.
fn foreign_dialect(header: &Header) -> Dialect {
    let has_any = |bits: &[u8]| bits.iter().any(|&bit| header.has_feature(bit));
    let is_simpleperf = has_any(&[features::FILE, features::META_INFO, features::FILE2])
        || has_any(&[features::ARCH]) && !has_any(&[features::HOSTNAME, features::EVENT_DESC]);
    match is_simpleperf {
        true => Dialect::Simpleperf,
        false => Dialect::LinuxPerf,
    }
}
