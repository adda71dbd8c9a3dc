//! The slices of a trace that Android itself names.

/// What a slice of the platform's means, with its vsync id from Android 12 on.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    DoFrame(Option<u64>),
    DrawFrame(Option<u64>),
    /// The frame of traces older than Choreographer's slice.
    Traversals,
    /// The part of a traversal that draws the views.
    DrawViews,
    Sync,
    /// Hands a buffer to the display.
    QueueBuffer,
    /// The call of OpenGL or Vulkan that leads to a `queueBuffer`.
    Swap,
    /// Marks a buffer that was queued while the GPU still worked on it, with its fence's number.
    FencePending(u64),
    /// Marks one that the GPU had finished.
    FenceSignalled,
    /// Ends when the GPU has finished the buffer with this fence.
    FenceWait(u64),
    /// Only SurfaceFlinger has such slices.
    Composition,
}

impl Role {
    pub fn of(name: &str) -> Option<Role> {
        let number_after = |prefix| name.strip_prefix(prefix)?.parse().ok();
        if let Some(fence) = number_after("Trace GPU completion fence ") {
            return Some(Role::FencePending(fence));
        }
        if let Some(fence) = number_after("waiting for GPU completion ") {
            return Some(Role::FenceWait(fence));
        }
        if name.starts_with("GPU completion fence ") && name.ends_with(" has signaled") {
            return Some(Role::FenceSignalled);
        }
        let (name, id) = match name.split_once(' ') {
            Some((name, id)) => (name, u64::try_from(id.parse::<i64>().ok()?).ok()),
            None => (name, None),
        };
        match name {
            "Choreographer#doFrame" => Some(Role::DoFrame(id)),
            "DrawFrame" | "DrawFrames" => Some(Role::DrawFrame(id)),
            "performTraversals" => Some(Role::Traversals),
            "draw" => Some(Role::DrawViews),
            "syncFrameState" => Some(Role::Sync),
            "queueBuffer" => Some(Role::QueueBuffer),
            "eglSwapBuffers" | "eglSwapBuffersWithDamageKHR" | "QueuePresentKHR" => {
                Some(Role::Swap)
            }
            "handleMessageRefresh" | "onMessageRefresh" | "postComposition" => {
                Some(Role::Composition)
            }
            _ => None,
        }
    }
}
