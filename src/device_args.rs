//! The flags of every command that talks to an Android device.

use anyhow::Result;
use frameperf_device::{Adb, Device, catch_interrupts};

use crate::messages;

#[derive(Debug, clap::Args)]
pub struct DeviceArgs {
    /// The device to use, as `adb devices` lists it [default: ANDROID_SERIAL, or the only one]
    #[arg(short = 's', long, value_name = "SERIAL")]
    pub serial: Option<String>,
}

impl DeviceArgs {
    /// From here on, Ctrl-C leaves time to put the device in order.
    pub fn connect(&self) -> Result<Device> {
        let serial = (self.serial.clone()).or_else(|| std::env::var("ANDROID_SERIAL").ok());
        let device = Device::connect(Adb::find()?, serial.as_deref(), messages::VOICE)?;
        catch_interrupts()?;
        Ok(device)
    }
}
