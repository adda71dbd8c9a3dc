//! Finds the source file that was compiled, also in a tree that has moved.
//!
//! Of the files that match the binary, the one whose path ends most like the compiled one is
//! taken, and a tie is refused. A file that does not match is never shown.

mod git;
mod matching;

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

use frameperf_profile::CompiledSource;
use frameperf_symbols::{decode_text, printable, read_file};
use frameperf_views::annotate::SourceText;

use self::matching::{Candidate, Mismatch};
use crate::input::is_network_path;

const LARGEST_FILE: u64 = 64 << 20;
const RIVALS_LISTED: usize = 4;

#[derive(Debug, Default, Clone, Copy, clap::Args)]
pub struct SourceArgs {
    /// Vouch that source files which are newer than the binary are unchanged copies
    #[arg(long)]
    ignore_source_age: bool,
}

pub struct Wanted<'a> {
    /// As the DWARF has it, perhaps from another operating system.
    pub path: &'a str,
    pub last_line: u32,
    /// The text must match each of these.
    pub compiled: &'a [CompiledSource],
}

pub struct SourceFinder<'a> {
    folders: &'a [PathBuf],
    ignores_age: bool,
    /// Every file under the folders, with how many parts its path has below its folder.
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

impl Namesake {
    fn rank(&self) -> (usize, bool) {
        (self.shared, self.is_rooted)
    }

    fn candidate(&self) -> Candidate<'_> {
        Candidate {
            path: &self.path,
            bytes: &self.bytes,
        }
    }
}

impl<'a> SourceFinder<'a> {
    pub fn new(folders: &'a [PathBuf], args: SourceArgs) -> Self {
        Self {
            folders,
            ignores_age: args.ignore_source_age,
            files: OnceCell::new(),
        }
    }

    /// The text that was compiled, or a warning that says why there is none.
    pub fn find(&self, wanted: &Wanted) -> Result<SourceText, String> {
        let file = self.choose(wanted)?;
        let text = decode_text(&file.bytes);
        Ok(SourceText {
            path: show(&file.path),
            lines: text.lines().map(str::to_owned).collect(),
        })
    }

    fn choose(&self, wanted: &Wanted) -> Result<Namesake, String> {
        let compiled = wanted.path;
        let mut in_place = in_place(compiled);
        let mut moved = self.namesakes(compiled);
        moved.sort_by_key(|it| Reverse(it.rank()));
        let matches = |file: &Namesake| self.check(file, wanted).is_ok();
        if wanted
            .compiled
            .iter()
            .any(|it| it.evidence.checksum.is_some())
        {
            if let Some(index) = moved.iter().position(matches) {
                return Ok(moved.swap_remove(index));
            }
            // Another text in another folder is simply another file.
            moved.retain(|it| it.is_rooted || it.shared > 1);
        }
        if in_place.is_some() {
            moved.retain(|it| it.is_rooted);
        }
        // A lesser likeness of path is another file, not another version of this one.
        let best = moved.first().map(Namesake::rank);
        moved.retain(|it| Some(it.rank()) == best);
        let is_recognised = |file: &Namesake| {
            let mut all = wanted.compiled.iter();
            file.shared > 1 || all.any(|it| file.candidate().is_recognised(it))
        };
        // A file that fails the check stays, so that the warning can say why.
        moved.retain(|it| is_recognised(it) || !matches(it));
        // Age does not tell namesakes apart: the one that was compiled may have been edited since.
        let is_rival =
            |it: &&Namesake| matches!(self.check(it, wanted), Ok(()) | Err(Mismatch::Age));
        let rivals = Vec::from_iter(moved.iter().filter(is_rival));
        if rivals.iter().any(|it| it.bytes != rivals[0].bytes) {
            let listed = rivals.iter().take(RIVALS_LISTED).map(|it| show(&it.path));
            return Err(format!(
                "{compiled} could be any of {} files, so none is shown: {}; \
                 pass the right one's folder to --source-dir",
                rivals.len(),
                listed.collect::<Vec<_>>().join(", ")
            ));
        }
        if let Some(index) = moved.iter().position(matches) {
            return Ok(moved.swap_remove(index));
        }
        if let Some(file) = in_place.take_if(|it| matches(it)) {
            return Ok(file);
        }
        let refusal = moved.iter().chain(&in_place).find_map(|file| {
            let mismatch = self.check(file, wanted).err()?;
            Some(format!("{} {}", show(&file.path), mismatch.explain()))
        });
        Err(refusal.unwrap_or_else(|| {
            format!("{compiled} was not found; pass the root of its tree to --source-dir")
        }))
    }

    fn check(&self, file: &Namesake, wanted: &Wanted) -> Result<(), Mismatch> {
        let unknown = [CompiledSource::default()];
        let all = match wanted.compiled {
            [] => &unknown,
            known => known,
        };
        (all.iter()).try_for_each(|it| {
            file.candidate()
                .check(it, wanted.last_line, self.ignores_age)
        })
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
    let path = (!is_network_path(compiled)).then(|| PathBuf::from(compiled))?;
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
    is_plain.then(|| read_file(path).ok())?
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

fn show(path: &Path) -> String {
    printable(path.as_os_str().as_encoded_bytes()).into_owned()
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    /// Searches a tree whose files each hold their own path. Returns the text and the warnings.
    fn search(files: &[&str], path: &str, compiled_text: Option<&str>) -> (String, String) {
        let root = tempfile::tempdir().unwrap();
        for file in files {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{file}\n")).unwrap();
        }
        let mut compiled = CompiledSource::default();
        compiled.evidence.checksum = compiled_text.map(|text| md5::compute(text).0);
        compiled.built_by = Some(SystemTime::now() + Duration::from_secs(60));
        let wanted = Wanted {
            path,
            last_line: 1,
            compiled: &[compiled],
        };
        match SourceFinder::new(&[root.path().to_owned()], SourceArgs::default()).find(&wanted) {
            Ok(text) => (text.lines.concat(), String::new()),
            Err(warning) => (String::new(), warning),
        }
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
    fn a_tie_and_a_bare_name_are_refused() {
        let (text, warning) = search(&["a/net/util.c", "b/net/util.c"], "/ci/net/util.c", None);
        assert!(text.is_empty() && warning.contains("any of 2 files"));
        for tree in [&TREE[..1], &TREE[..]] {
            let (text, warning) = search(tree, "/ci/net/util.c", None);
            assert!(
                text.is_empty() && warning.contains("was not found"),
                "{warning}"
            );
        }
    }

    #[test]
    fn a_checksum_outranks_the_path() {
        for compiled_text in ["audio/util.c\n", "audio/util.c\r\n"] {
            let found = search(&TREE, "/ci/video/util.c", Some(compiled_text));
            assert_eq!(found, ("audio/util.c".to_owned(), String::new()));
        }
        let (text, warning) = search(&TREE, "/ci/video/util.c", Some("edited"));
        assert!(text.is_empty() && warning.contains("MD5 differs"));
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
