//! Copies a JIT-compiled method's code and stack maps, from which readers tell its lines and
//! what was inlined into it.

use std::ops::Range;

use frameperf_symbols::Arch;
use frameperf_symbols::stack_maps::{CodeInfo, CompiledMethod, OatVersion};

use super::list::Read;

const LARGEST_METHOD: u64 = 256 << 10;
const MOST_CALLEES: usize = 1024;
/// Readers have no use for the lines of these.
const SYSTEM_PACKAGES: [&[u8]; 3] = [b"android.", b"java.", b"sun."];

/// The attachment for the method at `range`. `None` if what lies there does not fit it.
pub fn copy(
    read: Read,
    path: &[u8],
    name: &[u8],
    range: &Range<u64>,
    (arch, version): (Arch, OatVersion),
) -> Option<Vec<u8>> {
    let size = range.end - range.start;
    if size > LARGEST_METHOD || SYSTEM_PACKAGES.iter().any(|it| name.starts_with(it)) {
        return None;
    }
    let bytes_at = |address, size: u64| {
        let mut bytes = vec![0; size as usize];
        read(address, &mut bytes).map(|()| bytes)
    };
    let with_header = bytes_at(range.start.checked_sub(8)?, 8 + size)?;
    let (header, code) = with_header.split_first_chunk()?;
    let distance = version.distance_to_info(*header, code.len())?;
    // Nothing states their size, which is well below this.
    let tables = bytes_at(
        range.start.checked_sub(distance)?,
        distance.min(1024 + 4 * size),
    )?;
    let info = CodeInfo::parse(version, &tables, 0, code.len())?;
    let mut callees: Vec<(u64, u32)> = Vec::new();
    for address in info.callee_addresses().take(16 * MOST_CALLEES) {
        let mut index = [0; 4];
        // Android's heap puts a tag in the top byte on arm64.
        let field = (address & u64::MAX >> 8) + version.method_index_offset();
        let is_new = callees.len() < MOST_CALLEES && callees.iter().all(|it| it.0 != address);
        if is_new && read(field, &mut index).is_some() {
            callees.push((address, u32::from_le_bytes(index)));
        }
    }
    let method = CompiledMethod {
        path,
        address: range.start,
        arch,
        version,
        code,
        tables: &tables[..info.end],
        info_start: 0,
        callees,
    };
    Some(method.to_bytes())
}
