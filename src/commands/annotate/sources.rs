//! Finds the source file that was compiled, also in a tree that has moved.
//!
//! A checksum settles it. Without one, the file whose path ends most like the compiled one is
//! taken; a tie is refused, and a match by file name alone is said to be one.

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use frameperf_report::views::annotate::SourceText;
use frameperf_symbols::{decode_text, printable};

const LARGEST_FILE: u64 = 64 << 20;
const RIVALS_LISTED: usize = 4;

pub struct Wanted<'a> {
    /// As the DWARF has it, perhaps from another operating system.
    pub path: &'a str,
    pub last_line: u32,
    pub checksum: Option<[u8; 16]>,
    pub built_by: Option<SystemTime>,
}

pub struct SourceFinder<'a> {
    folders: &'a [PathBuf],
    /// Every file under them, with how many parts its path has below its folder.
    files: OnceCell<Vec<(PathBuf, usize)>>,
}

/// A file with the wanted name.
struct Namesake {
    path: PathBuf,
    bytes: Vec<u8>,
    /// How many parts at the end of its path are those of the compiled one.
    shared: usize,
    /// Whether that is all of its path below a `--source-dir`, which is thus the moved root.
    is_rooted: bool,
}

impl<'a> SourceFinder<'a> {
    pub fn new(folders: &'a [PathBuf]) -> Self {
        let files = OnceCell::new();
        Self { folders, files }
    }

    /// Adds a warning if there is no text, or reason to doubt it.
    pub fn find(&self, wanted: &Wanted, warnings: &mut Vec<String>) -> Option<SourceText> {
        let file = self.choose(wanted, warnings);
        let file = file.map_err(|reason| warnings.push(reason)).ok()?;
        let text = decode_text(&file.bytes);
        let lines: Vec<_> = text.lines().map(str::to_owned).collect();
        let path = show(&file.path);
        let modified = file.path.metadata().and_then(|it| it.modified()).ok();
        let is_newer = (modified.zip(wanted.built_by)).is_some_and(|(file, built)| file > built);
        let doubt = match wanted.checksum {
            Some(checksum) if has_checksum(&file.bytes, checksum) => None,
            Some(_) => Some("is not the text that was compiled: its MD5 differs"),
            None if lines.len() < wanted.last_line as usize => {
                Some("is shorter than the text that was compiled")
            }
            None => is_newer.then_some("is newer than the binary"),
        };
        warnings.extend(doubt.map(|doubt| {
            format!(
                "{path} {doubt}, so shares may stand beside the wrong lines; \
                 pass the tree that was built to --source-dir"
            )
        }));
        Some(SourceText { path, lines })
    }

    fn choose(&self, wanted: &Wanted, warnings: &mut Vec<String>) -> Result<Namesake, String> {
        let compiled = wanted.path;
        let mut in_place = in_place(compiled);
        let mut moved = self.namesakes(compiled);
        moved.sort_by_key(|it| std::cmp::Reverse((it.shared, it.is_rooted)));
        if let Some(checksum) = wanted.checksum {
            let is_proven = |it: &Namesake| has_checksum(&it.bytes, checksum);
            if let Some(index) = moved.iter().position(is_proven) {
                return Ok(moved.swap_remove(index));
            }
            if let Some(file) = in_place.take_if(|it| is_proven(it)) {
                return Ok(file);
            }
            // Another text in another folder is simply another file.
            moved.retain(|it| it.is_rooted || it.shared > 1);
        }
        if in_place.is_some() {
            moved.retain(|it| it.is_rooted);
        }
        let Some(best) = moved.first() else {
            return in_place.ok_or_else(|| {
                format!("{compiled} was not found; pass the root of its tree to --source-dir")
            });
        };
        let rank = |it: &Namesake| (it.shared, it.is_rooted);
        let rivals: Vec<_> = moved.iter().filter(|it| rank(it) == rank(best)).collect();
        if rivals.iter().any(|it| it.bytes != best.bytes) {
            let listed = rivals.iter().take(RIVALS_LISTED).map(|it| show(&it.path));
            return Err(format!(
                "{compiled} could be any of {} files, so none is shown: {}; \
                 pass the right one's folder to --source-dir",
                rivals.len(),
                listed.collect::<Vec<_>>().join(", ")
            ));
        }
        let is_same_as_in_place = in_place.is_some_and(|it| it.bytes == best.bytes);
        if best.shared == 1 && !is_same_as_in_place {
            let taken = show(&best.path);
            warnings.push(format!(
                "{taken} was taken for {compiled} by its name alone"
            ));
        }
        Ok(moved.swap_remove(0))
    }

