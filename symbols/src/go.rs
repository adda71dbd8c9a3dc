//! Reads `.gopclntab`, which Go's runtime needs for itself and stripping therefore leaves in. It
//! has each function's name, and its frame size and source line at each address.
//!
//! The layouts are those of `pcHeader` and `_func` in Go's package `runtime`, from Go 1.16 on.

mod locate;
mod values;

use std::ops::Range;

use self::values::Values;
use crate::bytes::Bytes;
use crate::lookup::partition_point;
use crate::names::printable;
use crate::source_frame::SourceFrame;
use crate::table::{Binding, Candidate, Name, TableBuilder, string_at};

/// The 32-bit fields of a function's record, after its entry address.
const NAME: usize = 0;
const FRAME_SIZES: usize = 3;
const FILES: usize = 4;
const LINES: usize = 5;
const UNIT: usize = 7;
/// The flag of a function that sets the stack pointer at will. Go 1.16 has no flags.
const WRITES_SP: u32 = 2 << 8;

/// By the release that brought it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Version {
    Go116,
    Go118,
    Go120,
}

pub struct GoTable {
    version: Version,
    word_size: usize,
    /// The size of the shortest instruction.
    quantum: u8,
    names: Bytes,
    /// For each compilation unit, its files' places in `files`.
    units: Bytes,
    files: Bytes,
    values: Bytes,
    records: Bytes,
    /// Each function's first address and its place in `records`, sorted.
    functions: Vec<(u64, u32)>,
}

#[derive(Clone, Copy)]
pub struct GoFunction<'a> {
    table: &'a GoTable,
    start: u64,
    fields: &'a [u8],
}

impl GoTable {
    /// The function that covers `address`. C code and padding lie between Go's functions.
    pub fn function_at(&self, address: u64) -> Option<GoFunction<'_>> {
        let after = partition_point(&self.functions, |it| it.0 <= address);
        let function = self.function(after.checked_sub(1)?)?;
        function.frame_size(address).map(|_| function)
    }

    pub(crate) fn add_symbols(&self, builder: &mut TableBuilder) {
        let table = builder.share_names(self.names.clone());
        let functions = (0..self.functions.len()).filter_map(|index| {
            let function = self.function(index)?;
            let next = self.functions.get(index + 1).map_or(u64::MAX, |it| it.0);
            let sizes = function.values(FRAME_SIZES)?;
            let (covered, _) = sizes.take_while(|it| it.0.end <= next).last()?;
            Some(Candidate {
                address: function.start,
                end: covered.end,
                name: Name {
                    table,
                    offset: function.field(NAME)?,
                },
                has_size: true,
                is_function: true,
                binding: Binding::Global,
            })
        });
        builder.candidates.extend(functions);
    }

    fn function(&self, index: usize) -> Option<GoFunction<'_>> {
        let &(start, offset) = self.functions.get(index)?;
        let entry_size = match self.version {
            Version::Go116 => self.word_size,
            _ => 4,
        };
        Some(GoFunction {
            table: self,
            start,
            fields: self.records.get(offset as usize..)?.get(entry_size..)?,
        })
    }
}

impl<'a> GoFunction<'a> {
    pub fn name(&self) -> &'a [u8] {
        string_at(&self.table.names, self.field(NAME).unwrap_or(u32::MAX))
    }

    /// How far the stack pointer lies below its value at the function's entry.
    pub fn frame_size(&self, address: u64) -> Option<u32> {
        self.value_at(FRAME_SIZES, address)
    }

    /// Whether it may be on another stack than its caller's, whatever its frame size says.
    pub fn writes_stack_pointer(&self) -> bool {
        let flags = self.field(UNIT + 1 + usize::from(self.table.version == Version::Go120));
        flags.is_some_and(|it| it & WRITES_SP != 0)
    }

    /// In inlined code, that of the innermost call.
    pub fn source(&self, address: u64) -> Option<SourceFrame> {
        let file = (self.field(UNIT)?).checked_add(self.value_at(FILES, address)?)?;
        let file = string_at(&self.table.files, u32_at(&self.table.units, file as usize)?);
        Some(SourceFrame {
            function: Some(self.name().to_vec()),
            file: (!file.is_empty()).then(|| printable(file).into_owned()),
            line: self.value_at(LINES, address).filter(|&line| line != 0),
        })
    }

    fn field(&self, index: usize) -> Option<u32> {
        u32_at(self.fields, index)
    }

    fn values(&self, field: usize) -> Option<impl Iterator<Item = (Range<u64>, i32)> + 'a> {
        let offset = self.field(field).filter(|&it| it != 0)?;
        let bytes = self.table.values.get(offset as usize..)?;
        Some(Values::new(bytes, self.start, self.table.quantum))
    }

    fn value_at(&self, field: usize, address: u64) -> Option<u32> {
        let (_, value) = self.values(field)?.find(|it| it.0.contains(&address))?;
        value.try_into().ok()
    }
}

fn u32_at(bytes: &[u8], index: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.as_chunks().0.get(index)?))
}
