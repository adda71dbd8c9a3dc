//! One function that is active at an address, and where in its source.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceFrame {
    /// Mangled, if the compiler recorded a linkage name.
    pub function: Option<Vec<u8>>,
    /// Safe to print.
    pub file: Option<String>,
    pub line: Option<u32>,
}
