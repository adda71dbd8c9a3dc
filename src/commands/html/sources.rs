//! Finds the page's source files as `annotate` does, and says how that went.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;

use frameperf_report::profile::Library;
use frameperf_report::views::html::Source;

use crate::commands::annotate::sources::{SourceFinder, Wanted};
use crate::messages;

const WARNINGS_LISTED: usize = 5;

pub struct SourceSearch<'a> {
    finder: SourceFinder<'a>,
    binary_filter: &'a [String],
    found: Cell<usize>,
    warnings: RefCell<Vec<String>>,
}

impl<'a> SourceSearch<'a> {
    pub fn new(folders: &'a [PathBuf], binary_filter: &'a [String]) -> Self {
        Self {
            finder: SourceFinder::new(folders),
            binary_filter,
            found: Cell::new(0),
            warnings: RefCell::default(),
        }
    }

    pub fn find(&self, library: &Library, path: &str, last_line: u32) -> Option<Source> {
        let filter = self.binary_filter;
        if !filter.is_empty() && !filter.iter().any(|it| library.path.contains(it)) {
            return None;
        }
        let wanted = Wanted {
            path,
            last_line,
            checksum: None,
            built_by: None,
        };
        let mut doubts = Vec::new();
        let text = self.finder.find(&wanted, &mut doubts);
        self.warnings.borrow_mut().extend_from_slice(&doubts);
        let lines = text?.lines;
        self.found.set(self.found.get() + 1);
        Some(Source { lines, doubts })
    }

    pub fn report(&self) {
        let warnings = self.warnings.borrow();
        warnings
            .iter()
            .take(WARNINGS_LISTED)
            .for_each(messages::warning);
        if warnings.len() > WARNINGS_LISTED {
            let more = warnings.len() - WARNINGS_LISTED;
            messages::warning(format_args!("and {more} more about source files"));
        }
        match self.found.get() {
            0 if warnings.is_empty() => messages::warning(
                "no sample has a source line to embed; pass the folder of binaries with debug \
                 information to --symdir",
            ),
            0 => {}
            1 => messages::note("the page holds lines of 1 source file"),
            files => messages::note(format_args!("the page holds lines of {files} source files")),
        }
    }
}
