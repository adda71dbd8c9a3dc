//! Why a binary could not be opened. The caller adds the path.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("not a regular file")]
    NotRegular,
    #[error("not an ELF file")]
    NotElf,
    #[error("damaged or unsupported ELF file: {0}")]
    Damaged(#[from] object::Error),
}
