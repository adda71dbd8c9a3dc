//! The arguments that every command which reads a recording shares.

mod dumps;
mod named_files;
mod selection;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use frameperf_analysis::{OffCpuMode, Selected, Weighing};
use frameperf_frames::Rules;
use frameperf_import::{DebuginfodOptions, LoadOptions};
use frameperf_profile::{Profile, StackForm};
use frameperf_symbols::{SearchOptions, cache, inputs, is_archive_path};

use crate::progress::{self, Gauge, Stage};

pub use self::dumps::{
    DUMP_EXTENSIONS, are_dumps, ensure_one_app, has_counts, has_extension, has_stacks, is_dump,
    load_dumps, read_dumps,
};
pub use self::named_files::note_named_files;
pub use self::selection::{FrameArgs, SelectionArgs};

#[derive(Debug, clap::Args)]
pub struct InputArgs {
    /// The recording or trace to read, or - for standard input (may be repeated, to add them up)
    #[arg(
        short = 'i',
        long = "input",
        value_name = "FILE",
        default_value = "perf.data"
    )]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub symbols: SymbolArgs,
    #[command(flatten)]
    pub selection: SelectionArgs,
    #[command(flatten)]
    pub frames: FrameArgs,
    #[command(flatten)]
    privacy: PrivacyArgs,
}

#[derive(Debug, clap::Args)]
pub struct PrivacyArgs {
    /// Show the profiled program's arguments in the command line; they may hold secrets
    #[arg(long, help_heading = "Privacy")]
    pub show_arguments: bool,
}

impl InputArgs {
    /// `detail` says what to read of the binaries beyond names; the flags fill in the rest.
    pub fn load(&self, detail: LoadOptions) -> Result<Profile> {
        self.load_from(&self.paths, detail)
    }

    /// As [`Self::load`], with `paths` in place of those of `-i`.
    pub fn load_from(&self, paths: &[PathBuf], detail: LoadOptions) -> Result<Profile> {
        let options = self.options(paths, detail)?;
        load(paths, &options, &self.frames.frame_data, &self.rules())
    }

    /// As [`Self::load`], for a view that shows nothing but stacks.
    pub fn load_stacks(&self, detail: LoadOptions) -> Result<Profile> {
        let profile = self.load(detail)?;
        ensure!(
            !profile.is_of_dumps || has_stacks(&profile),
            "{} has no stack samples; `frameperf frames` and `frameperf html` show its frames and \
             sections, and Perfetto's data source linux.perf adds samples to a trace",
            self.paths[0].display()
        );
        Ok(profile)
    }

    pub fn options(&self, paths: &[PathBuf], detail: LoadOptions) -> Result<LoadOptions> {
        #[cfg(target_os = "linux")]
        crate::memory::huge_pages::enable();
        self.symbols.to_options(LoadOptions {
            shows_arguments: self.privacy.show_arguments,
            identifies_samples: paths.len() > 1,
            ..detail
        })
    }

    pub fn chooses_off_cpu(&self) -> bool {
        self.symbols.trace_offcpu.is_some()
    }

    pub fn rules(&self) -> Rules {
        self.frames.rules(&self.selection)
    }

    /// `usual` is how the view weighs samples where no flag says otherwise.
    pub fn select<'a>(&self, profile: &'a Profile, usual: Weighing) -> Result<Selected<'a>> {
        let selection =
            (self.selection).to_selection(&self.frames, self.symbols.to_weighing(usual));
        Ok(progress::during("selecting", || {
            Selected::new(profile, &selection)
        })?)
    }
}

/// For the views that lead to a late frame's cause: with the waits on its path. Without frames they
/// have those of `record --trace-offcpu`.
pub fn with_waits() -> Weighing {
    Weighing {
        usual_off_cpu: OffCpuMode::LateFrames,
        ..Weighing::default()
    }
}

pub fn with_lines(source_lines: bool) -> LoadOptions {
    LoadOptions {
        source_lines,
        ..LoadOptions::default()
    }
}

/// Makes one profile of recordings, or of dumps and traces, with a progress bar.
pub fn load(
    paths: &[impl AsRef<Path>],
    options: &LoadOptions,
    dumps: &[PathBuf],
    rules: &Rules,
) -> Result<Profile> {
    let paths = Vec::from_iter(paths.iter().map(|it| it.as_ref().to_owned()));
    let profile = match are_dumps(&paths)? {
        true => load_dumps(&[&paths, dumps].concat(), options, rules)?,
        false => load_recordings(&paths, options, dumps, rules)?,
    };
    // These were not all opened, but another view of the recording will need them.
    (paths.iter()).for_each(|path| inputs::note_all_under(&cache::beside(path)));
    let libraries = profile.libraries.iter().map(|(_, library)| &library.path);
    let sources = profile.source_files.iter().map(|(_, file)| file);
    let local = libraries.chain(sources).filter(|it| !is_network_path(it));
    local.for_each(|file| inputs::note(Path::new(file)));
    Ok(profile)
}

