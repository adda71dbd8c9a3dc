//! The functions that a JIT compiler announces, in a `perf-PID.map` or a jitdump file.
//!
//! A compiler reuses the addresses of code that it dropped. A jitdump says when each function
//! arrived; a map does not, so an address that it gives to two functions has no name.

mod code;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use rustc_hash::FxHashMap;

pub use self::code::{JIT_CODE_ATTACHMENT, JitCode, is_shared_memory, may_hold_generated_code};
use crate::error::Error;
use crate::file::open_regular;
use crate::text::decode_text;

/// The kind of attachment in which our recordings carry a [`JitBatch`].
pub const JIT_ATTACHMENT: &str = "jit";

const DUMP_MAGIC: u32 = 0x4a69_5444;
const DUMP_HEADER_SIZE: usize = 40;
/// The dump's times are the CPU's counter, not `CLOCK_MONOTONIC`.
const FLAG_ARCH_TIMESTAMP: u64 = 1;
const RECORD_HEADER_SIZE: u64 = 16;
const CODE_LOAD: u32 = 0;
const CODE_MOVE: u32 = 1;
const UNWINDING_INFO: u32 = 4;
/// Bounds what is kept of a line or a name.
const LONGEST_ENTRY: u64 = 4096;
/// The same for a record with code or a table.
const LONGEST_RECORD: u64 = 1 << 20;
/// The same for the code of a whole dump.
const MOST_CODE: usize = 128 << 20;
/// Room for a few million functions.
const LARGEST_MAP: u64 = 256 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JitFunction {
    /// When it arrived, on `CLOCK_MONOTONIC`, or 0 if that is not known.
    pub time: u64,
    pub address: u64,
    pub size: u64,
    pub name: Vec<u8>,
}

impl JitFunction {
    pub fn end(&self) -> u64 {
        self.address.saturating_add(self.size)
    }

    /// From `ADDRESS SIZE NAME`.
    fn parse(mut line: &[u8], time: u64) -> Option<JitFunction> {
        let (address, size) = (take_hex(&mut line)?, take_hex(&mut line)?);
        let name = line.trim_ascii().to_vec();
        (size > 0 && !name.is_empty()).then_some(JitFunction {
            time,
            address,
            size,
            name,
        })
    }
}

/// Reads a file that its process may still be adding to.
pub struct JitReader {
    file: BufReader<File>,
    /// Where the first entry that was not yet read starts.
    offset: u64,
    /// `None` for a map.
    dump: Option<Dump>,
}

#[derive(Default)]
struct Dump {
    has_times: bool,
    /// By the index with which a later record moves the function.
    names: FxHashMap<u64, Vec<u8>>,
    wanted_code: WantedCode,
    /// The next function's `.eh_frame`, and how far that lies behind the usual place.
    table: (Vec<u8>, u64),
    code: Vec<JitCode>,
    code_size: usize,
}

/// The functions whose instructions a [`JitReader`] keeps.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum WantedCode {
    #[default]
    None,
    WithTables,
    All,
}

impl JitReader {
    /// Whether a process that maps `path` is thereby announcing its jitdump.
    pub fn is_dump_path(path: &[u8]) -> bool {
        let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or(path);
        let name = name.strip_suffix(b" (deleted)").unwrap_or(name);
        let name = name.strip_prefix(b"memfd:").unwrap_or(name);
        name.starts_with(b"jit-") && name.ends_with(b".dump")
    }

    /// Refuses all but regular files.
    pub fn open(path: &Path, is_dump: bool) -> Result<JitReader, Error> {
        crate::inputs::note(path);
        Ok(JitReader::new(open_regular(path)?, is_dump))
    }

    pub fn new(file: File, is_dump: bool) -> JitReader {
        JitReader {
            file: BufReader::new(file),
            offset: 0,
            dump: is_dump.then(Dump::default),
        }
    }

    pub fn keeping(mut self, wanted: WantedCode) -> JitReader {
        self.dump.iter_mut().for_each(|it| it.wanted_code = wanted);
        self
    }

    /// The code of the functions that were read since the last call.
    pub fn take_code(&mut self) -> Vec<JitCode> {
        let code = self.dump.as_mut().map(|it| std::mem::take(&mut it.code));
        code.unwrap_or_default()
    }

    pub fn file(&self) -> &File {
        self.file.get_ref()
    }

    /// The functions added since the last call. A half-written entry waits for the next.
    pub fn read_new(&mut self) -> io::Result<Vec<JitFunction>> {
        let len = self.file().metadata()?.len();
        if len < self.offset {
            return Err(io::Error::other("it was overwritten"));
        }
        self.file.seek(SeekFrom::Start(self.offset))?;
        match self.dump.take() {
            None => self.read_lines(len),
            Some(mut dump) => {
                let functions = self.read_records(&mut dump, len);
                self.dump = Some(dump);
                functions
            }
        }
    }

