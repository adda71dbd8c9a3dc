//! From a file's bytes to its text: encodings, `atrace -z` and systrace's HTML.

use std::borrow::Cow;

use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_zlib_with_limit};

use crate::error::Error;

/// Trace text shrinks about tenfold. What grows far more than that is not a trace.
const MAX_GROWTH: usize = 100;
const MAX_INFLATED: usize = 1 << 30;

/// The text, and whether a compressed stream was cut short.
pub fn unwrap(bytes: &[u8]) -> Result<(Cow<'_, str>, bool), Error> {
    if let Some(inflated) = inflate(bytes) {
        let (bytes, is_cut) = inflated?;
        return Ok((String::from_utf8_lossy(&bytes).into_owned().into(), is_cut));
    }
    let (mut text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains("\\n\\") {
        // The oldest systrace pages hold the trace in a script's string.
        text = text.replace("\\n\\", "").into();
    }
    if text.contains("</script>") {
        text = text.replace("</script>", "\n").into();
    }
    if text.contains("TRACE:") && inflate_start(text.as_bytes()).is_some() {
        return Err(Error::Compressed("was saved as text, which destroys it"));
    }
    Ok((text, false))
}

/// Where the zlib stream starts, and how many CRs a terminal put before each LF.
fn inflate_start(bytes: &[u8]) -> Option<(usize, usize)> {
    let after = bytes.windows(6).take(4096).position(|it| it == b"TRACE:")? + 6;
    let returns = bytes[after..].iter().take_while(|&&it| it == b'\r').count();
    match bytes[after + returns..] {
        [b'\n', 0x78, 0x01 | 0x5e | 0x80.., ..] => Some((after + returns + 1, returns)),
        _ => None,
    }
}

fn inflate(bytes: &[u8]) -> Option<Result<(Vec<u8>, bool), Error>> {
    let (start, returns) = inflate_start(bytes)?;
    let mut stream = Vec::with_capacity(bytes.len());
    for line in bytes[start..].split_inclusive(|&it| it == b'\n') {
        match line.strip_suffix(b"\n") {
            Some(line) => {
                let added = line
                    .iter()
                    .rev()
                    .take(returns)
                    .take_while(|&&it| it == b'\r');
                stream.extend(&line[..line.len() - added.count()]);
                stream.push(b'\n');
            }
            None => stream.extend(line),
        }
    }
    let limit = stream
        .len()
        .saturating_mul(MAX_GROWTH)
        .clamp(1 << 20, MAX_INFLATED);
    Some(match decompress_to_vec_zlib_with_limit(&stream, limit) {
        Ok(text) => Ok((text, false)),
        Err(error) => match error.status {
            TINFLStatus::FailedCannotMakeProgress | TINFLStatus::NeedsMoreInput => {
                let mut text = error.output;
                text.truncate(
                    text.iter()
                        .rposition(|&it| it == b'\n')
                        .map_or(0, |it| it + 1),
                );
                Ok((text, true))
            }
            TINFLStatus::HasMoreOutput => Err(Error::Compressed("is implausibly large")),
            _ => Err(Error::Compressed("is damaged")),
        },
    })
}
