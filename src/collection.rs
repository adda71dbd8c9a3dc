//! Fills a binary cache and says what went into it, for `cache` and `app`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use frameperf_device::{DeviceSource, Session};
use frameperf_frames::Rules;
use frameperf_import::{LoadOptions, needed_files};
use frameperf_perfdata::Recording;
use frameperf_profile::{Library, Origin};
use frameperf_symbols::SearchOptions;
use frameperf_symbols::cache::{self, Collected, LocalSource, Outcome, Source};

use crate::progress::{Gauge, Stage};
use crate::{input, messages};

/// A cache to fill, and the places on this machine to fill it from.
pub struct Collection {
    pub input: PathBuf,
    pub lib: Vec<PathBuf>,
    pub symfs: Option<PathBuf>,
    pub root: PathBuf,
}

impl Collection {
    pub fn beside(input: &Path, lib: &[PathBuf]) -> Collection {
        Collection {
            input: input.to_owned(),
            lib: lib.to_vec(),
            symfs: None,
            root: cache::beside(input),
        }
    }

    pub fn fill_from(&self, connect: impl FnOnce() -> Result<Session>) -> Result<()> {
        self.fill(connect, true)
    }

    /// Unless the user named a device, one is sought only for a recording made on Android.
    pub fn fill(&self, connect: impl FnOnce() -> Result<Session>, is_named: bool) -> Result<()> {
        let root = &self.root;
        let options = LoadOptions {
            search: SearchOptions {
                symfs: self.symfs.clone(),
                symdirs: self.lib.clone(),
                cache: Some(root.clone()),
            },
            ..LoadOptions::default()
        };
        let profile = input::load(&[&self.input], &options, &[], &Rules::default())?;
        let recording = match input::is_dump(&self.input) {
            true => Recording::blank(&self.input),
            false => Recording::open(&self.input)?,
        };
        let (mut libraries, mut needed) = (Vec::new(), Vec::new());
        for file in needed_files(&recording, &profile)? {
            if let Some(refusal) = file.refusal.filter(|_| self.symfs.is_none()) {
                messages::warning(refusal);
                // A copy that an earlier run cached stays as it is.
                continue;
            }
            libraries.push(file.library);
            needed.push(file.needed);
        }
        let is_kernel =
            |it: &&&Library| it.origin == Origin::Kernel && it.path.starts_with("[kernel");
        let kernel = libraries
            .iter()
            .find(is_kernel)
            .and_then(|it| it.build_id.as_ref());
        let mut local = LocalSource::new(options.search);
        let package = recording.meta().get("app_package_name").cloned();
        let is_android = package.is_some() || libraries.iter().any(|it| is_android_path(&it.path));
        let mut device = DeviceSource::new(connect, package, messages::VOICE);
        let mut sources: Vec<&mut dyn Source> = vec![&mut local];
        if is_named || is_android {
            sources.push(&mut device);
        }
        // A device's transfers draw bars of their own.
        let stage = (sources.len() == 1).then(|| Stage::begin("collecting", Gauge::Nothing));
        let collected = cache::collect(root, &needed, kernel, &mut sources).with_context(|| {
            format!(
                "cannot write {}; choose another folder with -o",
                root.display()
            )
        })?;
        drop(stage);
        summarize(root, &libraries, &collected);
        Ok(())
    }
}

fn is_android_path(path: &str) -> bool {
    let folders = [
        "/system/",
        "/apex/",
        "/vendor/",
        "/data/app/",
        "/data/local/tmp/",
    ];
    folders.iter().any(|folder| path.starts_with(folder))
}

fn summarize(root: &Path, libraries: &[&Library], collected: &Collected) {
    collected.warnings.iter().for_each(messages::warning);
    let mut outcomes = Vec::from_iter(collected.kallsyms);
    for (library, &outcome) in libraries.iter().zip(&collected.outcomes) {
        let path = &library.path;
        match (outcome, &library.build_id) {
            // kallsyms stands in for the kernel's files, which few have.
            (Outcome::Missing, _) if library.origin == Origin::Kernel => continue,
            (Outcome::Missing, Some(id)) => {
                messages::note(format_args!("not found: {path} (build-id {id})"))
            }
            (Outcome::Missing, None) => {
                messages::note(format_args!("not found: {path} (no build-id)"))
            }
            (Outcome::Copied, _) => messages::note(format_args!("copied {path}")),
            (Outcome::UpToDate, _) => {}
        }
        outcomes.push(outcome);
    }
    match collected.kallsyms {
        Some(Outcome::Copied) => messages::note("copied kallsyms"),
        Some(Outcome::Missing) => {
            messages::note("not found: kallsyms (needs root on the recorded kernel)")
        }
        _ => {}
    }
    let count = |wanted| outcomes.iter().filter(|&&it| it == wanted).count();
    let missing = count(Outcome::Missing);
    messages::note(format_args!(
        "{}: {} copied, {} up to date, {missing} not found{}",
        root.display(),
        count(Outcome::Copied),
        count(Outcome::UpToDate),
        if missing > 0 {
            "; pass their folders to --lib"
        } else {
            ""
        }
    ));
}
