//! Writes a recording so that the file is readable at every moment.
//!
//! The header never counts data that is not yet in the file, and its feature bits are set only
//! when the sections are whole. So neither `kill -9` nor a full disk can spoil what was written.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

use crate::attr::{Event, IdPosition};
use crate::bytes::Put;
use crate::contents::{Contents, EmbeddedBinary, EmbeddedSymbol, Host, RecordStats, Tracepoint};
use crate::header::{self, Header};
use crate::journal::{self, Entry, Named, Start, Symbols};
use crate::record::Record;
use crate::record::raw::{kind, put_record};
use crate::wait_stacks::{WAIT_STACKS, WaitStack, WaitStacks};
use crate::zstd::Packer;
use crate::{compress, event_names, features};

const FLUSH_SIZE: usize = 256 << 10;

/// Takes records in time order. After a failed write, a later call tries the same bytes again.
pub struct Writer {
    file: File,
    /// Its data span covers what has reached the file.
    header: Header,
    /// Whole records that have not.
    pending: Vec<u8>,
    compression: Option<Compression>,
    events: Vec<Event>,
    contents: Contents,
    journal_index: Vec<u8>,
    /// Those since the last checkpoint.
    wait_stacks: WaitStacks,
}

#[derive(Clone, Copy, Default)]
pub struct WriterOptions {
    /// As `perf record -z` does.
    pub compresses: bool,
    /// How many events [`Writer::set_events`] may add.
    pub spare_events: u64,
}

/// What waits to be compressed, and what came of it so far.
#[derive(Default)]
struct Compression {
    packer: Packer,
    records: Vec<u8>,
    journal: Vec<u8>,
    plain_bytes: u64,
}

impl Writer {
    /// `file` must be empty, seekable and not in append mode.
    pub fn new(file: File, events: &[Event]) -> io::Result<Writer> {
        Writer::with_options(file, events, WriterOptions::default())
    }

    pub fn with_options(
        file: File,
        events: &[Event],
        options: WriterOptions,
    ) -> io::Result<Writer> {
        let events = checked(events)?;
        let (mut header, _) = Header::with_events(&events);
        // An event takes its entry in the table, and its id.
        header.data.offset += options.spare_events * (header.event_size + 8);
        let mut writer = Writer {
            file,
            header,
            pending: Vec::with_capacity(2 * FLUSH_SIZE),
            compression: options.compresses.then(Compression::default),
            events: Vec::new(),
            contents: Contents::default(),
            journal_index: Vec::new(),
            wait_stacks: WaitStacks::default(),
        };
        writer.set_events(&events)?;
        Ok(writer)
    }

    /// Replaces the list of events by a longer one, for which [`WriterOptions::spare_events`] has
    /// left room. The earlier events must keep their places and the layout of their records.
    pub fn set_events(&mut self, events: &[Event]) -> io::Result<()> {
        let events = checked(events)?;
        let (listed, mut start) = Header::with_events(&with_tracepoints_as_raw(&events));
        if listed.data.offset > self.header.data.offset {
            return Err(invalid("there is no room for more events"));
        }
        self.header.events = listed.events;
        start[..header::SIZE].copy_from_slice(&self.header.to_bytes());
        // In one write, so that the header and its table agree whenever the recorder dies.
        write_at(&mut self.file, 0, &start)?;
        // This also keeps the data size from being 0, which perf takes for a broken file.
        self.queue_plain(Entry::Start(Start {
            event_names: events.iter().map(|event| event.name.clone()).collect(),
            callers_moved_into_call: true,
            event_kinds: events.iter().map(|event| event.attr.kind()).collect(),
            is_compressed: self.compression.is_some(),
        }));
        self.events = events;
        self.flush()
    }

    /// Writes a record of the event with this index. A chain too long for a record is cut, and
    /// flagged so.
    pub fn write(&mut self, event: usize, record: &Record) -> io::Result<()> {
        let event = self
            .events
            .get(event)
            .ok_or_else(|| invalid("no such event"))?;
        if matches!(
            record,
            Record::Other {
                kind: kind::FIRST_OF_TOOLS..,
                ..
            }
        ) {
            return Err(invalid("only the kernel's record types can be written"));
        }
        let compression = self.compression.as_mut();
        let out = compression.map_or(&mut self.pending, |it| &mut it.records);
        record.encode(&event.attr, event.ids[0], out);
        self.flush_if_full()
    }

