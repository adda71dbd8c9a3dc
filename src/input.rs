//! The arguments that every command which reads a recording shares.

mod named_files;
mod selection;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use frameperf_report::{DebuginfodOptions, LoadOptions, OffCpuMode, Profile, Selected};
use frameperf_symbols::{SearchOptions, cache, inputs, is_archive_path};

pub use self::named_files::note_named_files;
pub use self::selection::{FrameArgs, SelectionArgs};
use crate::progress::{self, Gauge, Stage};

/// What a command needs of a profile beyond names.
#[derive(Debug, Default, Clone, Copy)]
pub struct Needs {
    pub source_lines: bool,
    /// What tells whether a source file is the one that was compiled.
    pub source_evidence: bool,
    /// Frames and weights as `simpleperf report` has them, unless a flag says otherwise.
    pub as_recorded: bool,
    pub added_counters: bool,
    /// No off-CPU time, unless a flag asks for it.
    pub on_cpu: bool,
    /// Off-CPU time as an event of its own, unless a flag says otherwise.
    pub off_cpu_apart: bool,
}

#[derive(Debug, clap::Args)]
pub struct InputArgs {
    /// The recording to read, or - for standard input (may be repeated, to add recordings up)
    #[arg(
        short = 'i',
        long = "input",
        value_name = "FILE",
        default_value = "perf.data"
    )]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    symbols: SymbolArgs,
    #[command(flatten)]
    selection: SelectionArgs,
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
    pub fn load(&self, needs: Needs) -> Result<Profile> {
        self.load_with(self.symbols.to_options(needs)?)
    }

    /// Also reads the instructions and source lines of the functions that `name` may mean.
    pub fn load_with_listings(&self, name: &str) -> Result<Profile> {
        self.load_with(LoadOptions {
            listings_of: Some(name.to_owned()),
            // Merging moves a JIT method's samples to an arbitrary address of its dex method.
            merge_jit_frames: false,
            ..self.symbols.to_options(Needs::default())?
        })
    }

    fn load_with(&self, mut options: LoadOptions) -> Result<Profile> {
        #[cfg(target_os = "linux")]
        crate::memory::huge_pages::enable();
        options.added_counters |= !self.selection.event.is_empty();
        options.shows_arguments = self.privacy.show_arguments;
        options.identifies_samples = self.paths.len() > 1;
        let mut profiles: Vec<Profile> = Vec::new();
        for path in &self.paths {
            let mut profile = load(path, &options)?;
            for (earlier_path, earlier) in self.paths.iter().zip(&profiles) {
                ensure!(
                    !earlier.sample_set.overlaps(&profile.sample_set),
                    "{path:?} repeats samples of {earlier_path:?}, which would count twice; \
                     give each recording once"
                );
            }
            if self.paths.len() > 1 {
                for warning in &mut profile.warnings {
                    *warning = format!("{path:?}: {warning}");
                }
            }
            profiles.push(profile);
        }
        let _stage = Stage::begin("joining", Gauge::Nothing);
        let mut profile = Profile::merge(profiles);
        profile.join_frames(&self.frames.frame_data, &self.frames.rules())?;
        Ok(profile)
    }

    pub fn select<'a>(&self, profile: &'a Profile) -> Result<Selected<'a>> {
        let selection = self.selection.to_selection(&self.frames);
        Ok(progress::during("selecting", || {
            profile.select(&selection)
        })?)
    }
}

/// Loads one recording, with a progress bar.
pub fn load(path: &Path, options: &LoadOptions) -> Result<Profile> {
    let gauge = Gauge::passes(&options.progress, 1);
    let _stage = Stage::begin(format_args!("reading {}", path.display()), gauge);
    let profile = frameperf_report::load(path, options)?;
    // These were not all opened, but another view of the recording will need them.
    inputs::note_all_under(&cache::beside(path));
    let libraries = profile.libraries.iter().map(|(_, library)| &library.path);
    let sources = profile.source_files.iter().map(|(_, file)| file);
    let local = libraries.chain(sources).filter(|it| !is_network_path(it));
    local.for_each(|file| inputs::note(Path::new(file)));
    Ok(profile)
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
}

impl SymbolArgs {
    pub fn to_options(&self, needs: Needs) -> Result<LoadOptions> {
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
        let tidies_java = self.hide_art_frames || !needs.as_recorded;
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
            source_lines: needs.source_lines,
            source_evidence: needs.source_evidence,
            listings_of: None,
            keep_mangled: self.no_demangle,
            hide_addresses: self.no_show_ip,
            hide_art_frames: tidies_java && !self.show_art_frames,
            merge_jit_frames: tidies_java,
            mapping_files: self.proguard_mapping_file.clone(),
            off_cpu: match self.trace_offcpu {
                Some(OffCpuArg::On) => OffCpuMode::OnCpu,
                Some(OffCpuArg::Off) => OffCpuMode::OffCpu,
                Some(OffCpuArg::Separate) => OffCpuMode::Separate,
                None if needs.on_cpu => OffCpuMode::OnCpu,
                None if needs.off_cpu_apart => OffCpuMode::Separate,
                None if needs.as_recorded => OffCpuMode::UntilNextSample,
                Some(OffCpuArg::Mixed) | None => OffCpuMode::Mixed,
            },
            added_counters: needs.added_counters,
            requires_off_cpu: self.trace_offcpu.is_some(),
            ..LoadOptions::default()
        })
    }
}
