//! The section that describes tracepoints' fields. perf refuses tracepoint events without it.

use std::collections::BTreeMap;

use crate::bytes::{Cursor, Put, text};
use crate::contents::{Host, Tracepoint};

const MAGIC: &[u8] = b"\x17\x08\x44tracing";
const PAGE_SIZE: u32 = 4096;

pub fn encode(tracepoints: &[Tracepoint], host: &Host) -> Vec<u8> {
    if tracepoints.is_empty() {
        return Vec::new();
    }
    let is_32_bit = host.arch.starts_with("armv7")
        || matches!(host.arch.as_str(), "arm" | "x86" | "i386" | "i686");
    let long_size = if is_32_bit { 4 } else { 8 };

    let mut out = MAGIC.to_vec();
    out.put_c_string(b"0.5", 1);
    out.extend_from_slice(&[0, long_size]); // The 0 means little-endian.
    out.put_u32(PAGE_SIZE);
    // These describe ftrace's own ring buffer, which a perf.data file does not hold.
    // perf still refuses an empty description of its pages.
    let page = page_layout(long_size.into());
    for (name, text) in [("header_page", page.as_str()), ("header_event", "")] {
        out.put_c_string(name.as_bytes(), 1);
        out.put_u64(text.len() as u64);
        out.extend_from_slice(text.as_bytes());
    }
    out.put_u32(0); // ftrace's own formats.

    let mut systems: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for tracepoint in tracepoints {
        systems
            .entry(&tracepoint.system)
            .or_default()
            .push(&tracepoint.format);
    }
    out.put_u32(systems.len() as u32);
    for (system, formats) in systems {
        out.put_c_string(system.as_bytes(), 1);
        out.put_u32(formats.len() as u32);
        for format in formats {
            out.put_u64(format.len() as u64);
            out.extend_from_slice(format.as_bytes());
        }
    }
    out.put_u32(0); // Kernel symbols.
    out.put_u32(0); // printk formats.
    out
}

pub fn decode(section: &[u8], tracepoints: &mut Vec<Tracepoint>) -> Option<()> {
    fn file<'a>(cursor: &mut Cursor<'a>) -> Option<&'a [u8]> {
        cursor.u64().and_then(|len| cursor.take(len))
    }
    let mut cursor = Cursor(section.strip_prefix(MAGIC)?);
    cursor.c_string()?; // The version.
    cursor.take(6)?; // The byte order, and the sizes of a long and a page.
    for _ in ["header_page", "header_event"] {
        cursor.c_string()?;
        file(&mut cursor)?;
    }
    let mut read_system = |system: &[u8], cursor: &mut Cursor| {
        for _ in 0..cursor.u32()? {
            // A system is a folder; a longer name would be copied for each of its formats.
            let system = text(crate::bytes::prefix(system, 255));
            tracepoints.push(Tracepoint {
                system,
                format: text(file(cursor)?),
            });
        }
        Some(())
    };
    read_system(b"ftrace", &mut cursor)?;
    for _ in 0..cursor.u32()? {
        read_system(cursor.c_string()?, &mut cursor)?;
    }
    Some(())
}

fn page_layout(long_size: u32) -> String {
    let data = 8 + long_size;
    let fields = [
        ("u64 timestamp", 0, 8, 0),
        ("local_t commit", 8, long_size, 1),
        ("int overwrite", 8, 1, 1),
        ("char data", data, PAGE_SIZE - data, 1),
    ];
    let lines = fields.map(|(field, offset, size, signed)| {
        format!("\tfield: {field};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n")
    });
    lines.concat()
}
