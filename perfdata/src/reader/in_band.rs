//! Records that describe the recording: perf's in a pipe, and simpleperf's private ones.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::walk::Walk;
use crate::attr::{Attr, Event};
use crate::bytes::{Cursor, Words, text, until_nul};
use crate::contents::{
    BinaryKind, BuildIdEntry, Contents, EmbeddedBinary, EmbeddedSymbol, Segment,
};
use crate::error::Fault;
use crate::features::{perf, tracing_data};
use crate::header::{self, Header, Span};
use crate::record::raw::{RawRecord, kind};

/// The kind of EVENT_UPDATE that names its event.
const UPDATE_NAME: u64 = 2;
const KSYMBOL_UNREGISTER: u16 = 1;

type Sections = BTreeMap<u8, Span>;

/// What a file's header would say, from the records of a pipe.
pub fn read_pipe(file: &[u8]) -> Result<(Header, Vec<Event>, Sections), Fault> {
    let (mut events, mut sections) = (Vec::new(), BTreeMap::new());
    let mut header = Header::default();
    header.data.offset = header::PIPE_SIZE as u64;
    header.data.size = (file.len() - header::PIPE_SIZE) as u64;
    for (offset, raw) in Walk::new(file, header::PIPE_SIZE..file.len()) {
        let mut body = Cursor(raw.body);
        match raw.kind {
            kind::ATTR => {
                events.push(event(raw.body).ok_or(Fault::Damaged("an event is not valid"))?);
            }
            kind::FEATURE => {
                let bit = body.u64().and_then(|bit| u8::try_from(bit).ok());
                // The list ends with an empty record for the first bit that perf does not know.
                if let Some(bit) = bit.filter(|_| !body.0.is_empty()) {
                    let size = body.0.len() as u64;
                    let offset = (offset + raw.size()) as u64 - size;
                    sections.insert(bit, Span { offset, size });
                    header.set_feature(bit);
                }
            }
            _ => {}
        }
    }
    if events.is_empty() {
        return Err(Fault::Damaged(
            "it was written to a pipe, and ends before its events",
        ));
    }
    Ok((header, events, sections))
}

/// A pipe states no size, but perf ends each batch of samples with the end of a round.
pub fn ends_within_round(walk: Walk) -> bool {
    // Old versions of perf, and `perf inject`, may write no rounds at all.
    let (mut has_rounds, mut is_open) = (false, false);
    for (_, raw) in walk {
        match raw.kind {
            kind::FINISHED_ROUND => (has_rounds, is_open) = (true, false),
            kind::SAMPLE => is_open = true,
            _ => {}
        }
    }
    has_rounds && is_open
}

fn event(body: &[u8]) -> Option<Event> {
    let size = Cursor(body.get(4..)?).u32()? as usize;
    let (attr, ids) = body.split_at_checked(size.max(header::MIN_ATTR_SIZE))?;
    Some(Event {
        name: String::new(),
        attr: Attr::from_bytes(attr),
        ids: Words::new(ids).iter().collect(),
    })
}

/// Code that the kernel generated, such as a BPF program.
pub struct KernelCode<'a> {
    pub start: u64,
    pub len: u64,
    pub is_removed: bool,
    pub name: &'a [u8],
}

impl<'a> KernelCode<'a> {
    pub fn parse(body: &'a [u8]) -> Option<Self> {
        let mut body = Cursor(body);
        let (start, len, _kind) = (body.u64()?, body.u32()?.into(), body.u16()?);
        Some(KernelCode {
            start,
            len,
            is_removed: body.u16()? & KSYMBOL_UNREGISTER != 0,
            name: until_nul(body.0),
        })
    }
}

/// Adds what such records say to a file's description.
pub struct Gatherer<'a> {
    events: &'a mut [Event],
    contents: &'a mut Contents,
    build_ids: &'a mut Vec<BuildIdEntry>,
    /// Indexes of binaries, by the id in their DSO record.
    dsos: FxHashMap<u64, usize>,
    /// Indexes of binaries, by their one symbol.
    kernel_code: FxHashMap<Vec<u8>, usize>,
}

impl<'a> Gatherer<'a> {
    pub fn new(
        events: &'a mut [Event],
        contents: &'a mut Contents,
        build_ids: &'a mut Vec<BuildIdEntry>,
    ) -> Self {
        Gatherer {
            events,
            contents,
            build_ids,
            dsos: FxHashMap::default(),
            kernel_code: FxHashMap::default(),
        }
    }

    /// `payload` is what follows the record outside its size. `None` if the record is damaged.
    pub fn take(&mut self, raw: RawRecord, payload: &[u8]) -> Option<()> {
        let mut body = Cursor(raw.body);
        let binaries = &mut self.contents.binaries;
        match raw.kind {
            kind::KERNEL_SYMBOL => self.contents.kallsyms = Some(until_nul(body.sized()?).to_vec()),
            kind::DSO => {
                let kind = BinaryKind::from_number(body.u64()?.try_into().ok()?);
                let (id, address) = (body.u64()?, body.u64()?);
                let segment = (kind == BinaryKind::Elf).then_some(Segment {
                    file_offset: Segment::UNKNOWN_OFFSET,
                    address,
                    size: u64::MAX,
                });
                self.dsos.insert(id, binaries.len());
                binaries.push(EmbeddedBinary {
                    path: until_nul(body.0).to_vec(),
                    kind,
                    segments: segment.into_iter().collect(),
                    ..EmbeddedBinary::default()
                });
            }
            kind::SYMBOL => {
                let (address, size, dso) = (body.u64()?, body.u64()?, body.u64()?);
                let name = until_nul(body.0).to_vec();
                let symbols = &mut binaries[*self.dsos.get(&dso)?].symbols;
                symbols.push(EmbeddedSymbol {
                    address,
                    size,
                    name,
                });
            }
            kind::KSYMBOL => self.add_kernel_code(&KernelCode::parse(raw.body)?),
            kind::TRACING_DATA | kind::SIMPLEPERF_TRACING_DATA => {
                let data = if payload.is_empty() {
                    body.sized()?
                } else {
                    payload
                };
                tracing_data::decode(data, &mut self.contents.tracepoints)?;
            }
            kind::BUILD_ID => perf::decode_build_id(raw, self.build_ids)?,
            kind::EVENT_UPDATE if body.u64()? == UPDATE_NAME => {
                let id = body.u64()?;
                if let Some(event) = self.events.iter_mut().find(|it| it.ids.contains(&id)) {
                    event.name = text(body.0);
                }
            }
            _ => {}
        }
        Some(())
    }

    /// As in perf, each piece of code is a module of one function.
    fn add_kernel_code(&mut self, code: &KernelCode) {
        let binaries = &mut self.contents.binaries;
        let entry = self.kernel_code.entry(code.name.to_vec());
        let index = *entry.or_insert_with_key(|name| {
            binaries.push(EmbeddedBinary {
                path: name.clone(),
                kind: BinaryKind::KernelModule,
                symbols: vec![EmbeddedSymbol {
                    name: name.clone(),
                    ..EmbeddedSymbol::default()
                }],
                ..EmbeddedBinary::default()
            });
            binaries.len() - 1
        });
        let symbol = &mut binaries[index].symbols[0];
        symbol.size = symbol.size.max(code.len);
    }
}
