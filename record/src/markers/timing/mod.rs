//! `--time-functions`: names the functions that instrumented code calls, and reads their times.

mod choice;
mod code;
mod timer;

pub use self::choice::Timing;
pub use self::code::Code;
pub use self::timer::Timer;
