//! For systems on which nothing records.

pub fn intern(_text: &str) -> u32 {
    1
}

pub fn begin_frame(_budget: u64) {}

pub fn end_frame() {}

pub fn begin_section(_id: u32, _text: &str) {}

pub fn end_section() {}
