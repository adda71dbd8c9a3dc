//! The instructions that a JIT compiler made, which unwinding needs where it keeps no frame pointer.

/// The kind of attachment in which a recording of raw stacks carries one [`JitCode`].
pub const JIT_CODE_ATTACHMENT: &str = "jit_code";

/// A function from a jitdump, or a copy of the memory around one page.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JitCode {
    /// From when it holds, or 0 if that is not known.
    pub time: u64,
    pub address: u64,
    pub bytes: Vec<u8>,
    /// A function's `.eh_frame`, which may be empty.
    pub table: Vec<u8>,
    pub table_address: u64,
    /// The page for which a copy of memory was made.
    pub page: Option<u64>,
}

impl JitCode {
    pub const PAGE_SIZE: u64 = 4096;

    pub fn end(&self) -> u64 {
        self.address.saturating_add(self.bytes.len() as u64)
    }

    /// Six little-endian words (the process, the time, the address, the page or 0, the table's
    /// address and the size of the code), then the code and the table.
    pub fn to_bytes(&self, pid: u32) -> Vec<u8> {
        let (page, size) = (self.page.unwrap_or(0), self.bytes.len() as u64);
        let words = [
            pid.into(),
            self.time,
            self.address,
            page,
            self.table_address,
            size,
        ];
        [
            words.map(u64::to_le_bytes).as_flattened(),
            &self.bytes,
            &self.table,
        ]
        .concat()
    }

    /// Also returns the process.
    pub fn parse(bytes: &[u8]) -> Option<(u32, JitCode)> {
        let (words, rest) = bytes.split_at_checked(6 * 8)?;
        let words: [[u8; 8]; 6] = words.as_chunks().0.try_into().ok()?;
        let [pid, time, address, page, table_address, size] = words.map(u64::from_le_bytes);
        let (bytes, table) = rest.split_at_checked(size.try_into().ok()?)?;
        let code = JitCode {
            time,
            address,
            bytes: bytes.to_vec(),
            table: table.to_vec(),
            table_address,
            page: (page != 0).then_some(page),
        };
        Some((pid.try_into().ok()?, code))
    }
}

/// Whether a mapped file of this name, if it is no library, may hold code that a runtime names:
/// shared memory with a writable twin, or a .NET assembly that was compiled ahead of time.
pub fn may_hold_generated_code(path: &[u8]) -> bool {
    is_shared_memory(path) || path.ends_with(b".dll")
}

pub fn is_shared_memory(path: &[u8]) -> bool {
    let starts: [&[u8]; 3] = [b"/memfd:", b"/dev/shm/", b"/SYSV"];
    starts.iter().any(|it| path.starts_with(it))
}
