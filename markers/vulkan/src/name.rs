//! The name by which a layer's folder is known again.

/// How the name of a layer's folder starts.
pub(super) const FOLDER_PREFIX: &str = "frameperf-vulkan-";
