//! For systems on which nothing records.

pub fn intern(_text: &[u8]) -> u32 {
    1
}

pub fn begin_frame(_budget: u64) {}

pub fn end_frame() {}

pub fn begin_section(_id: u32, _text: &str) {}

pub fn begin_section_by_id(_id: u32) {}

pub fn end_section() {}
