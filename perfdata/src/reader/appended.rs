//! Takes off the attachments that were added behind a file's last byte.

use super::walk::Walk;
use crate::bytes::Cursor;
use crate::journal::{Assembler, Entry, Named};
use crate::record::raw::{HEADER_SIZE, kind};

pub const MAGIC: [u8; 8] = *b"FPAPPEND";
const FOOTER_SIZE: usize = HEADER_SIZE + 16;

/// The file as its recorder left it, and what was added since, oldest first.
pub(crate) fn split(mut file: &[u8]) -> (&[u8], Vec<Named>) {
    let mut attachments = Vec::new();
    while let Some((before, entry)) = split_last(file) {
        match Assembler::first_of(Walk::over(entry).map(|(_, raw)| raw)) {
            Some(Some(Entry::Attachment(attachment))) => attachments.push(attachment),
            _ if entry.starts_with(&[0; HEADER_SIZE]) => {}
            // A recorder that still ran has written over it.
            _ => break,
        }
        file = before;
    }
    attachments.reverse();
    (file, attachments)
}

/// The whole attachments among the bytes after a recorder's last, which [`split`] leaves there
/// if a copy ends before its footer. `None` if those bytes are not ours.
pub(crate) fn salvage(tail: &[u8]) -> Option<Vec<Named>> {
    if tail.first() != Some(&(kind::FINISHED_ROUND as u8)) {
        return None;
    }
    let mut assembler = Assembler::default();
    let whole = Walk::over(tail).filter_map(|(_, raw)| match assembler.feed(raw) {
        Ok(Some(Entry::Attachment(attachment))) => Some(attachment),
        _ => None,
    });
    Some(whole.collect())
}

fn split_last(file: &[u8]) -> Option<(&[u8], &[u8])> {
    let (rest, footer) = file.split_last_chunk::<FOOTER_SIZE>()?;
    let size = Cursor(footer[HEADER_SIZE..].strip_suffix(&MAGIC)?).u64()?;
    Some(rest.split_at(rest.len().checked_sub(usize::try_from(size).ok()?)?))
}
