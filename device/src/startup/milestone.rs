//! The points at which a start can count as done.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Milestone {
    FirstFrame,
    FullyDrawn,
}

impl Milestone {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::FirstFrame => "the first frame",
            Self::FullyDrawn => "fully drawn",
        }
    }
}
