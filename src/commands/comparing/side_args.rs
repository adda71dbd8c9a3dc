//! The symbol options of one side, which add to those of both or take their place.

use std::path::PathBuf;

use crate::input::SymbolArgs;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "One side only")]
pub struct SideArgs {
    /// --symfs for the runs before
    #[arg(long, value_name = "DIR")]
    before_symfs: Option<PathBuf>,
    /// --symfs for the runs after
    #[arg(long, value_name = "DIR")]
    after_symfs: Option<PathBuf>,
    /// --symdir for the runs before
    #[arg(long, value_name = "DIR")]
    before_symdir: Vec<PathBuf>,
    /// --symdir for the runs after
    #[arg(long, value_name = "DIR")]
    after_symdir: Vec<PathBuf>,
    /// --proguard-mapping-file for the runs before
    #[arg(long, value_name = "FILE")]
    before_mapping: Vec<PathBuf>,
    /// --proguard-mapping-file for the runs after
    #[arg(long, value_name = "FILE")]
    after_mapping: Vec<PathBuf>,
    /// --kallsyms for the runs before
    #[arg(long, value_name = "FILE")]
    before_kallsyms: Option<PathBuf>,
    /// --kallsyms for the runs after
    #[arg(long, value_name = "FILE")]
    after_kallsyms: Option<PathBuf>,
    /// --vmlinux for the runs before
    #[arg(long, value_name = "FILE")]
    before_vmlinux: Option<PathBuf>,
    /// --vmlinux for the runs after
    #[arg(long, value_name = "FILE")]
    after_vmlinux: Option<PathBuf>,
    /// --frame-data for the one run before
    #[arg(long, value_name = "FILE")]
    before_frame_data: Vec<PathBuf>,
    /// --frame-data for the one run after
    #[arg(long, value_name = "FILE")]
    after_frame_data: Vec<PathBuf>,
}

pub struct SideSymbols<'a> {
    symfs: &'a Option<PathBuf>,
    symdirs: &'a [PathBuf],
    mappings: &'a [PathBuf],
    kallsyms: &'a Option<PathBuf>,
    vmlinux: &'a Option<PathBuf>,
    pub frame_data: &'a [PathBuf],
}

impl SideArgs {
    /// Before and after.
    pub fn split(&self) -> [SideSymbols<'_>; 2] {
        let before = SideSymbols {
            symfs: &self.before_symfs,
            symdirs: &self.before_symdir,
            mappings: &self.before_mapping,
            kallsyms: &self.before_kallsyms,
            vmlinux: &self.before_vmlinux,
            frame_data: &self.before_frame_data,
        };
        let after = SideSymbols {
            symfs: &self.after_symfs,
            symdirs: &self.after_symdir,
            mappings: &self.after_mapping,
            kallsyms: &self.after_kallsyms,
            vmlinux: &self.after_vmlinux,
            frame_data: &self.after_frame_data,
        };
        [before, after]
    }
}

impl SideSymbols<'_> {
    pub fn apply(&self, shared: &SymbolArgs) -> SymbolArgs {
        let mut args = shared.clone();
        args.symfs = self.symfs.clone().or(args.symfs);
        args.kallsyms = self.kallsyms.clone().or(args.kallsyms);
        args.vmlinux = self.vmlinux.clone().or(args.vmlinux);
        args.symdir.extend_from_slice(self.symdirs);
        // Two builds' mappings give the same short names other meanings, so they must not mix.
        if !self.mappings.is_empty() {
            args.proguard_mapping_file = self.mappings.to_vec();
        }
        args
    }
}