    /// All of a file that is no longer written to, and that a person may have saved anew.
    pub fn read_finished(&mut self) -> io::Result<Vec<JitFunction>> {
        if self.dump.is_some() {
            return self.read_new();
        }
        let mut bytes = Vec::new();
        (&mut self.file)
            .take(LARGEST_MAP + 1)
            .read_to_end(&mut bytes)?;
        if bytes.len() as u64 > LARGEST_MAP {
            return Err(io::Error::other("it is over 256 MB"));
        }
        let text = decode_text(&bytes);
        let parse = |line: &str| {
            let bounded = &line.as_bytes()[..line.len().min(LONGEST_ENTRY as usize)];
            JitFunction::parse(bounded, 0)
        };
        let functions: Vec<_> = text.lines().filter_map(parse).collect();
        if functions.is_empty() {
            return Err(io::Error::other("no line of it reads ADDRESS SIZE NAME"));
        }
        Ok(functions)
    }

    fn read_lines(&mut self, len: u64) -> io::Result<Vec<JitFunction>> {
        let (mut functions, mut line) = (Vec::new(), Vec::new());
        while self.offset < len {
            line.clear();
            let mut bounded = self.file.by_ref().take(LONGEST_ENTRY);
            let mut size = bounded.read_until(b'\n', &mut line)?;
            if !line.ends_with(b"\n") {
                if (size as u64) < LONGEST_ENTRY {
                    break;
                }
                size += self.file.skip_until(b'\n')?;
            }
            self.offset += size as u64;
            let line = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&line);
            functions.extend(JitFunction::parse(line, 0));
        }
        Ok(functions)
    }

    fn read_records(&mut self, dump: &mut Dump, len: u64) -> io::Result<Vec<JitFunction>> {
        let mut functions = Vec::new();
        if self.offset == 0 {
            let mut header = [0; DUMP_HEADER_SIZE];
            if len < header.len() as u64 {
                return Ok(functions);
            }
            self.file.read_exact(&mut header)?;
            let size = word(&header, 8).unwrap_or(0) as u32;
            if !header.starts_with(&DUMP_MAGIC.to_le_bytes()) || (size as usize) < header.len() {
                return Err(io::Error::other("it is not a jitdump"));
            }
            dump.has_times = word(&header, 32).is_some_and(|it| it & FLAG_ARCH_TIMESTAMP == 0);
            self.offset = size.into();
            self.file.seek(SeekFrom::Start(self.offset))?;
        }
        let mut body = Vec::new();
        while len.saturating_sub(self.offset) >= RECORD_HEADER_SIZE {
            let mut header = [0; RECORD_HEADER_SIZE as usize];
            self.file.read_exact(&mut header)?;
            let [kind_and_size, time] = [0, 8].map(|at| word(&header, at).unwrap_or(0));
            let size = kind_and_size >> 32;
            if !(RECORD_HEADER_SIZE..=len - self.offset).contains(&size) {
                break;
            }
            let body_size = size - RECORD_HEADER_SIZE;
            let longest = match dump.wanted_code {
                WantedCode::None => LONGEST_ENTRY,
                _ => LONGEST_RECORD,
            };
            body.resize(body_size.min(longest) as usize, 0);
            self.file.read_exact(&mut body)?;
            self.file
                .seek_relative(body_size.saturating_sub(longest) as i64)?;
            self.offset += size;
            functions.extend(dump.function_in(kind_and_size as u32, time, &body));
        }
        Ok(functions)
    }
}

impl Dump {
    fn function_in(&mut self, kind: u32, time: u64, body: &[u8]) -> Option<JitFunction> {
        let time = if self.has_times { time } else { 0 };
        let (address, size, name) = match kind {
            CODE_LOAD => {
                let (address, size) = (word(body, 16)?, word(body, 24)?);
                let mut parts = body.get(40..)?.splitn(2, |&byte| byte == 0);
                let name = parts.next()?;
                let name = name[..name.len().min(LONGEST_ENTRY as usize)].to_vec();
                self.names.insert(word(body, 32)?, name.clone());
                let bytes = parts.next().and_then(|it| it.get(..size.try_into().ok()?));
                self.keep_code(time, address, bytes.unwrap_or_default());
                (address, size, name)
            }
            UNWINDING_INFO => {
                self.table = table_in(body).unwrap_or_default();
                return None;
            }
            CODE_MOVE => {
                let name = self.names.get(&word(body, 40)?)?.clone();
                (word(body, 24)?, word(body, 32)?, name)
            }
            _ => return None,
        };
        (size > 0).then_some(JitFunction {
            time,
            address,
            size,
            name,
        })
    }

