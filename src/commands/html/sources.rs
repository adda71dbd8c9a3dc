//! Finds the page's source files as `annotate` does, and says how that went.

use std::cell::{Cell, RefCell};

use frameperf_profile::{CompiledSources, Library};
use frameperf_views::html::Source;

use crate::messages;
use crate::sources::{SourceFinder, Wanted};

const WARNINGS_LISTED: usize = 5;

pub struct SourceSearch<'a> {
    finder: SourceFinder<'a>,
    compiled: &'a CompiledSources,
    binary_filter: &'a [String],
    found: Cell<usize>,
    warnings: RefCell<Vec<String>>,
}

impl<'a> SourceSearch<'a> {
    pub fn new(
        finder: SourceFinder<'a>,
        compiled: &'a CompiledSources,
        binary_filter: &'a [String],
    ) -> Self {
        Self {
            finder,
            compiled,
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
            compiled: self.compiled.of(path),
        };
        let mut source = Source::default();
        match self.finder.find(&wanted) {
            Ok(text) => {
                self.found.set(self.found.get() + 1);
                source.lines = text.lines;
            }
            Err(warning) => {
                self.warnings.borrow_mut().push(warning.clone());
                source.doubts.push(warning);
            }
        }
        Some(source)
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
