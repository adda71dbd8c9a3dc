//! A Vulkan layer that tells the recorder of each present.
