//! The MD5 of a source file, which DWARF 5 lets a compiler record in a unit's line table.

use gimli::UnitRef;

use crate::dwarf_sections::Reader;
use crate::printable;

/// `path` is spelled as in a [`SourceFrame`](crate::SourceFrame).
pub(crate) fn find(unit: UnitRef<Reader>, path: &str) -> Option<[u8; 16]> {
    let header = unit.line_program.as_ref()?.header();
    let text = |value| Some(printable(&unit.attr_string(value).ok()?).into_owned());
    let compiled_in = unit.comp_dir.as_ref().map(|it| printable(it).into_owned());
    let mut files = header.file_names().iter().filter(|it| *it.md5() != [0; 16]);
    let file = files.find(|file| {
        let folder = file.directory(header);
        let folder = folder
            .filter(|_| file.directory_index() != 0)
            .and_then(text);
        let pieces = [compiled_in.clone(), folder, text(file.path_name())];
        let pieces: Vec<String> = pieces.into_iter().flatten().collect();
        let root = pieces.iter().rposition(|it| is_absolute(it)).unwrap_or(0);
        (pieces[root..].iter().flat_map(|it| parts(it))).eq(parts(path))
    });
    file.map(|file| *file.md5())
}

fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\']) || matches!(path.get(1..3), Some(":/" | ":\\"))
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', '\\']).filter(|part| !part.is_empty())
}
