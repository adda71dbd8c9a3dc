//! Unpacks kernel modules, which most distributions install compressed.

use std::io::{BufReader, Read};
use std::path::Path;

use crate::error::Error;
use crate::file::open_regular;

/// Bounds the memory that a damaged file can claim.
const LARGEST_MODULE: u32 = 512 << 20;

/// `None` unless the file is named like `wifi.ko.xz`.
pub(crate) fn unpack(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let open = || open_regular(path).map(BufReader::new);
    let reader: Box<dyn Read> = match name.rsplit_once(".ko.").map(|(_, format)| format) {
        Some("gz") => Box::new(flate2::bufread::GzDecoder::new(open()?)),
        Some("xz") => {
            let limit_kb = LARGEST_MODULE / 1024;
            Box::new(lzma_rust2::XzReader::new_mem_limit(
                open()?,
                false,
                limit_kb,
            ))
        }
        Some("zst") => {
            let decoder = ruzstd::decoding::StreamingDecoder::new(open()?);
            Box::new(decoder.map_err(|_| Error::NotElf)?)
        }
        _ => return Ok(None),
    };
    let mut image = Vec::new();
    reader.take(LARGEST_MODULE.into()).read_to_end(&mut image)?;
    if image.len() == LARGEST_MODULE as usize {
        return Err(std::io::Error::other("it unpacks to 512 MB or more").into());
    }
    Ok(Some(image))
}