    fn keep_code(&mut self, time: u64, address: u64, bytes: &[u8]) {
        let (table, gap) = std::mem::take(&mut self.table);
        let is_wanted = match self.wanted_code {
            WantedCode::None => false,
            WantedCode::WithTables => !table.is_empty(),
            WantedCode::All => true,
        };
        if is_wanted && !bytes.is_empty() && self.code_size < MOST_CODE {
            self.code_size += bytes.len() + table.len() + size_of::<JitCode>();
            // The table's pointers are relative, and assume the layout that `perf inject` makes.
            let distance = bytes.len().next_multiple_of(8) as u64 + gap;
            self.code.push(JitCode {
                time,
                address,
                bytes: bytes.to_vec(),
                table,
                table_address: address.wrapping_add(distance),
                page: None,
            });
        }
    }
}

/// The `.eh_frame` in a record of unwinding information, and the size of what precedes it there.
fn table_in(body: &[u8]) -> Option<(Vec<u8>, u64)> {
    let [size, header_size] = [0, 8].map(|at| usize::try_from(word(body, at)?).ok());
    let data = body.get(24..)?.get(..size?)?;
    let table_size = data.len().checked_sub(header_size?)?;
    // The format's description puts the header first. Linux perf, V8 and Python put it last.
    let starts_with_cie = data.get(4..8)? == [0; 4];
    let start = if starts_with_cie { 0 } else { header_size? };
    Some((data[start..][..table_size].to_vec(), start as u64))
}

/// Some of one program's functions, as a recording carries them.
#[derive(Debug, PartialEq, Eq)]
pub struct JitBatch {
    pub pid: u32,
    /// The time of the record of the fork or exec that began the program, or 0.
    pub since: u64,
    pub functions: Vec<JitFunction>,
}

impl JitBatch {
    /// A line `PID SINCE`, then a line `TIME ADDRESS SIZE NAME` for each function, in hexadecimal.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut text = format!("{:x} {:x}\n", self.pid, self.since).into_bytes();
        for it in &self.functions {
            text.extend(format!("{:x} {:x} {:x} ", it.time, it.address, it.size).bytes());
            text.extend(it.name.iter().map(|&c| if c == b'\n' { b' ' } else { c }));
            text.push(b'\n');
        }
        text
    }

    pub fn parse(text: &[u8]) -> Option<JitBatch> {
        let mut lines = text.split(|&byte| byte == b'\n');
        let mut first = lines.next()?;
        let parse = |mut line| {
            let time = take_hex(&mut line)?;
            JitFunction::parse(line, time)
        };
        Some(JitBatch {
            pid: take_hex(&mut first)?.try_into().ok()?,
            since: take_hex(&mut first)?,
            functions: lines.filter_map(parse).collect(),
        })
    }
}

/// Cuts functions of unknown order into the stretches that only one name claims.
/// Also returns whether any stretch was claimed by more.
pub fn undisputed(functions: &[JitFunction]) -> (Vec<JitFunction>, bool) {
    let edges = functions.iter();
    let edges = edges.flat_map(|it| [(it.address, 1, &it.name), (it.end(), -1, &it.name)]);
    let mut edges: Vec<_> = edges.collect();
    edges.sort_by_key(|edge| edge.0);
    let mut claims = BTreeMap::new();
    let (mut kept, mut is_disputed) = (Vec::new(), false);
    for (&(address, change, name), next) in edges.iter().zip(edges.iter().skip(1)) {
        let count = claims.entry(name).or_insert(0i64);
        *count += change;
        if *count == 0 {
            claims.remove(name);
        }
        match claims.first_key_value().filter(|_| next.0 > address) {
            Some((&name, _)) if claims.len() == 1 => kept.push(JitFunction {
                time: 0,
                address,
                size: next.0 - address,
                name: name.clone(),
            }),
            Some(_) => is_disputed = true,
            None => {}
        }
    }
    (kept, is_disputed)
}

fn word(bytes: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn take_hex(line: &mut &[u8]) -> Option<u64> {
    let text = line.trim_ascii_start();
    let end = text.iter().position(u8::is_ascii_whitespace);
    let (digits, rest) = text.split_at(end.unwrap_or(text.len()));
    *line = rest;
    let digits = digits.strip_prefix(b"0x").unwrap_or(digits);
    u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_growing_map_names_only_what_one_function_claims() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let mut reader = JitReader::open(file.path(), false).unwrap();
        write!(file, "0x10 0x10 old one\r\njunk\n18 10 ne").unwrap();
        let mut functions = reader.read_new().unwrap();
        assert_eq!(functions.len(), 1);
        write!(file, "w\n40 8 same\n40 8 same\n").unwrap();
        functions.extend(reader.read_new().unwrap());

        let (kept, is_disputed) = undisputed(&functions);
        let kept: Vec<_> = (kept.iter().map(|it| (it.address, it.end(), &it.name[..]))).collect();
        let expected: [(u64, u64, &[u8]); 3] = [
            (0x10, 0x18, b"old one"),
            (0x20, 0x28, b"new"),
            (0x40, 0x48, b"same"),
        ];
        assert_eq!((kept, is_disputed), (expected.to_vec(), true));

        file.as_file().set_len(0).unwrap();
        assert!(reader.read_new().is_err());
    }
}
