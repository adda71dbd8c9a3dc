//! Why a function cannot be disassembled.

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DisassemblyError {
    #[error("this frameperf was built without its `disassembly` feature")]
    NotBuilt,
    #[error("the binary is for neither x86 nor ARM")]
    UnknownArch,
    #[error("the binary has no bytes at the function's addresses")]
    NoBytes,
    #[error("the function's symbol claims more than 4 MB")]
    TooLarge,
    #[error(
        "no symbol says whether the code is ARM or Thumb; pass the folder of an unstripped copy to --symdir"
    )]
    UnknownMode,
    #[error("the disassembler failed: {0}")]
    Failed(String),
}
