//! What all versions of a method trace hold, and the text with its names.

use rustc_hash::FxHashMap;

pub const ACTION_BITS: u32 = 3;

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
    pub(super) stated_records: Option<usize>,
}

pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    /// A little-endian number of up to 8 bytes.
    pub fn number(&mut self, size: usize) -> Option<u64> {
        let bytes = self.bytes(size)?.iter().rev();
        Some(bytes.fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    pub fn text(&mut self, size_of_length: usize) -> Option<String> {
        let length = self.number(size_of_length)? as usize;
        Some(String::from_utf8_lossy(self.bytes(length)?).into_owned())
    }
}

impl Trace {
    pub(super) fn read_text(&mut self, text: &str) {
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
    pub(super) fn add_thread(&mut self, id: u32, name: &str) {
        let known = (self.threads.entry(id as u16)).or_insert_with(|| (id, name.to_owned()));
        known.0 = known.0.max(id);
    }

    /// The columns are the id, the class, the name, the signature and the file.
    pub(super) fn add_method(&mut self, line: &str) {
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
