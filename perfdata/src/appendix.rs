//! Attachments that are added to a file after its recorder has let go of it.
//!
//! They follow the file's last byte, and the reader takes them off before it looks at the rest. So
//! it does not matter who wrote the file or how far they got, and none of their bytes change.

use std::fs::{File, OpenOptions};
use std::io::{self, Seek, SeekFrom};
use std::path::Path;

use crate::bytes::Put;
use crate::error::Error;
use crate::journal::{Entry, Named};
use crate::reader::appended::MAGIC;
use crate::reader::{Recording, main_file};
use crate::record::raw::{HEADER_SIZE, kind, put_record};
use crate::writer::write_at;

/// Adds to a recording of any tool, finished or not, that is no longer being written. A reader
/// sees all of the attachment or none of it, wherever this is cut off.
pub fn add_attachment(path: impl AsRef<Path>, kind: &str, bytes: &[u8]) -> Result<(), Error> {
    let path = path.as_ref();
    let failed = |cause| Error::Unwritable {
        path: path.to_owned(),
        cause,
    };
    let main = main_file(path);
    if path.as_os_str() == "-" || main.exists() && !main.is_file() {
        return Err(failed(io::Error::other("it is not a regular file")));
    }
    Recording::open(path)?;
    let mut entry = Vec::new();
    Entry::Attachment(Named {
        name: kind.to_owned(),
        value: bytes.to_vec(),
    })
    .put(&mut entry);
    let file = OpenOptions::new().write(true).open(main);
    file.and_then(|file| append(file, &entry)).map_err(failed)
}

/// The footer claims the room first, and the entry's first word makes it count last.
fn append(mut file: File, entry: &[u8]) -> io::Result<()> {
    let mut footer = Vec::new();
    put_record(&mut footer, kind::FINISHED_ROUND, 0, |out| {
        out.put_u64(entry.len() as u64);
        out.extend_from_slice(&MAGIC);
    });
    let start = file.seek(SeekFrom::End(0))?;
    let (first_word, rest) = entry.split_at(HEADER_SIZE);
    let outcome = write_at(&mut file, start + entry.len() as u64, &footer)
        .and_then(|()| write_at(&mut file, start + HEADER_SIZE as u64, rest))
        .and_then(|()| file.sync_data())
        .and_then(|()| write_at(&mut file, start, first_word));
    if outcome.is_err() {
        let _ = file.set_len(start);
    }
    outcome
}
