//! Source lines and inlined calls from a PDB file.

use std::sync::mpsc::{self, Receiver, Sender};

use pdb_addr2line::{Context, ContextPdbData};

use crate::bytes::Bytes;
use crate::names::printable;
use crate::pdb_file;
use crate::source_frame::SourceFrame;

type Question = (Vec<u64>, Sender<Vec<Vec<SourceFrame>>>);

/// The index is slow to build and borrows from the parsed file, so a thread keeps both.
pub(crate) struct PdbLines(Sender<Question>);

impl PdbLines {
    pub fn new(data: Bytes) -> Option<PdbLines> {
        let (ask, questions) = mpsc::channel();
        let thread = std::thread::Builder::new().name("pdb".into());
        thread.spawn(move || answer(&data, &questions)).ok()?;
        Some(PdbLines(ask))
    }

    /// `None` if the file is damaged.
    pub fn frames(&self, addresses: &[u64]) -> Option<Vec<Vec<SourceFrame>>> {
        let (reply, answer) = mpsc::channel();
        self.0.send((addresses.to_vec(), reply)).ok()?;
        answer.recv().ok()
    }
}

fn answer(data: &[u8], questions: &Receiver<Question>) -> Option<()> {
    let parsed = ContextPdbData::try_from_pdb(pdb_file::open(data).ok()?).ok()?;
    let context = parsed.make_context().ok()?;
    for (addresses, reply) in questions {
        let frames = addresses.iter().map(|&it| frames_at(&context, it));
        reply
            .send(frames.map(Option::unwrap_or_default).collect())
            .ok()?;
    }
    Some(())
}

fn frames_at(context: &Context, address: u64) -> Option<Vec<SourceFrame>> {
    let found = context.find_frames(address.try_into().ok()?).ok()??;
    // Without any line, the name is merely that of the nearest public symbol.
    found.frames.iter().find_map(|it| it.line)?;
    let frames = found.frames.into_iter().map(|frame| SourceFrame {
        function: frame.function.map(String::into_bytes),
        file: frame.file.map(|it| printable(it.as_bytes()).into_owned()),
        line: frame.line.filter(|&line| line != 0),
    });
    Some(frames.collect())
}
