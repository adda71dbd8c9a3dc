//! The layout of ART's method traces, versions 1 to 3. `blocks` has the later ones.
//!
//! A plain trace is a text with the names of threads and methods, a binary header, and records. A
//! streamed one begins with the header, announces names between its records, and ends with the text.

mod blocks;

use rustc_hash::FxHashMap;

const TEXT_START: &[u8] = b"*version\n";
const TEXT_END: &[u8] = b"\n*end\n";
const MAGIC: &[u8] = b"SLOW";
const STREAMED: u16 = 0xf0;
const ACTION_BITS: u32 = 3;

/// Enough of a file for [`is_method_trace`].
pub const HEAD_LENGTH: usize = TEXT_START.len();

/// Takes the start of a file.
pub fn is_method_trace(head: &[u8]) -> bool {
    // The version's high byte tells the header from a text that happens to begin so.
    head.starts_with(TEXT_START) || head.starts_with(MAGIC) && head.get(5) == Some(&0)
}

/// What the times of a record are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Clocks {
    /// The thread's CPU time, then the time of day.
    Both,
    Wall,
    ThreadCpu,
    /// One of the two. Only the text tells which, and a streamed trace may end before that.
    #[default]
    Unknown,
}

#[derive(Debug, Clone, Copy)]
pub struct Record {
    pub thread: u16,
    pub method: u32,
    pub is_entry: bool,
    /// In microseconds, which wrap. With one clock, both are the same.
    pub times: [u32; 2],
}

#[derive(Debug, Default)]
pub struct Trace {
    pub clocks: Clocks,
    /// In microseconds. Which clock that is depends on the version of Android.
    pub start: u64,
    pub elapsed: u64,
    pub pid: u32,
    /// The whole id and the name, by the low half of the id, which is all that records have.
    pub threads: FxHashMap<u16, (u32, String)>,
    /// As `package.Class.method`.
    pub methods: FxHashMap<u32, String>,
    pub records: Vec<Record>,
    /// Whether ART stopped early, since its buffer was full.
    pub has_overflowed: bool,
    /// Whether the file ends too soon, or is damaged from some place on.
    pub is_cut: bool,
    /// Whether ART traced in its mode of low overhead.
    pub is_imprecise: bool,
    stated_records: Option<usize>,
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    /// A little-endian number of up to 8 bytes.
    fn number(&mut self, size: usize) -> Option<u64> {
        let bytes = self.bytes(size)?.iter().rev();
        Some(bytes.fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn text(&mut self, size_of_length: usize) -> Option<String> {
        let length = self.number(size_of_length)? as usize;
        Some(String::from_utf8_lossy(self.bytes(length)?).into_owned())
    }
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

    fn read_text(&mut self, text: &str) {
        let mut part = "";
        for line in text.lines() {
            match part {
                _ if line.starts_with('*') => part = line,
                "*version" => self.read_key(line),
                "*methods" => self.add_method(line),
                "*threads" => {
                    let (id, name) = line.split_once('\t').unwrap_or_default();
                    id.parse()
                        .into_iter()
                        .for_each(|id| self.add_thread(id, name));
                }
                _ => {}
            }
        }
    }

    fn read_key(&mut self, line: &str) {
        match line.split_once('=').unwrap_or_default() {
            ("clock", "dual") => self.clocks = Clocks::Both,
            ("clock", "wall" | "global") => self.clocks = Clocks::Wall,
            ("clock", "thread-cpu") => self.clocks = Clocks::ThreadCpu,
            ("data-file-overflow", value) => self.has_overflowed = value == "true",
            ("elapsed-time-usec", value) => self.elapsed = value.parse().unwrap_or(0),
            ("elapsed-time-nsec", value) => self.elapsed = value.parse().unwrap_or(0) / 1000,
            ("is_precise_trace", value) => self.is_imprecise = value == "false",
            ("num-method-calls", value) => self.stated_records = value.parse().ok(),
            ("pid", value) => self.pid = value.parse().unwrap_or(0),
            _ => {}
        }
    }

    /// ART names a thread again as it shuts down, so the first name stays.
    fn add_thread(&mut self, id: u32, name: &str) {
        let known = (self.threads.entry(id as u16)).or_insert_with(|| (id, name.to_owned()));
        known.0 = known.0.max(id);
    }

    /// The columns are the id, the class, the name, the signature and the file.
    fn add_method(&mut self, line: &str) {
        let mut columns = line.trim_end_matches('\n').split('\t');
        let mut method = || {
            let digits = columns.next()?.trim_start_matches("0x");
            let id = u32::from_str_radix(digits, 16).ok()?;
            let class = columns.next()?.replace('/', ".");
            Some((id, format!("{class}.{}", columns.next()?)))
        };
        self.methods.extend(method());
    }
}
