//! The way from this crate to the terminal, which it does not own.

/// How to tell the user what is going on.
#[derive(Clone, Copy)]
pub struct Voice {
    pub note: fn(String),
    pub warning: fn(String),
}
