//! What any thread did in any stretch of time, from its samples and its states together.

mod bursts;
mod code;
mod function_paths;
mod ledger;
mod nesting;
mod sources;
mod threads;
mod usual;

pub use self::code::{Calls, Code, Role, WaitKind, is_own_code};
pub use self::ledger::{LONGEST_SILENCE, Ledger, Place, Waited};
pub use self::nesting::{Nest, NestTimes, Nesting};
pub use self::sources::{Activities, Ran};
pub use self::threads::{Pool, Threads};
pub use self::usual::Usual;
