//! The processes that draw in a trace, of which one has the frames.

use std::io::Result;

use frameperf_frames::DrawingProcess;
use serde::Serialize;

use crate::styled::TextOut;

pub fn write(out: &mut dyn TextOut, processes: &[DrawingProcess]) -> Result<()> {
    out.heading("Processes that draw:")?;
    out.heading("      Pid     Frames      Janky  Name")?;
    for process in processes {
        let name = match &*process.name {
            "" => "(not named in the trace)".to_owned(),
            name => name.escape_debug().to_string(),
        };
        let mark = if process.is_chosen { " [chosen]" } else { "" };
        let (pid, frames, janky) = (process.pid, process.frames, process.janky);
        writeln!(out, "{pid:9} {frames:10} {janky:10}  {name}{mark}")?;
    }
    Ok(())
}

#[derive(Serialize)]
pub struct Json<'a> {
    pid: u32,
    name: Option<&'a str>,
    source: &'static str,
    total: usize,
    janky: usize,
    chosen: bool,
}

impl<'a> Json<'a> {
    pub fn of(process: &'a DrawingProcess) -> Self {
        Self {
            pid: process.pid.0,
            name: Some(&*process.name).filter(|it| !it.is_empty()),
            source: process.source.name(),
            total: process.frames,
            janky: process.janky,
            chosen: process.is_chosen,
        }
    }
}
