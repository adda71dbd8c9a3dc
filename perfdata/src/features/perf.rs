//! The sections that Linux perf defines: host, build-ids and event names.

use super::bits::{ARCH, CMDLINE, CPU_COUNT, OS_RELEASE};
use crate::attr::{Attr, Event};
use crate::bytes::{Cursor, Put, prefix, text, until_nul};
use crate::contents::{BuildIdEntry, EmbeddedBinary, Host};
use crate::record::raw::{RawRecord, kind, misc};
use crate::record::{CpuMode, MAX_BUILD_ID};

const STRING_ALIGN: usize = 64;
/// A build-id entry up to its path: header, pid, id, and a word that holds the id's length.
const BUILD_ID_FIXED_SIZE: usize = 8 + 4 + MAX_BUILD_ID + 4;
const PATH_MAX: usize = 4096;

fn padded_len(string: &[u8]) -> usize {
    (until_nul(string).len() + 1).next_multiple_of(STRING_ALIGN)
}

fn put_string(out: &mut Vec<u8>, string: &str) {
    out.put_u32(padded_len(string.as_bytes()) as u32);
    out.put_c_string(string.as_bytes(), STRING_ALIGN);
}

pub fn encode_host(host: &Host) -> Vec<(u8, Vec<u8>)> {
    let mut sections = Vec::new();
    for (bit, string) in [(ARCH, &host.arch), (OS_RELEASE, &host.os_release)] {
        if !string.is_empty() {
            let mut out = Vec::new();
            put_string(&mut out, string);
            sections.push((bit, out));
        }
    }
    if !host.cmdline.is_empty() {
        let mut out = Vec::new();
        out.put_u32(host.cmdline.len() as u32);
        host.cmdline
            .iter()
            .for_each(|argument| put_string(&mut out, argument));
        sections.push((CMDLINE, out));
    }
    if host.cpus != 0 {
        // Available, then online.
        sections.push((CPU_COUNT, host.cpus.to_le_bytes().repeat(2)));
    }
    sections
}

pub fn encode_build_ids(binaries: &[EmbeddedBinary]) -> Vec<u8> {
    let mut out = Vec::new();
    let entries = binaries.iter().filter_map(EmbeddedBinary::build_id_entry);
    for entry in entries.filter(|entry| entry.path.len() < PATH_MAX) {
        let mode = if entry.is_kernel {
            CpuMode::Kernel
        } else {
            CpuMode::User
        };
        let id = prefix(&entry.build_id, MAX_BUILD_ID);
        // Not padded to 8 bytes as records are: simpleperf checks the exact size.
        out.put_u32(kind::BUILD_ID);
        out.put_u16(mode as u16 | misc::BUILD_ID_HAS_SIZE);
        out.put_u16((BUILD_ID_FIXED_SIZE + padded_len(&entry.path)) as u16);
        out.put_u32(u32::MAX); // The pid that means the host, not a guest.
        out.put_padded(id, MAX_BUILD_ID);
        out.put_u32(id.len() as u32);
        out.put_c_string(&entry.path, STRING_ALIGN);
    }
    out
}

pub fn encode_event_desc(events: &[Event]) -> Vec<u8> {
    let mut out = Vec::new();
    out.put_u32(events.len() as u32);
    out.put_u32(Attr::SIZE as u32);
    for event in events {
        out.extend_from_slice(event.attr.as_bytes());
        out.put_u32(event.ids.len() as u32);
        put_string(&mut out, &event.name);
        event.ids.iter().for_each(|&id| out.put_u64(id));
    }
    out
}

/// Passes over sections that say nothing of the host.
pub fn decode_host(bit: u8, section: &[u8], host: &mut Host) -> Option<()> {
    let mut cursor = Cursor(section);
    match bit {
        ARCH => host.arch = text(cursor.sized()?),
        OS_RELEASE => host.os_release = text(cursor.sized()?),
        CPU_COUNT => host.cpus = cursor.u32()?,
        CMDLINE => {
            for _ in 0..cursor.u32()? {
                host.cmdline.push(text(cursor.sized()?));
            }
        }
        _ => {}
    }
    Some(())
}

pub fn decode_build_ids(mut section: &[u8], entries: &mut Vec<BuildIdEntry>) -> Option<()> {
    while !section.is_empty() {
        let raw = RawRecord::first_of(section)?;
        section = &section[raw.size()..];
        decode_build_id(raw, entries)?;
    }
    Some(())
}

pub fn decode_build_id(raw: RawRecord, entries: &mut Vec<BuildIdEntry>) -> Option<()> {
    let mut body = Cursor(raw.body);
    let (_pid, id) = (body.u32()?, body.array::<MAX_BUILD_ID>()?);
    let [len, ..] = body.array::<4>()?;
    let has_len = raw.misc & misc::BUILD_ID_HAS_SIZE != 0;
    let mode = raw.misc & misc::CPU_MODE;
    // A guest's paths are not the host's.
    if mode < CpuMode::Other as u16 {
        entries.push(BuildIdEntry {
            path: until_nul(body.0).to_vec(),
            build_id: prefix(&id, if has_len { len.into() } else { id.len() }).to_vec(),
            is_kernel: mode == CpuMode::Kernel as u16,
        });
    }
    Some(())
}

/// The section lists the events in the header's order.
pub fn decode_event_names(section: &[u8], events: &mut [Event]) -> Option<()> {
    let mut cursor = Cursor(section);
    let (count, attr_size) = (cursor.u32()?, cursor.u32()?);
    if count as usize != events.len() {
        return None;
    }
    for event in events {
        cursor.take(attr_size.into())?;
        let ids = cursor.u32()?;
        event.name = text(cursor.sized()?);
        cursor.words(ids.into())?;
    }
    Some(())
}
