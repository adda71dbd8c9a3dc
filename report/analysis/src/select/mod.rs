//! The part of a profile that a view shows, and what each of its samples weighs there.

mod bounds;
mod criteria;
mod flaws;
mod frames;
mod late_paths;
mod scope;
mod sections;
mod selected;
mod selection;
mod weighing;

pub use bounds::cut;
pub use criteria::{Filter, NamePattern, TimeRange};
pub use flaws::{Flaws, Unresolved};
pub use frames::FrameChoice;
pub use selected::Selected;
pub use selection::Selection;
pub use weighing::{OffCpuMode, Weighing};
