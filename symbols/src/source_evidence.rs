//! What DWARF says of a source file's text: its MD5 if the compiler recorded one, and otherwise
//! the lines on which it declared its functions.

use std::sync::{Arc, Mutex, PoisonError};

use gimli::{AttributeValue, DebuggingInformationEntry, UnitRef, UnitSectionOffset};
use rustc_hash::FxHashMap;

use crate::dwarf_sections::Reader;
use crate::names::printable;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceEvidence {
    pub checksum: Option<[u8; 16]>,
    /// Empty if there is a checksum.
    pub declarations: Vec<Declaration>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Declaration {
    pub line: u32,
    /// The function's own name, without scopes or template arguments.
    pub name: String,
}

/// By the number of their file in the unit's line table.
type Declarations = FxHashMap<u64, Vec<Declaration>>;
/// Split units all have the same offset, each in its own file.
type UnitKey = (UnitSectionOffset, Option<gimli::DwoId>);

/// Reads each unit once, however many files are asked about.
#[derive(Default)]
pub(crate) struct EvidenceReader(Mutex<FxHashMap<UnitKey, Arc<Declarations>>>);

impl EvidenceReader {
    /// `path` is spelled as in a [`SourceFrame`](crate::SourceFrame).
    pub fn read(&self, unit: UnitRef<Reader>, path: &str) -> Option<SourceEvidence> {
        let header = unit.line_program.as_ref()?.header();
        let text = |value| Some(printable(&unit.attr_string(value).ok()?).into_owned());
        let compiled_in = unit.comp_dir.as_ref().map(|it| printable(it).into_owned());
        let first_number = u64::from(header.version() < 5);
        let files = (first_number..).zip(header.file_names());
        let files = Vec::from_iter(files.filter(|(_, file)| {
            let folder = file.directory(header);
            let folder = folder
                .filter(|_| file.directory_index() != 0)
                .and_then(text);
            let pieces = [compiled_in.clone(), folder, text(file.path_name())];
            let pieces: Vec<String> = pieces.into_iter().flatten().collect();
            let root = pieces.iter().rposition(|it| is_absolute(it)).unwrap_or(0);
            (pieces[root..].iter().flat_map(|it| parts(it))).eq(parts(path))
        }));
        let mut checksums = files.iter().map(|(_, file)| *file.md5());
        let checksum = checksums.find(|it| *it != [0; 16]);
        let mut declarations = Vec::new();
        if checksum.is_none() {
            let all = self.declarations(unit);
            let own = files.iter().filter_map(|(number, _)| all.get(number));
            declarations.extend(own.flatten().cloned());
            declarations.sort();
            declarations.dedup();
        }
        Some(SourceEvidence {
            checksum,
            declarations,
        })
    }

    fn declarations(&self, unit: UnitRef<Reader>) -> Arc<Declarations> {
        let mut units = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let read = || {
            let (mut all, mut entries) = (Declarations::default(), unit.entries());
            while let Ok(Some(entry)) = entries.next_dfs() {
                if let Some((file, declaration)) = declaration(unit, entry) {
                    all.entry(file).or_default().push(declaration);
                }
            }
            Arc::new(all)
        };
        let known = units.entry((unit.header.offset(), unit.dwo_id));
        Arc::clone(known.or_insert_with(read))
    }
}

/// With the number of its file. `None` unless `entry` is a function whose name the source spells.
fn declaration(
    unit: UnitRef<Reader>,
    entry: &DebuggingInformationEntry<Reader>,
) -> Option<(u64, Declaration)> {
    if entry.tag() != gimli::DW_TAG_subprogram {
        return None;
    }
    // A method's definition repeats only what differs from its declaration in the class.
    let in_class = match entry.attr_value(gimli::DW_AT_specification) {
        Some(AttributeValue::UnitRef(offset)) => Some(unit.entry(offset).ok()?),
        _ => None,
    };
    let value = |name| (entry.attr_value(name)).or_else(|| in_class.as_ref()?.attr_value(name));
    let AttributeValue::FileIndex(file) = value(gimli::DW_AT_decl_file)? else {
        return None;
    };
    let line = u32::try_from(value(gimli::DW_AT_decl_line)?.udata_value()?).ok()?;
    let name = unit.attr_string(value(gimli::DW_AT_name)?).ok()?;
    let name = str::from_utf8(&name).ok()?.split('<').next()?.to_owned();
    let is_word = !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '_');
    let is_written = line != 0 && value(gimli::DW_AT_artificial).is_none();
    (is_word && is_written).then_some((file, Declaration { line, name }))
}

fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\']) || matches!(path.get(1..3), Some(":/" | ":\\"))
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', '\\']).filter(|part| !part.is_empty())
}
