//! Opens a recording. Its records stay in the mapped file, and are parsed as they are visited.

pub(crate) mod appended;
pub(crate) mod deliver;
mod description;
mod event_map;
mod file;
mod in_band;
mod packed;
mod unpack;
mod walk;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use self::description::{Description, Ending};
use self::event_map::EventMap;
use crate::attr::Event;
use crate::bytes::{Cursor, text};
use crate::contents::{BuildIdEntry, Dialect, EmbeddedBinary, Host, RecordStats, Tracepoint};
use crate::error::{Error, Fault};
use crate::features;
use crate::header::{Header, Span};
use crate::prefetch::prefetch_all;
use crate::progress::Progress;
use crate::record::Record;
use crate::record::raw::RawRecord;

pub(crate) use self::file::main_file;
use self::walk::Walk;

/// How much of a file that is read in order stays in memory.
const RESIDENT_BYTES: usize = 4 << 20;
/// The CPU's own reading ahead stops at the end of each page.
const FETCH_DISTANCE: usize = 4096;

pub(crate) const KALLSYMS_ATTACHMENT: &str = "kallsyms";

/// A perf.data file, whoever wrote it and however far they got.
pub struct Recording {
    path: PathBuf,
    bytes: file::Bytes,
    about: Description,
    event_map: EventMap,
    progress: Progress,
}

/// A record as it lies in the file.
#[derive(Debug)]
pub struct StoredRecord<'a> {
    pub span: Span,
    pub kind: u32,
    /// `None` if its id belongs to no event.
    pub event: Option<usize>,
    /// `None` if it has no event, or is shorter than its fields.
    pub record: Option<Record<'a>>,
}

impl Recording {
    /// `-` is standard input.
    pub fn open(path: impl AsRef<Path>) -> Result<Recording, Error> {
        let path = path.as_ref();
        Recording::parse(path, file::load(path)?)?.caught_up()
    }

    /// A running recorder may have added records, and counted them in the header, just after the
    /// file was mapped. The file then seems cut short, and is mapped again.
    fn caught_up(self) -> Result<Recording, Error> {
        match self.about.is_shorter_than_stated() && file::has_grown(&self.path, &self.bytes) {
            true => Recording::parse(&self.path, file::load(&self.path)?),
            false => Ok(self),
        }
    }

    fn parse(path: &Path, bytes: file::Bytes) -> Result<Recording, Error> {
        let (recorded, added) = appended::split(&bytes);
        let mut about = Description::read(recorded, &file::load_parts(path)?)
            .map_err(|fault| fault.at(path))?;
        about.attachments.extend(added);
        let event_map = EventMap::new(&about.events).map_err(|fault| fault.at(path))?;
        Ok(Recording {
            path: path.to_owned(),
            bytes,
            about,
            event_map,
            progress: Progress::default(),
        })
    }

    /// One that holds nothing. It stands in where samples come from a file of another kind.
    pub fn blank(path: &Path) -> Recording {
        let about = Description::blank();
        Recording {
            path: path.to_owned(),
            bytes: file::Bytes::Streamed(Vec::new()),
            event_map: EventMap::new(&about.events).expect("one event needs no ids"),
            about,
            progress: Progress::default(),
        }
    }