    fn namesakes(&self, compiled: &str) -> Vec<Namesake> {
        let wanted = parts(compiled);
        let namesake = |(path, depth): &(PathBuf, usize)| {
            let pairs = path.iter().rev().zip(wanted.iter().rev());
            let is_same = |(own, wanted): &(&_, &&str)| show(Path::new(own)) == **wanted;
            let shared = pairs.take_while(is_same).count();
            Some(Namesake {
                bytes: (shared > 0).then(|| read(path))??,
                path: path.clone(),
                shared,
                is_rooted: shared >= *depth,
            })
        };
        let files = self.files.get_or_init(|| list_files(self.folders));
        files.iter().filter_map(namesake).collect()
    }
}

fn in_place(compiled: &str) -> Option<Namesake> {
    // Windows would take `//host/…` for a server's name, and call it.
    let is_remote = matches!(compiled.as_bytes(), [b'/' | b'\\', b'/' | b'\\', ..]);
    let path = Some(PathBuf::from(compiled)).filter(|_| !(cfg!(windows) && is_remote))?;
    Some(Namesake {
        bytes: read(&path)?,
        path,
        shared: parts(compiled).len(),
        is_rooted: true,
    })
}

/// Links to folders are not followed, since they can form a loop.
fn list_files(roots: &[PathBuf]) -> Vec<(PathBuf, usize)> {
    let mut files = Vec::new();
    let mut folders: Vec<_> = roots.iter().map(|root| (root.clone(), 1)).collect();
    while let Some((folder, depth)) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                files.push((entry.path(), depth));
            } else if entry.file_name() != ".git" {
                folders.push((entry.path(), depth + 1));
            }
        }
    }
    files.sort();
    files
}

/// DWARF can name anything, and reading a FIFO or a device may never end.
fn read(path: &Path) -> Option<Vec<u8>> {
    let metadata = path.metadata().ok()?;
    let is_plain = metadata.is_file() && (1..=LARGEST_FILE).contains(&metadata.len());
    is_plain.then(|| fs::read(path).ok())?
}

fn parts(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    parts
}

/// A checkout on another operating system may differ in its line ends alone.
fn has_checksum(bytes: &[u8], checksum: [u8; 16]) -> bool {
    let lines = bytes.split(|&byte| byte == b'\n');
    let lines: Vec<_> = (lines.map(|it| it.strip_suffix(b"\r").unwrap_or(it))).collect();
    let fits = |bytes: &[u8]| md5::compute(bytes).0 == checksum;
    fits(bytes) || fits(&lines.join(&b'\n')) || fits(&lines.join(&b"\r\n"[..]))
}

fn show(path: &Path) -> String {
    printable(path.as_os_str().as_encoded_bytes()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Searches a tree whose files each hold their own path. Returns the text and the warnings.
    fn search(files: &[&str], path: &str, compiled_text: Option<&str>) -> (String, String) {
        let root = tempfile::tempdir().unwrap();
        for file in files {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{file}\n")).unwrap();
        }
        let wanted = Wanted {
            path,
            last_line: 1,
            checksum: compiled_text.map(|text| md5::compute(text).0),
            built_by: None,
        };
        let (folders, mut warnings) = ([root.path().to_owned()], Vec::new());
        let found = SourceFinder::new(&folders).find(&wanted, &mut warnings);
        let text = found.map(|it| it.lines.concat()).unwrap_or_default();
        (text, warnings.concat())
    }

    const TREE: [&str; 3] = ["audio/util.c", "video/util.c", "util.c"];

    #[test]
    fn folders_tell_namesakes_apart() {
        for compiled in [
            "/ci/game/video/util.c",
            "/ci/game/build/../video/./util.c",
            r"C:\game\video\util.c",
        ] {
            let expected = ("video/util.c".to_owned(), String::new());
            assert_eq!(search(&TREE, compiled, None), expected);
        }
    }

    #[test]
    fn a_tie_is_refused_and_a_bare_name_is_doubted() {
        let (text, warning) = search(&TREE[..2], "/ci/net/util.c", None);
        assert!(text.is_empty() && warning.contains("any of 2 files"));
        for tree in [&TREE[..1], &TREE[..]] {
            let (_, warning) = search(tree, "/ci/net/util.c", None);
            assert!(warning.contains("by its name alone"), "{warning}");
        }
    }

    #[test]
    fn a_checksum_outranks_the_path() {
        for compiled_text in ["audio/util.c\n", "audio/util.c\r\n"] {
            let found = search(&TREE, "/ci/video/util.c", Some(compiled_text));
            assert_eq!(found, ("audio/util.c".to_owned(), String::new()));
        }
        let (text, warning) = search(&TREE, "/ci/video/util.c", Some("edited"));
        assert!(text == "video/util.c" && warning.contains("MD5 differs"));
        let (text, warning) = search(&TREE[..2], "/ci/net/util.c", Some("another"));
        assert!(text.is_empty() && warning.contains("was not found"));
    }

    #[test]
    fn only_regular_files_are_read() {
        for path in ["/dev/zero", "/", ""] {
            let (text, warning) = search(&TREE, path, None);
            assert!(text.is_empty() && warning.contains("was not found"));
        }
    }
}
