//! What `/proc` tells of running processes. One that has ended simply has nothing.

use std::fs;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use frameperf_perfdata::{CpuMode, FileId, Mmap};

pub fn processes() -> Vec<u32> {
    numbers_in("/proc")
}

pub fn threads(pid: u32) -> Vec<u32> {
    numbers_in(&format!("/proc/{pid}/task"))
}

pub fn process_of(tid: u32) -> Option<u32> {
    status_number(tid, "Tgid:")
}

/// What a thread takes for its id, which differs from ours in a container.
pub fn id_in_own_namespace(tid: u32) -> Option<u32> {
    status_numbers(tid, "NSpid:")?.pop()
}

fn status_number(tid: u32, label: &str) -> Option<u32> {
    status_numbers(tid, label)?.first().copied()
}

fn status_numbers(tid: u32, label: &str) -> Option<Vec<u32>> {
    let status = fs::read(format!("/proc/{tid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let values = status.lines().find_map(|line| line.strip_prefix(label))?;
    values
        .split_ascii_whitespace()
        .map(|it| it.parse().ok())
        .collect()
}

/// False for a zombie too.
pub fn is_running(tid: u32) -> bool {
    stat_field(tid, 3).is_some_and(|state| !["Z", "X"].contains(&state.as_str()))
}

/// A process lives on if only its main thread ends.
pub fn is_process_running(pid: u32) -> bool {
    is_running(pid) || threads(pid).into_iter().any(is_running)
}

/// False for a set-user-ID program, which the kernel has also taken our events from.
pub fn may_inspect(pid: u32) -> bool {
    fs::File::open(format!("/proc/{pid}/maps")).is_ok()
}

/// False for a thread that is far into its exit. Anyone may ask.
pub fn has_memory(pid: u32, tid: u32) -> bool {
    fs::read(format!("/proc/{pid}/task/{tid}/statm")).is_ok_and(|it| !it.starts_with(b"0 "))
}

/// Where a thread entered the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub sp: u64,
    pub ip: u64,
}

/// Reads a thread's `syscall` file. `None` if the thread runs, or waits for a CPU.
pub fn blocked_at(file: &fs::File) -> io::Result<Option<Place>> {
    let mut line = [0; 256];
    let len = file.read_at(&mut line, 0)?;
    Ok(parse_place(&line[..len]))
}

/// The two come last, after a system call's number and arguments, or after -1 in a page fault.
fn parse_place(line: &[u8]) -> Option<Place> {
    let mut words = str::from_utf8(line).ok()?.split_ascii_whitespace();
    let mut last = || u64::from_str_radix(words.next_back()?.strip_prefix("0x")?, 16).ok();
    let (ip, sp) = (last()?, last()?);
    (ip != 0).then_some(Place { sp, ip })
}

pub fn session_of(pid: u32) -> Option<u32> {
    stat_field(pid, 6)?.parse().ok()
}

/// The clock ticks that all its threads have run for.
pub fn cpu_ticks(pid: u32) -> Option<u64> {
    let stat = format!("/proc/{pid}/stat");
    let ticks = |number| field_in(&stat, number)?.parse::<u64>().ok();
    Some(ticks(14)? + ticks(15)?)
}

/// In clock ticks since boot.
pub fn start_tick(pid: u32) -> Option<u64> {
    stat_field(pid, 22)?.parse().ok()
}

fn stat_field(tid: u32, number: usize) -> Option<String> {
    field_in(&format!("/proc/{tid}/task/{tid}/stat"), number)
}

/// A field after the name, numbered as in proc(5).
fn field_in(stat_file: &str, number: usize) -> Option<String> {
    let stat = fs::read(stat_file).ok()?;
    // The name may hold brackets itself.
    let rest = stat.rsplit(|&byte| byte == b')').next()?;
    let mut fields = str::from_utf8(rest).ok()?.split_ascii_whitespace();
    fields.nth(number - 3).map(str::to_owned)
}

pub fn thread_name(pid: u32, tid: u32) -> Option<Vec<u8>> {
    let mut name = fs::read(format!("/proc/{pid}/task/{tid}/comm")).ok()?;
    name.pop();
    Some(name)
}

/// The first word of the command line, which on Android is the process's name.
pub fn program_name(pid: u32) -> Option<Vec<u8>> {
    let mut line = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    line.truncate(
        line.iter()
            .position(|&byte| byte == 0)
            .unwrap_or(line.len()),
    );
    Some(line)
}

/// Android keeps only the end of a long process name as its main thread's, and all of it in the
/// command line.
pub fn whole_name(pid: u32, tid: u32, name: &[u8]) -> Option<Vec<u8>> {
    const LONGEST_THREAD_NAME: usize = 15;
    (tid == pid && name.len() == LONGEST_THREAD_NAME).then_some(())?;
    program_name(pid).filter(|whole| whole.ends_with(name) && !whole.contains(&b'/'))
}

pub fn executable(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/exe")).ok()
}

/// The real user id. The folder's owner will not do: it is root for a process that forbids dumps.
pub fn user_of(pid: u32) -> Option<u32> {
    status_number(pid, "Uid:")
}

pub fn open_files(pid: u32) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd"))
        .into_iter()
        .flatten()
        .flatten();
    entries.filter_map(|entry| fs::read_link(entry.path()).ok())
}

