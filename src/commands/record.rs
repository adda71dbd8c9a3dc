//! `frameperf record`, `stat` and `list`, on the systems that have perf events.

#[cfg(any(target_os = "linux", target_os = "android"))]
pub use self::here::{Args, ListArgs, StatArgs, list, run, stat};

#[cfg(not(any(target_os = "linux", target_os = "android")))]
pub use self::elsewhere::{
    Args, Args as ListArgs, Args as StatArgs, run, run as list, run as stat,
};

#[cfg(any(target_os = "linux", target_os = "android"))]
mod here {
    use std::io;

    use anyhow::Result;
    pub use frameperf_record::{ListArgs, RecordArgs as Args, StatArgs, run};

    use crate::output;

    pub fn list(args: &ListArgs) -> Result<u8> {
        let mut text = Vec::new();
        let status = frameperf_record::write_list(args, &mut text)?;
        output::write(None, &[], |out| out.write_all(&text))?;
        Ok(status)
    }

    /// It prints as it counts, and so past `output`.
    pub fn stat(args: &StatArgs) -> Result<u8> {
        frameperf_record::stat(args).or_else(|error| {
            match error.downcast_ref().map(io::Error::kind) {
                Some(io::ErrorKind::BrokenPipe) => Ok(0),
                _ => Err(error),
            }
        })
    }
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
mod elsewhere {
    #[derive(Debug, clap::Args)]
    pub struct Args {
        #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
        ignored: Vec<std::ffi::OsString>,
    }

    pub fn run(_: &Args) -> anyhow::Result<u8> {
        anyhow::bail!("this system has no perf events; profile a device with `frameperf app`")
    }
}
