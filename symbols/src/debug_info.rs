//! Source lines and inlined calls from DWARF or a PDB file. Each unit is parsed when first asked about.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use addr2line::{LookupContinuation, LookupResult};
use gimli::DwarfSections;

use crate::binary::Binary;
use crate::build_id::BuildId;
use crate::bytes::Bytes;
use crate::dwarf_sections::{Reader, read_section, reader};
use crate::names::printable;
use crate::paths::{path_from, show};
use crate::source_evidence::{EvidenceReader, SourceEvidence};
use crate::source_frame::SourceFrame;
use crate::split_dwarf::SplitUnits;

/// The addresses that a thread takes at a time: many, since two threads may each parse the unit
/// at their border.
#[cfg(feature = "parallel")]
const PART: usize = 1024;
/// The addresses whose frames are held at a time.
#[cfg(feature = "parallel")]
const BATCH: usize = 64 * PART;

/// The units that were parsed so far. It serves one thread at a time.
type Context = addr2line::Context<Reader>;

pub struct DebugInfo {
    sections: DwarfSections<Bytes>,
    shared_sections: Option<DwarfSections<Bytes>>,
    idle: Mutex<Vec<Context>>,
    split: SplitUnits,
    evidence: EvidenceReader,
    missing_shared_file: Option<PathBuf>,
    shift: u64,
    #[cfg(feature = "windows")]
    pdb: Option<crate::pdb_lines::PdbLines>,
}

impl DebugInfo {
    /// `None` if the binary has no readable lines.
    pub fn new(binary: &Binary) -> Option<DebugInfo> {
        DebugInfo::with_search(binary, &[], |_| None)
    }

    /// For DWARF that goes on in other files: `folders` may hold its `.dwo` and `.dwp` files,
    /// and `find_shared` finds the file into which `dwz` moved what several binaries share.
    pub fn with_search(
        binary: &Binary,
        folders: &[PathBuf],
        find_shared: impl FnOnce(&BuildId) -> Option<Arc<Binary>>,
    ) -> Option<DebugInfo> {
        if !binary.has_lines() {
            return None;
        }
        let load =
            |file: &Binary| DwarfSections::load(|id| read_section(file, id, Some(id.name())));
        let (mut shared_sections, mut missing_shared_file) = (None, None);
        if let Some((path, build_id)) = shared_file_link(binary) {
            let linked = Binary::open_unheld(&path).ok().map(Arc::new);
            let linked = linked.filter(|it| it.build_id().as_ref() == Some(&build_id));
            match linked.or_else(|| find_shared(&build_id)) {
                Some(shared) => shared_sections = Some(load(&shared).ok()?),
                None => missing_shared_file = Some(path),
            }
        }
        let info = DebugInfo {
            sections: load(binary).ok()?,
            shared_sections,
            idle: Mutex::default(),
            split: SplitUnits::new(binary, folders),
            evidence: EvidenceReader::default(),
            missing_shared_file,
            shift: binary.headers.pe().map_or(0, |it| it.image_base),
            #[cfg(feature = "windows")]
            pdb: (binary
                .is_pdb()
                .then(|| crate::pdb_lines::PdbLines::new(binary.shared())))
            .flatten(),
        };
        info.with_context(|_| ()).map(|()| info)
    }

    /// Adds `shift` to each address asked about, for code that ran away from where it was linked.
    pub fn shifted(self, shift: u64) -> DebugInfo {
        DebugInfo {
            shift: self.shift.wrapping_add(shift),
            ..self
        }
    }

    /// The functions active at `address`, innermost first: all but the last were inlined. A
    /// caller's line is that of its call. Empty where the DWARF is silent or damaged.
    pub fn frames(&self, address: u64) -> Vec<SourceFrame> {
        self.frames_of_part(&[address]).remove(0)
    }

