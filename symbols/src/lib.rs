//! Finds binaries by build-id and turns addresses into functions and lines.

mod apk;
mod arch;
mod arm_index;
pub mod art;
mod binary;
mod build_id;
mod bytes;
pub mod cache;
mod debug_info;
mod debug_places;
mod dex;
mod disassembly;
mod dwarf_sections;
mod elf_symbols;
mod elf_tables;
mod error;
mod extents;
mod file;
mod finder;
mod frame_table;
mod go;
mod headers;
pub mod inputs;
mod itanium;
mod jit;
mod kallsyms;
pub mod leb128;
pub mod lookup;
#[cfg(feature = "windows")]
mod msvc_names;
mod names;
mod packed_module;
#[cfg(feature = "parallel")]
pub mod parallel;
mod paths;
#[cfg(feature = "windows")]
mod pdb_file;
#[cfg(feature = "windows")]
mod pdb_lines;
#[cfg(feature = "windows")]
mod pe_functions;
#[cfg(feature = "windows")]
mod pe_headers;
#[cfg(feature = "windows")]
mod pe_symbols;
mod plt;
mod shared_code;
mod source_evidence;
mod source_frame;
mod split_dwarf;
pub mod stack_maps;
mod symdirs;
mod table;
mod text;
mod uptime;
mod vdso;
mod whole_file;

pub use apk::{Apk, ApkEntry, is_archive_path, split_apk_path};
pub use arch::Arch;
pub use arm_index::ArmIndex;
pub use binary::Binary;
pub use build_id::BuildId;
pub use bytes::Bytes;
pub use bytes::Section;
pub use debug_info::DebugInfo;
pub use dex::catalog::Catalog;
pub use dex::position::{DexPosition, R8Build, dex_position};
pub use dex::{DexMethod, dex_methods, dex_symbols, is_dex_path};
pub use disassembly::{Disassembly, DisassemblyError, Instruction, disassemble};
pub use error::Error;
pub use finder::android::FoundDex;
pub use finder::{Finder, Found, KnownSymbol, SearchOptions, Wanted};
pub use frame_table::{FrameFormat, FrameTable};
pub use go::{GoFunction, GoTable};
pub use headers::Segment;
pub use jit::{
    JIT_ATTACHMENT, JIT_CODE_ATTACHMENT, JitBatch, JitCode, JitFunction, JitReader, WantedCode,
    is_shared_memory, may_hold_generated_code, undisputed,
};
pub use names::{demangle, is_unprintable, printable};
#[cfg(feature = "windows")]
pub use pe_functions::{PeFunction, PeFunctions};
pub use source_evidence::{Declaration, SourceEvidence};
pub use source_frame::SourceFrame;
pub use table::{Symbol, SymbolTable};
pub use text::decode_text;
pub use uptime::{boot_time, process_start};
pub use whole_file::{read_file, read_stream};
