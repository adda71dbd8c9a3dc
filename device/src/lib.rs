//! Drives an Android device through adb, and records on it.
//!
//! A [`Device`] runs commands and moves files. A [`Session`] changes its settings and puts them
//! back. [`Plan::prepare`] readies a recording; [`Plan::start`] gives a [`Run`], which the caller
//! polls, and is free to work beside; [`fetch`] fills a draft, which can be added to before
//! [`keep`] puts it in the place of an earlier file.

mod adb;
mod app;
mod device;
mod diagnosis;
mod fetch;
mod frames;
mod interrupt;
mod layout;
mod libraries;
mod plan;
mod process;
mod recorder;
mod root;
mod run;
mod running;
mod sampled;
mod script;
mod session;
mod settings;
mod slim;
mod source;
mod startup;
mod suspended;
mod transfer;
mod units;
mod voice;
mod wait;

pub use adb::Adb;
pub use app::Launch;
pub use device::Device;
pub use diagnosis::{Finding, diagnose_device, diagnose_recorders};
pub use fetch::{fetch, keep};
pub use frames::{
    ColdStarts, FrameCollector, FrameRequest, FrameSource, attach_frames, tidy_frames,
};
pub use interrupt::{catch_interrupts, take as take_interrupt};
pub use plan::{Plan, Request, Target, ThreadStates};
pub use recorder::RecorderChoice;
pub use run::Run;
pub use script::{Script, split_words};
pub use session::Session;
pub use source::DeviceSource;
pub use startup::{Milestone, StartupRequest, StartupWatch, attach_startup};
pub use voice::Voice;