fn load_recordings(
    paths: &[PathBuf],
    options: &LoadOptions,
    dumps: &[PathBuf],
    rules: &Rules,
) -> Result<Profile> {
    let mut parts = Vec::new();
    for path in paths {
        let gauge = Gauge::passes(&options.progress, 1);
        let _stage = Stage::begin(format_args!("reading {}", path.display()), gauge);
        parts.push(frameperf_import::read(path, options)?);
    }
    Ok(progress::during("joining", || {
        frameperf_import::join(parts, dumps, rules)
    })?)
}

/// Whether this system would call another machine to open a path that a recording names.
pub fn is_network_path(path: &str) -> bool {
    cfg!(windows) && matches!(path.as_bytes(), [b'/' | b'\\', b'/' | b'\\', ..])
}

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Symbols")]
pub struct SymbolArgs {
    /// Look for binaries under DIR, laid out as on the recorded machine
    #[arg(long, value_name = "DIR")]
    pub symfs: Option<PathBuf>,
    /// Search DIR and its subfolders for binaries by build-id (may be repeated)
    #[arg(long, visible_alias = "lib", value_name = "DIR")]
    pub symdir: Vec<PathBuf>,
    /// Name kernel code from this copy of the recorded machine's /proc/kallsyms
    #[arg(long, value_name = "FILE")]
    pub kallsyms: Option<PathBuf>,
    /// Take the kernel's names and source lines from this uncompressed build of it
    #[arg(long, value_name = "FILE")]
    pub vmlinux: Option<PathBuf>,
    /// Show inlined functions as frames of their own (needs debug information)
    #[arg(long)]
    inline: bool,
    /// Show names as the binaries spell them
    #[arg(long)]
    no_demangle: bool,
    /// Show an address without a symbol as "unknown", not as lib.so[+offset]
    #[arg(long)]
    no_show_ip: bool,
    /// Show each address without a symbol by itself, not under the start of its function
    #[arg(long, conflicts_with = "no_show_ip")]
    show_ip: bool,
    /// Restore Java names with this mapping.txt of R8 or ProGuard (may be repeated)
    #[arg(long, value_name = "FILE")]
    pub proguard_mapping_file: Vec<PathBuf>,
    /// Show the frames of ART's interpreter [default in report]
    #[arg(long, overrides_with = "hide_art_frames")]
    show_art_frames: bool,
    /// Hide the frames of ART's interpreter [default elsewhere]
    #[arg(long)]
    hide_art_frames: bool,
    /// Which time to show of a recording with off-CPU samples
    #[arg(long, value_name = "MODE", help_heading = "Selection")]
    trace_offcpu: Option<OffCpuArg>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum OffCpuArg {
    /// Time on a CPU
    #[value(name = "on-cpu")]
    On,
    /// Time off it
    #[value(name = "off-cpu")]
    Off,
    /// Both, as two events
    #[value(name = "on-off-cpu")]
    Separate,
    /// Both, as one event
    #[value(name = "mixed-on-off-cpu")]
    Mixed,
    /// Time on a CPU, and the waits on late frames' paths
    #[value(name = "late-frames")]
    LateFrames,
}

impl SymbolArgs {
    pub fn to_options(&self, detail: LoadOptions) -> Result<LoadOptions> {
        for folder in self.symfs.iter().chain(&self.symdir) {
            ensure!(
                folder.is_dir()
                    || (folder.is_file() && is_archive_path(folder.as_os_str().as_encoded_bytes())),
                "{} is not a folder; --symfs and --symdir take folders of binaries",
                folder.display()
            );
        }
        if let Some(vmlinux) = &self.vmlinux {
            let path = vmlinux.display();
            ensure!(
                vmlinux.is_file(),
                "{path} is not a file; --vmlinux takes the uncompressed kernel"
            );
        }
        Ok(LoadOptions {
            search: SearchOptions {
                symfs: self.symfs.clone(),
                symdirs: self.symdir.clone(),
                cache: None,
            },
            kallsyms: self.kallsyms.clone(),
            vmlinux: self.vmlinux.clone(),
            debuginfod: DebuginfodOptions::from_env(),
            expand_inlines: self.inline,
            keep_mangled: self.no_demangle,
            hide_addresses: self.no_show_ip,
            keeps_addresses_apart: self.show_ip || detail.keeps_addresses_apart,
            mapping_files: self.proguard_mapping_file.clone(),
            ..detail
        })
    }

    pub fn to_weighing(&self, usual: Weighing) -> Weighing {
        let stacks = match (self.hide_art_frames, self.show_art_frames) {
            (true, _) if usual.stacks == StackForm::AS_RECORDED => StackForm::default(),
            (_, true) => StackForm {
                shows_art: true,
                ..usual.stacks
            },
            _ => usual.stacks,
        };
        let off_cpu = self.trace_offcpu.map(|mode| match mode {
            OffCpuArg::On => OffCpuMode::OnCpu,
            OffCpuArg::Off => OffCpuMode::OffCpu,
            OffCpuArg::Separate => OffCpuMode::Separate,
            OffCpuArg::Mixed => OffCpuMode::Mixed,
            OffCpuArg::LateFrames => OffCpuMode::LateFrames,
        });
        Weighing {
            off_cpu,
            stacks,
            ..usual
        }
    }
}
