//! The slices of a trace that Android itself names.

/// What a slice of the platform's means, with its vsync id from Android 12 on.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    DoFrame(Option<u64>),
    DrawFrame(Option<u64>),
    /// The frame of traces older than Choreographer's slice.
    Traversals,
    Sync,
}

impl Role {
    pub fn of(name: &str) -> Option<Role> {
        let (name, id) = match name.split_once(' ') {
            Some((name, id)) => (name, u64::try_from(id.parse::<i64>().ok()?).ok()),
            None => (name, None),
        };
        match name {
            "Choreographer#doFrame" => Some(Role::DoFrame(id)),
            "DrawFrame" | "DrawFrames" => Some(Role::DrawFrame(id)),
            "performTraversals" => Some(Role::Traversals),
            "syncFrameState" => Some(Role::Sync),
            _ => None,
        }
    }
}