    /// The last value of a key wins. An empty key or value is not written.
    pub fn set_meta(&mut self, key: &str, value: &str) -> io::Result<()> {
        if key.is_empty() || value.is_empty() {
            return Ok(());
        }
        self.contents.meta.insert(key.to_owned(), value.to_owned());
        self.journal(Entry::Meta(Named {
            name: key.to_owned(),
            value: value.into(),
        }))
    }

    pub fn set_host(&mut self, host: &Host) -> io::Result<()> {
        self.contents.host = host.clone();
        self.journal(Entry::Host(host.clone()))
    }

    /// Returns the number that [`Writer::add_symbols`] takes.
    pub fn add_binary(&mut self, binary: EmbeddedBinary) -> io::Result<usize> {
        let number = self.contents.binaries.len();
        self.contents.binaries.push(binary.clone());
        self.journal(Entry::Binary(journal::Binary::new(number, binary)))?;
        Ok(number)
    }

    pub fn add_symbols(&mut self, binary: usize, symbols: &[EmbeddedSymbol]) -> io::Result<()> {
        let known = self
            .contents
            .binaries
            .get_mut(binary)
            .ok_or_else(|| invalid("no such binary"))?;
        if symbols.is_empty() {
            return Ok(());
        }
        known.symbols.extend_from_slice(symbols);
        self.journal(Entry::Symbols(Symbols {
            binary: binary as u64,
            symbols: symbols.to_vec(),
            unnamed_functions: Vec::new(),
        }))
    }

    /// See [`EmbeddedBinary::unnamed_functions`].
    pub fn add_unnamed_functions(
        &mut self,
        binary: usize,
        functions: Vec<EmbeddedSymbol>,
    ) -> io::Result<()> {
        if functions.is_empty() {
            return Ok(());
        }
        self.journal(Entry::Symbols(Symbols {
            binary: binary as u64,
            symbols: Vec::new(),
            unnamed_functions: functions,
        }))
    }

    pub fn set_stats(&mut self, stats: &RecordStats) -> io::Result<()> {
        self.contents.stats = Some(*stats);
        self.journal(Entry::Stats(*stats))
    }

    /// Stores bytes of any size, which other tools pass over.
    pub fn add_attachment(&mut self, kind: &str, bytes: &[u8]) -> io::Result<()> {
        self.journal(Entry::Attachment(Named {
            name: kind.to_owned(),
            value: bytes.to_vec(),
        }))
    }

    /// It reaches the file with the next checkpoint.
    pub fn add_wait_stack(&mut self, wait: WaitStack) {
        self.wait_stacks.push(wait);
    }

    pub fn set_tracepoints(&mut self, formats: Vec<Tracepoint>) {
        for tracepoint in formats {
            if !self.contents.tracepoints.contains(&tracepoint) {
                self.contents.tracepoints.push(tracepoint.clone());
                self.queue(Entry::Tracepoint(tracepoint));
            }
        }
    }

    /// Puts all that was written into the file, and into the header's data size.
    pub fn checkpoint(&mut self) -> io::Result<()> {
        self.queue_wait_stacks();
        if self.waiting_bytes() == 0 {
            return Ok(());
        }
        self.flush()
    }

    /// Without what still waits to be compressed.
    pub fn bytes_written(&self) -> u64 {
        self.header.data.end() + self.pending.len() as u64
    }

    /// Adds the feature sections, and returns the file's size.
    pub fn finish(mut self) -> io::Result<u64> {
        self.queue_wait_stacks();
        self.compress();
        self.queue_plain(Entry::End(()));
        self.flush()?;
        self.contents.sort_symbols();
        let mut sections = features::for_other_tools(&self.events, &self.contents);
        sections.push((
            features::JOURNAL_INDEX,
            std::mem::take(&mut self.journal_index),
        ));
        if self.compression.is_some() {
            // Only simpleperf reads this copy of the symbols, and it would double the file.
            sections.retain(|(bit, _)| *bit != features::FILE);
            sections.push(self.compression_section());
            write_at(&mut self.file, 0, &self.header.to_bytes())?;
        }
        let bytes = self.header.add_features(sections);
        write_at(&mut self.file, self.header.data.end(), &bytes)?;
        let mut start = self.header.to_bytes();
        if self.header.has_feature(features::TRACING_DATA) {
            let (_, with_tracepoints) = Header::with_events(&self.events);
            start.extend_from_slice(&with_tracepoints[start.len()..]);
        }
        write_at(&mut self.file, 0, &start)?;
        Ok(self.header.data.end() + bytes.len() as u64)
    }

