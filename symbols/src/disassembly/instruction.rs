//! One decoded instruction.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub address: u64,
    pub size: u8,
    /// In Intel's syntax on x86. Data and undecodable bytes are `.word`, `.short` or `.byte`.
    pub text: String,
    /// Where a direct call or jump goes.
    pub target: Option<u64>,
}
