//! The text inside a result, however it is packed.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::read::{GzDecoder, ZlibDecoder};

/// `bytes`, then what they hold as gzip, then the deflated parts of a page.
fn unpacked(bytes: &[u8]) -> Vec<u8> {
    let mut all = bytes.to_vec();
    _ = GzDecoder::new(bytes).read_to_end(&mut all);
    let words = bytes.split(|it| !it.is_ascii_alphanumeric() && !b"+/=".contains(it));
    for part in words.filter_map(|word| STANDARD.decode(word).ok()) {
        _ = ZlibDecoder::new(&part[..]).read_to_end(&mut all);
    }
    all
}

pub fn holds(bytes: &[u8], part: impl AsRef<[u8]>) -> bool {
    let part = part.as_ref();
    unpacked(bytes).windows(part.len()).any(|it| it == part)
}

/// The JSON that a page's script is given.
pub fn page_facts(page: &str) -> serde_json::Value {
    let (_, rest) = page.split_once(r#"id="data-facts">"#).unwrap();
    let packed = STANDARD.decode(rest.split('<').next().unwrap()).unwrap();
    serde_json::from_reader(ZlibDecoder::new(&packed[..])).unwrap()
}
