//! Counts a result's bytes for the progress bar, and notices when their reader has gone.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use frameperf_views::styled::{Palette, TextOut};

use crate::progress::{self, Gauge, Stage};

const BUFFER_SIZE: usize = 128 << 10;

pub struct Watched<W> {
    sink: W,
    palette: Palette,
    stage: Option<Stage>,
    /// `None` if the stage ends with the first byte.
    count: Option<Arc<AtomicU64>>,
    is_closed: bool,
}

#[derive(PartialEq, Eq)]
pub enum Ending {
    Complete,
    /// The reader has seen enough, as `head` does.
    Closed,
}

impl<W: Write> Watched<W> {
    pub fn file(sink: W, name: impl Display) -> Self {
        let count = Arc::<AtomicU64>::default();
        let gauge = Gauge::Bytes(count.clone());
        Watched {
            sink,
            palette: Palette::Plain,
            stage: Some(Stage::begin(format_args!("writing {name}"), gauge)),
            count: Some(count),
            is_closed: false,
        }
    }

    /// For a terminal or a pipe, whose reader may draw on the screen too.
    pub fn stream(sink: W, palette: Palette) -> Self {
        Watched {
            sink,
            palette,
            stage: Some(Stage::begin(progress::ANALYSING, Gauge::Nothing)),
            count: None,
            is_closed: false,
        }
    }

    pub fn fill(
        mut self,
        produce: impl FnOnce(&mut dyn TextOut) -> io::Result<()>,
    ) -> io::Result<Ending> {
        let mut buffered = BufWriter::with_capacity(BUFFER_SIZE, &mut self);
        let outcome = produce(&mut buffered).and_then(|()| buffered.flush());
        drop(buffered);
        // Not told from the error, which a view's libraries may have wrapped in their own.
        match self.is_closed {
            true => Ok(Ending::Closed),
            false => outcome.map(|()| Ending::Complete),
        }
    }

    fn note(&mut self, error: &io::Error) {
        self.is_closed |= error.kind() == io::ErrorKind::BrokenPipe;
    }
}

impl<W: Write> TextOut for &mut Watched<W> {
    fn palette(&self) -> Palette {
        self.palette
    }
}

impl<W: Write> Write for Watched<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.count.is_none() {
            drop(self.stage.take());
        }
        let written = self.sink.write(bytes).inspect_err(|it| self.note(it))?;
        if let Some(count) = &self.count {
            count.fetch_add(written as u64, Ordering::Relaxed);
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush().inspect_err(|it| self.note(it))
    }
}