    fn queue(&mut self, entry: Entry) {
        match &mut self.compression {
            Some(compression) => entry.put(&mut compression.journal),
            None => self.queue_plain(entry),
        }
    }

    fn queue_wait_stacks(&mut self) {
        if !self.wait_stacks.is_empty() {
            let value = std::mem::take(&mut self.wait_stacks).to_bytes();
            let name = WAIT_STACKS.to_owned();
            self.queue(Entry::Attachment(Named { name, value }));
        }
    }

    fn queue_plain(&mut self, entry: Entry) {
        self.journal_index.put_u64(self.bytes_written());
        entry.put(&mut self.pending);
    }

    fn journal(&mut self, entry: Entry) -> io::Result<()> {
        self.queue(entry);
        self.flush_if_full()
    }

    fn flush_if_full(&mut self) -> io::Result<()> {
        if self.waiting_bytes() < FLUSH_SIZE {
            return Ok(());
        }
        self.compress();
        // perf holds every record in memory until a round ends.
        put_record(&mut self.pending, kind::FINISHED_ROUND, 0, |_| {});
        self.flush()
    }

    fn waiting_bytes(&self) -> usize {
        let compression = self.compression.as_ref();
        self.pending.len() + compression.map_or(0, |it| it.records.len() + it.journal.len())
    }

    /// The journal goes first, so that symbols reach the file before their samples.
    fn compress(&mut self) {
        let Some(mut compression) = self.compression.take() else {
            return;
        };
        if !compression.journal.is_empty() {
            let frames: Vec<_> =
                compress::frames(&mut compression.packer, &compression.journal).collect();
            self.queue_plain(Entry::Compressed(frames.concat()));
        }
        compress::put_records(
            &mut compression.packer,
            &compression.records,
            &mut self.pending,
        );
        compression.plain_bytes += (compression.journal.len() + compression.records.len()) as u64;
        compression.journal.clear();
        compression.records.clear();
        self.compression = Some(compression);
    }

    fn compression_section(&self) -> (u8, Vec<u8>) {
        let plain_bytes = self.compression.as_ref().map_or(0, |it| it.plain_bytes);
        let ratio = (plain_bytes / self.bytes_written()).max(1);
        (features::COMPRESSED, compress::section(ratio as u32))
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.compression.is_none() {
            self.append_pending()?;
            return write_at(&mut self.file, 0, &self.header.to_bytes());
        }
        // perf cannot decompress without the feature section, so one follows the data at all
        // times but while new records take its place.
        self.compress();
        write_at(&mut self.file, 0, &self.header.to_bytes())?;
        let appended = self.append_pending();
        let mut header = self.header.clone();
        let section = header.add_features(vec![self.compression_section()]);
        write_at(&mut self.file, header.data.end(), &section)?;
        write_at(&mut self.file, 0, &header.to_bytes())?;
        appended
    }

    fn append_pending(&mut self) -> io::Result<()> {
        write_at(&mut self.file, self.header.data.end(), &self.pending)?;
        self.header.data.size += self.pending.len() as u64;
        self.pending.clear();
        Ok(())
    }
}

impl Drop for Writer {
    /// Keeps the last records of a recorder that gives up early.
    fn drop(&mut self) {
        let _ = self.checkpoint();
    }
}

fn checked(events: &[Event]) -> io::Result<Vec<Event>> {
    if events.is_empty() {
        return Err(invalid("a recording needs an event"));
    }
    if events.len() > 1 && IdPosition::common_to(events).is_none() {
        return Err(invalid(
            "several events need their ids in the same place of a record",
        ));
    }
    Ok(with_ids(events))
}

/// Records name their event by id, so an event without one gets an unused one.
fn with_ids(events: &[Event]) -> Vec<Event> {
    let is_unused = |id: &u64| events.iter().all(|event| !event.ids.contains(id));
    let mut unused = (1..).filter(is_unused);
    let mut events = events.to_vec();
    for event in events.iter_mut().filter(|event| event.ids.is_empty()) {
        event.ids.extend(unused.next());
    }
    events
}

/// perf refuses a whole file that has a tracepoint but no section with its format, as an
/// unfinished one would. It reads the samples of a raw event.
fn with_tracepoints_as_raw(events: &[Event]) -> Vec<Event> {
    let mut events = events.to_vec();
    for event in &mut events {
        if event.attr.kind() == event_names::TRACEPOINT {
            event.attr.set_kind(event_names::RAW);
        }
    }
    events
}

pub(crate) fn write_at(file: &mut File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(bytes)
}

fn invalid(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, what)
}
