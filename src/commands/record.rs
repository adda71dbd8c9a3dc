//! `frameperf record`, `stat` and `list`, on the systems that have perf events.

#[cfg(any(target_os = "linux", target_os = "android"))]
pub use self::here::{Args, ListArgs, StatArgs, follow, install_layer, list, run, stat};

#[cfg(not(any(target_os = "linux", target_os = "android")))]
pub use self::elsewhere::{
    Args, Args as ListArgs, Args as StatArgs, run, run as list, run as stat,
};

#[cfg(any(target_os = "linux", target_os = "android"))]
mod here {
    use std::io;

    use anyhow::Result;
    use frameperf_record::Plan;
    pub use frameperf_record::{ListArgs, RecordArgs as Args, StatArgs};
    use frameperf_vulkan::Layer;

    use crate::{messages, output};

    pub fn run(args: &Args) -> Result<u8> {
        follow(&args.to_plan()?)
    }

    /// Records as `plan` says, with the Vulkan layer for its command.
    pub fn follow(plan: &Plan) -> Result<u8> {
        let layer = install_layer(plan);
        let variables = layer.as_ref().map(Layer::variables);
        frameperf_record::run(plan, &variables.unwrap_or_default())
    }

    /// `None` if the plan needs none, or if it cannot be written.
    pub fn install_layer(plan: &Plan) -> Option<Layer> {
        let wants_layer = plan.scope.watches_command() && plan.frame_function.is_none();
        wants_layer.then(Layer::install).transpose().unwrap_or_else(|error| {
            if plan.expects_frames {
                messages::warning(format_args!(
                    "Vulkan's frames cannot be seen, since the layer cannot be written: {error}; \
                     set TMPDIR to a folder that may hold programs"
                ));
            }
            None
        })
    }

    pub fn list(args: &ListArgs) -> Result<u8> {
        let mut text = Vec::new();
        let status = frameperf_record::write_list(args, &mut text)?;
        output::write(None, |out| out.write_all(&text))?;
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
