//! Why a rule could not be applied.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    NotCopied(u64),
    UnknownRegister,
    Invalid,
}
