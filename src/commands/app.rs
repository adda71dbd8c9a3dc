//! `frameperf app`: records on an Android device, and brings the result home.

mod args;
mod scenario;
mod script;
pub(super) mod series;
mod summary;
mod take;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use frameperf_device::{Device, FrameCollector, Plan, Session, StartupWatch, tidy_frames};
use frameperf_perfdata::Draft;

pub use self::args::Args;
use self::scenario::{Ending, Scenario};
use self::take::Take;
use crate::collection::Collection;
use crate::{messages, output};

impl Args {
    pub fn run(&self) -> Result<u8> {
        // Nobody should have to quit a pager between the runs of a series.
        output::forgo_pager();
        for folder in self.native_lib_dir.iter().chain(&self.ndk_path) {
            ensure!(
                folder.exists(),
                "{} does not exist; check the path",
                folder.display()
            );
        }
        // Fails now, not after the recording. The file itself is made later, lest it be left behind.
        for replaced in [&self.output, &Draft::beside(&self.output)?.old_path()] {
            output::refuse_input(replaced)?;
        }
        let outputs = match self.repeat {
            Some(count) => series::name_files(&self.output, count)?,
            None => vec![self.output.clone()],
        };
        let device = self.device.connect()?;
        messages::note(device.describe()?);
        let may_use_root = !self.disable_adb_root;
        let mut session = match self.resume {
            true => Session::resume(device.clone(), may_use_root)?,
            false => Session::open(device.clone(), may_use_root)?,
        };
        let mut taken = Vec::new();
        let outcome = self.take_all(&mut session, &device, &outputs, &mut taken);

        let mut session = Some(session);
        for take in taken.iter().filter(|_| !self.skip_collect_binaries) {
            let reopen = || Session::open(device.clone(), may_use_root);
            Collection::beside(take.path, &self.native_lib_dir)
                .fill_from(|| session.take().map_or_else(reopen, Ok))?;
        }
        drop(session);
        for take in &taken {
            summary::print(take, &self.native_lib_dir, self.expects_frames())?;
        }
        outcome.map(|()| 0)
    }

    /// Ends at the first fault or Ctrl-C. Every file that has arrived is then in `taken`.
    fn take_all<'a>(
        &self,
        session: &mut Session,
        device: &Device,
        outputs: &'a [PathBuf],
        taken: &mut Vec<Take<'a>>,
    ) -> Result<()> {
        if self.resume {
            taken.push(Take::fetch(session, &outputs[0])?);
            return Ok(());
        }
        let plan = Plan::prepare(session, &self.to_request())?;
        for (path, number) in outputs.iter().zip(1..) {
            if let Some(count) = self.repeat {
                messages::note(format_args!("run {number} of {count}: {}", path.display()));
            }
            let ending = self.record(session, device, &plan, path);
            let ending = ending.inspect_err(|_| tidy_frames(session, path))?;
            match Take::fetch(session, path) {
                Ok(take) => taken.push(take),
                Err(error) => return Err(ending.fault.unwrap_or(error)),
            }
            if let Some(fault) = ending.fault {
                let kept = format!("{} holds only what came before a failure", path.display());
                return Err(fault.context(kept));
            }
            if ending.is_interrupted {
                break;
            }
        }
        Ok(())
    }

    fn record(
        &self,
        session: &mut Session,
        device: &Device,
        plan: &Plan,
        path: &Path,
    ) -> Result<Ending> {
        let frames = FrameCollector::start(session, self.to_frame_request(), path)?;
        let watch = |(package, request)| StartupWatch::start(session, package, request);
        let startup = self.app.as_deref().zip(self.to_startup_request());
        let scenario = Scenario {
            startup: startup.map(watch).transpose()?,
            gestures: self.run.as_ref(),
            frames: &frames,
        };
        scenario.follow(plan.start(session)?, device)
    }
}
