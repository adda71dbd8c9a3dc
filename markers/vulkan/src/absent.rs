//! For systems on which the layer is not built.

use std::io;
use std::path::Path;

pub enum Folder {}

impl Folder {
    pub fn create() -> io::Result<Folder> {
        let reason = "the Vulkan layer needs Linux";
        Err(io::Error::new(io::ErrorKind::Unsupported, reason))
    }

    pub fn path(&self) -> &Path {
        match *self {}
    }
}