pub fn is_32_bit(pid: u32) -> bool {
    let mut start = [0; 5];
    let read =
        fs::File::open(format!("/proc/{pid}/exe")).and_then(|mut it| it.read_exact(&mut start));
    read.is_ok() && start == *b"\x7fELF\x01"
}

/// The text for [`code_mappings`]. A main thread that has ended has none, so others are asked too.
pub fn maps(pid: u32, threads: &[u32]) -> Vec<u8> {
    let read = |tid| fs::read(format!("/proc/{pid}/task/{tid}/maps")).ok();
    let mut texts = threads.iter().filter_map(read);
    texts.find(|text| !text.is_empty()).unwrap_or_default()
}

/// The executable mappings, as the kernel would have reported them.
pub fn code_mappings(pid: u32, maps: &[u8]) -> impl Iterator<Item = Mmap<'_>> {
    mappings(pid, maps).filter(|mmap| !mmap.is_data)
}

pub fn mappings(pid: u32, maps: &[u8]) -> impl Iterator<Item = Mmap<'_>> {
    let lines = maps.split(|&byte| byte == b'\n');
    lines.filter_map(move |line| parse_mapping(pid, line))
}

fn parse_mapping(pid: u32, line: &[u8]) -> Option<Mmap<'_>> {
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let mut field = || str::from_utf8(fields.next()?).ok();
    let (range, permissions, offset, device, inode) =
        (field()?, field()?, field()?, field()?, field()?);
    let hex = |text| u64::from_str_radix(text, 16).ok();
    let (start, end) = range.split_once('-')?;
    let (major, minor) = device.split_once(':')?;
    let flag = |letter, bit: i32| {
        if permissions.contains(letter) {
            bit as u32
        } else {
            0
        }
    };
    Some(Mmap {
        mode: CpuMode::User,
        pid,
        tid: pid,
        start: hex(start)?,
        len: hex(end)?.checked_sub(hex(start)?)?,
        file_offset: hex(offset)?,
        file: match inode.parse().ok()? {
            0 => FileId::Unknown,
            inode => FileId::Inode {
                major: hex(major)? as u32,
                minor: hex(minor)? as u32,
                inode,
                generation: 0,
            },
        },
        prot: flag('r', libc::PROT_READ) | flag('w', libc::PROT_WRITE) | flag('x', libc::PROT_EXEC),
        flags: flag('p', libc::MAP_PRIVATE) | flag('s', libc::MAP_SHARED),
        is_data: !permissions.contains('x'),
        path: match fields.next().unwrap_or_default().trim_ascii_start() {
            b"" => b"//anon",
            path => path,
        },
        ..Mmap::default()
    })
}

/// The symbol at which the kernel's code starts, unless the kernel hides its addresses.
pub fn kernel_start() -> Option<(String, u64)> {
    // Producing the whole list takes the kernel a tenth of a second.
    const FAR_ENOUGH: u64 = 256 << 10;
    let list = BufReader::new(fs::File::open("/proc/kallsyms").ok()?.take(FAR_ENOUGH));
    let (name, address) = list.lines().map_while(Result::ok).find_map(|line| {
        let (address, rest) = line.split_once(' ')?;
        let name = rest
            .get(2..)
            .filter(|name| ["_text", "_stext"].contains(name))?;
        Some((name.to_owned(), u64::from_str_radix(address, 16).ok()?))
    })?;
    (address != 0).then_some((name, address))
}

fn numbers_in(folder: &str) -> Vec<u32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    (entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_blocked_thread_has_a_place() {
        let place = Some(Place { sp: 0x7f, ip: 0xa0 });
        assert_eq!(
            parse_place(b"230 0x0 0x0 0x1 0x2 0x3 0x4 0x7f 0xa0\n"),
            place
        );
        assert_eq!(parse_place(b"-1 0x7f 0xa0\n"), place);
        assert_eq!(parse_place(b"running\n"), None);
        assert_eq!(parse_place(b"-1 0x0 0x0\n"), None);
    }

    #[test]
    fn paths_keep_their_spaces_and_bytes() {
        let maps = b"1000-3000 r-xp 00002000 fe:01 77      /my game/\xff.so (deleted)\n\
                     3000-4000 rw-p 00000000 00:00 0 \n\
                     5000-6000 rwxp 00000000 00:00 0 \n";
        let found: Vec<_> = code_mappings(9, maps)
            .map(|it| (it.len, it.file_offset, it.path))
            .collect();
        let library = &b"/my game/\xff.so (deleted)"[..];
        assert_eq!(found, [(0x2000, 0x2000, library), (0x1000, 0, b"//anon")]);
    }
}
