//! The layout of ART's method traces, versions 1 to 3. `blocks` has the later ones.
//!
//! A plain trace is a text with the names of threads and methods, a binary header, and records. A
//! streamed one begins with the header, announces names between its records, and ends with the text.

mod blocks;
mod trace;

use self::trace::{ACTION_BITS, Cursor, Record};
pub use self::trace::{Clocks, Trace};

const TEXT_START: &[u8] = b"*version\n";
const TEXT_END: &[u8] = b"\n*end\n";
const MAGIC: &[u8] = b"SLOW";
const STREAMED: u16 = 0xf0;

/// Enough of a file for [`is_method_trace`].
pub const HEAD_LENGTH: usize = TEXT_START.len();

/// Takes the start of a file.
pub fn is_method_trace(head: &[u8]) -> bool {
    // The version's high byte tells the header from a text that happens to begin so.
    head.starts_with(TEXT_START) || head.starts_with(MAGIC) && head.get(5) == Some(&0)
}

struct Layout {
    is_streamed: bool,
    thread_bytes: usize,
    has_two_clocks: bool,
    record_bytes: usize,
}

impl Trace {
    /// The error says why nothing can be read.
    pub fn parse(file: &[u8]) -> Result<Trace, String> {
        let (mut trace, mut rest) = (Trace::default(), Cursor(file));
        if file.starts_with(TEXT_START) {
            let end = memchr::memmem::find(file, TEXT_END).ok_or("it ends among its names")?;
            let (text, binary) = file.split_at(end + TEXT_END.len());
            trace.read_text(&String::from_utf8_lossy(text));
            rest = Cursor(binary);
        }
        if let Some(&[stored, 0]) = file.strip_prefix(MAGIC).and_then(<[u8]>::first_chunk)
            && let version @ (4 | 5) = u16::from(stored) & !STREAMED
        {
            return blocks::read(&mut trace, file, version).map(|()| trace);
        }
        let layout = trace.read_header(&mut rest)?;
        let has_ended = trace.read_records(rest, &layout).is_some();
        let is_short = (trace.stated_records).is_some_and(|it| it > trace.records.len());
        trace.is_cut = !has_ended || is_short;
        trace.clocks = match (layout.has_two_clocks, trace.clocks) {
            (true, _) => Clocks::Both,
            (false, Clocks::Both) => return Err("it lacks one of the clocks that it names".into()),
            (false, stated) => stated,
        };
        Ok(trace)
    }

    fn read_header(&mut self, rest: &mut Cursor) -> Result<Layout, String> {
        let damaged = || "its header is cut or damaged".to_owned();
        let mut header = Cursor(rest.0.strip_prefix(MAGIC).ok_or_else(damaged)?);
        let mut field = |size| header.number(size).ok_or_else(damaged);
        let stored = field(2)? as u16;
        let is_streamed = stored & STREAMED == STREAMED;
        let version = if is_streamed {
            stored - STREAMED
        } else {
            stored
        };
        if !(1..=3).contains(&version) {
            return Err(format!(
                "it is of version {version}, and only 1 to 5 are known; {}",
                blocks::NEXT_STEP
            ));
        }
        let length = field(2)? as usize;
        self.start = field(8)?;
        let record_bytes = match version {
            1 => 9,
            2 => 10,
            _ => field(2)? as usize,
        };
        if length < 16 || version == 3 && record_bytes < 10 || rest.bytes(length).is_none() {
            return Err(damaged());
        }
        let is_single = matches!(self.clocks, Clocks::Wall | Clocks::ThreadCpu);
        Ok(Layout {
            is_streamed,
            thread_bytes: if version == 1 { 1 } else { 2 },
            has_two_clocks: record_bytes >= 14 && !is_single,
            record_bytes,
        })
    }

    /// `None` if they do not end as they should.
    fn read_records(&mut self, mut rest: Cursor, layout: &Layout) -> Option<()> {
        while layout.is_streamed || !rest.0.is_empty() {
            let thread = rest.number(layout.thread_bytes)? as u16;
            if layout.is_streamed && thread == 0 {
                match rest.number(1)? {
                    1 => self.add_method(&rest.text(2)?),
                    2 => self.add_thread(rest.number(2)? as u32, &rest.text(2)?),
                    3 => return rest.text(4).map(|text| self.read_text(&text)),
                    _ => return None,
                }
                continue;
            }
            let mut fields = Cursor(rest.bytes(layout.record_bytes - layout.thread_bytes)?);
            let (word, first) = (fields.number(4)? as u32, fields.number(4)? as u32);
            let second = fields.number(4).filter(|_| layout.has_two_clocks);
            // 1 is a return, 2 an exception, and 3 has no meaning.
            (word & ACTION_BITS != 3).then_some(())?;
            self.records.push(Record {
                thread,
                method: word & !ACTION_BITS,
                is_entry: word & ACTION_BITS == 0,
                times: [first, second.map_or(first, |it| it as u32)],
            });
        }
        Some(())
    }
}
