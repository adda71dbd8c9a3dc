//! Picks the functions to name for extra running time.
//!
//! Every caller of a culprit has its excess too, and so has a leaf that does its work. The search
//! starts at the root and steps from suspect to suspect while that says more. The samples of the
//! function where it stops are set aside, and the rest are searched again. All late frames are
//! searched together, so that one cause has one name.

mod case;
mod descent;
mod sections;

use rustc_hash::FxHashMap;

pub use self::case::{Case, Claim};
use self::descent::Descent;
pub use self::sections::blame_sections;
use crate::activity::Activities;

const MOST_CULPRITS: usize = 60;

/// For each case, the functions that explain it.
pub fn blame(activities: &Activities, mut cases: Vec<Case>) -> Vec<Vec<Claim>> {
    let mut claims = vec![Vec::new(); cases.len()];
    let mut served = FxHashMap::default();
    for _ in 0..MOST_CULPRITS {
        let Some((function, is_to_blame)) = Descent::new(activities, &cases, &served).end() else {
            break;
        };
        for (case, claims) in cases.iter_mut().zip(&mut claims) {
            claims.extend(
                case.set_aside(&activities.code, function, &mut served)
                    .filter(|_| is_to_blame),
            );
        }
    }
    claims
}
