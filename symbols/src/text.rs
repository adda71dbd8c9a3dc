//! Reads text files as editors and Windows shells save them.

use std::borrow::Cow;

/// The text of a file, with `\n` as the only line end. It is UTF-8 unless a byte order mark says
/// otherwise. What cannot be decoded becomes U+FFFD.
pub fn decode_text(bytes: &[u8]) -> Cow<'_, str> {
    #[cfg(feature = "utf16")]
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    #[cfg(not(feature = "utf16"))]
    let text = String::from_utf8_lossy(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes));
    if memchr::memchr(b'\r', text.as_bytes()).is_none() {
        return text;
    }
    Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n"))
}

#[cfg(all(test, feature = "utf16"))]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_and_line_end_gives_the_same_text() {
        let plain = "a größe\nb 🎞\n";
        for line_end in ["\n", "\r\n", "\r"] {
            let text = plain.replace('\n', line_end);
            let marked = format!("\u{feff}{text}");
            let little = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [little, big, marked.into_bytes(), text.into_bytes()] {
                assert_eq!(decode_text(&bytes), plain);
            }
        }
    }
}