    /// Has each [`Recording::read`] count as a pass of `progress`.
    pub fn watched_by(mut self, progress: &Progress) -> Recording {
        self.progress = progress.clone();
        self
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// When the file last changed. A copy may seem younger, and a pipe has no age.
    pub fn written(&self) -> Option<SystemTime> {
        file::written(&self.path)
    }

    /// Only Linux perf stores it.
    pub fn host_name(&self) -> Option<String> {
        let section = self.about.section(&self.bytes, features::HOSTNAME)?;
        Cursor(section).sized().map(text)
    }

    /// Never empty.
    pub fn events(&self) -> &[Event] {
        &self.about.events
    }

    pub fn dialect(&self) -> Dialect {
        self.about.dialect
    }

    pub fn host(&self) -> &Host {
        &self.about.contents.host
    }

    pub fn meta(&self) -> &BTreeMap<String, String> {
        &self.about.contents.meta
    }

    /// The recorder's last totals. Linux perf keeps none.
    pub fn stats(&self) -> Option<&RecordStats> {
        self.about.contents.stats.as_ref()
    }

    pub fn binaries(&self) -> &[EmbeddedBinary] {
        &self.about.contents.binaries
    }

    pub fn build_ids(&self) -> &[BuildIdEntry] {
        &self.about.build_ids
    }

    /// The recorded machine's `/proc/kallsyms`, if the file carries it.
    pub fn kallsyms(&self) -> Option<&[u8]> {
        let own = self.about.contents.kallsyms.as_deref();
        own.or_else(|| self.attachments(KALLSYMS_ATTACHMENT).next())
    }

    /// Where dex files begin inside the binary with this path.
    pub fn dex_offsets(&self, path: &[u8]) -> &[u64] {
        self.about
            .contents
            .dex_offsets
            .get(path)
            .map_or(&[], Vec::as_slice)
    }

    /// The index of the event that a counter's id belongs to.
    pub fn event_of_id(&self, id: u64) -> Option<usize> {
        self.event_map.event_of_id(id)
    }

    /// The formats of the tracepoints that were recorded.
    pub fn tracepoints(&self) -> &[Tracepoint] {
        &self.about.contents.tracepoints
    }

    /// The attachments of one kind, in the order in which they were added.
    pub fn attachments<'a>(&'a self, kind: &str) -> impl Iterator<Item = &'a [u8]> {
        let matching = self.all_attachments().filter(move |(it, _)| *it == kind);
        matching.map(|(_, bytes)| bytes)
    }

    /// Each attachment with its kind.
    pub fn all_attachments(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let attachments = self.about.attachments.iter();
        attachments.map(|it| (it.name.as_str(), it.value.as_slice()))
    }

    /// If not, the callers in a chain already point into their call instructions.
    pub fn callers_are_return_addresses(&self) -> bool {
        !self.about.callers_moved_into_call
    }

    pub fn header(&self) -> &Header {
        &self.about.header
    }

    /// The feature sections that are wholly in the file, by their bit.
    pub fn features(&self) -> &BTreeMap<u8, Span> {
        &self.about.sections
    }

    /// Visits every record in file order, also those that [`Recording::read`] leaves out or
    /// refuses. Returns warnings about the file's state.
    pub fn inspect<E>(
        &self,
        mut visit: impl FnMut(&StoredRecord) -> Result<(), E>,
    ) -> Result<Vec<String>, E> {
        let (mut event_map, mut outcome) = (self.event_map.clone(), Ok(()));
        let ending = self.in_file_order(|offset, raw| {
            if outcome.is_err() {
                return;
            }
            event_map.learn(raw);
            let event = event_map.event_of(raw);
            outcome = visit(&StoredRecord {
                span: Span {
                    offset: offset as u64,
                    size: raw.size() as u64,
                },
                kind: raw.kind,
                event,
                record: event.and_then(|event| Record::from_raw(&self.events()[event].attr, raw)),
            });
        });
        outcome.map(|()| match ending {
            Ok(ending) => self.about.warnings(&ending),
            Err(fault) => vec![fault.at(&self.path).to_string()],
        })
    }

    /// Each record comes with its offset. In a compressed file, that counts unpacked bytes.
    fn in_file_order(&self, mut visit: impl FnMut(usize, RawRecord)) -> Result<Ending, Fault> {
        let (pass, mut released) = (self.progress.begin_pass(), 0);
        let mut reach = |offset: usize| {
            if offset - released >= RESIDENT_BYTES {
                self.bytes.release(released..offset);
                released = offset;
                pass.reach(offset, self.records().len());
            }
        };
        let mut visit_all =
            |records: &[u8], walk: &mut Walk, start: usize, reach: &mut dyn FnMut(usize)| {
                for (offset, raw) in walk {
                    reach(offset);
                    let ahead = records.get(offset + FETCH_DISTANCE..).unwrap_or_default();
                    prefetch_all(&ahead[..raw.size().min(FETCH_DISTANCE).min(ahead.len())]);
                    visit(start + offset, raw);
                }
            };
        if !self.about.is_packed {
            let mut walk = self.walk();
            visit_all(self.records(), &mut walk, 0, &mut reach);
            return Ok(Ending::from(&walk));
        }
        let mut start = self.about.data.start;
        let is_sound = packed::read(&self.bytes, self.about.data.clone(), |piece| {
            visit_all(
                piece.records(),
                &mut Walk::over(piece.records()),
                start,
                &mut drop,
            );
            start += piece.records().len();
            reach(piece.file_offset);
        })?;
        Ok(self.about.packed_ending(is_sound))
    }

    fn walk(&self) -> Walk<'_> {
        self.about.walk(&self.bytes)
    }

    /// The bytes that a walk's offsets count.
    fn records(&self) -> &[u8] {
        self.about.unpacked.as_deref().unwrap_or(&self.bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Attr, Writer};

    #[test]
    fn a_file_that_grows_as_it_is_opened_is_not_cut_short() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let event = Event {
            name: "task-clock".to_owned(),
            attr: Attr::from_bytes(&[]),
            ids: Vec::new(),
        };
        let mut writer = Writer::new(file.reopen().unwrap(), &[event]).unwrap();
        let mapped = file::load(file.path()).unwrap();
        writer.add_attachment("late", b"frames").unwrap();
        writer.checkpoint().unwrap();

        let behind = Recording::parse(file.path(), mapped).unwrap();
        assert!(behind.about.is_shorter_than_stated());
        let recording = behind.caught_up().unwrap();
        assert!(!recording.about.is_shorter_than_stated());
        assert!(recording.attachments("late").eq([b"frames"]));
    }
}