    /// The same for each address, on all cores. Sorted addresses share their units.
    #[cfg(feature = "parallel")]
    pub fn frames_of_all(
        &self,
        mut addresses: impl Iterator<Item = u64>,
    ) -> impl Iterator<Item = Vec<SourceFrame>> {
        let batches =
            std::iter::repeat_with(move || Vec::from_iter(addresses.by_ref().take(BATCH)));
        batches.take_while(|it| !it.is_empty()).flat_map(|batch| {
            let parts: Vec<_> = batch.chunks(PART).collect();
            let frames = crate::parallel::map(&parts, || (), |(), part| self.frames_of_part(part));
            frames.into_iter().flatten()
        })
    }

    /// The files that were needed so far, and are absent or of another build. Safe to print.
    pub fn missing_files(&self) -> Vec<String> {
        let split = self.split.missing();
        let all = self.missing_shared_file.iter().chain(split.iter());
        all.map(|path| show(path)).collect()
    }

    /// What is known of the text of a file in the frames at `address`.
    pub fn source_evidence(&self, address: u64, file: &str) -> Option<SourceEvidence> {
        let address = address.wrapping_add(self.shift);
        self.with_context(|context| {
            self.evidence
                .read(self.finish(context.find_dwarf_and_unit(address))?, file)
        })?
    }

    /// `None` if the list of units is damaged.
    fn with_context<T>(&self, work: impl FnOnce(&Context) -> T) -> Option<T> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let context = spare.or_else(|| {
            let shared = self.shared_sections.as_ref();
            let dwarf = (self.sections).borrow_with_sup(shared, |it| reader(it.clone()));
            Context::from_dwarf(dwarf).ok()
        })?;
        let result = work(&context);
        idle().push(context);
        Some(result)
    }

    fn frames_of_part(&self, addresses: &[u64]) -> Vec<Vec<SourceFrame>> {
        #[cfg(feature = "windows")]
        if let Some(frames) = self.pdb.as_ref().and_then(|it| it.frames(addresses)) {
            return frames;
        }
        let found = self.with_context(|context| {
            let shifted = addresses.iter().map(|it| it.wrapping_add(self.shift));
            let frames = shifted.map(|it| self.try_frames(context, it).unwrap_or_default());
            frames.collect()
        });
        found.unwrap_or_else(|| vec![Vec::new(); addresses.len()])
    }

    fn finish<L: LookupContinuation<Buf = Reader>>(
        &self,
        mut lookup: LookupResult<L>,
    ) -> L::Output {
        loop {
            match lookup {
                LookupResult::Output(found) => return found,
                LookupResult::Load { load, continuation } => {
                    lookup = continuation.resume(self.split.load(&load).map(Arc::new));
                }
            }
        }
    }

    fn try_frames(&self, context: &Context, address: u64) -> gimli::Result<Vec<SourceFrame>> {
        let mut found = self.finish(context.find_frames(address))?;
        let mut frames = Vec::new();
        while let Some(frame) = found.next()? {
            let location = frame.location.as_ref();
            let file = location.and_then(|location| location.file);
            frames.push(SourceFrame {
                function: frame.function.map(|function| function.name.to_vec()),
                file: file.map(|file| printable(file.as_bytes()).into_owned()),
                // Line 0 marks code that belongs to no one line.
                line: location.and_then(|l| l.line).filter(|&line| line != 0),
            });
        }
        Ok(frames)
    }
}

fn shared_file_link(binary: &Binary) -> Option<(PathBuf, BuildId)> {
    let link = binary.section(".gnu_debugaltlink")?.data;
    let (path, build_id) = link.split_at(memchr::memchr(0, &link)?);
    // A relative path starts from the file itself, not from a link to it in `.build-id/`.
    let own = binary.path().and_then(|path| path.canonicalize().ok());
    let path = own
        .unwrap_or_default()
        .with_file_name("")
        .join(path_from(path));
    Some((path, BuildId::new(&build_id[1..])?))
}
