//! Why a binary could not be opened. The caller adds the path.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("not a regular file")]
    NotRegular,
    #[error("not an ELF, PE or PDB file")]
    NotElf,
    #[error("damaged or unsupported binary: {0}")]
    Damaged(#[from] object::Error),
    #[error("damaged or unsupported PDB file: {0}")]
    DamagedPdb(String),
}
