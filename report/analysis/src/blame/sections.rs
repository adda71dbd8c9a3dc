//! Names the sections that explain extra time, where no samples can name a function.

use crate::activity::{Nest, NestTimes, Nesting};

/// A section with less of the extra time than this leaves it to the one around it.
const LEAST_SHARE: f64 = 0.25;

/// Splits `extra` among the innermost sections that each hold a large part of it. `gains` has each
/// nest's time beyond the usual. What lies in no section that grew comes with no name.
pub fn blame_sections(
    nesting: &Nesting,
    gains: &NestTimes,
    extra: f64,
) -> Vec<(Option<String>, f64)> {
    let large = gains.iter().filter(|it| *it.1 >= LEAST_SHARE * extra);
    let mut large = Vec::from_iter(large.map(|(&nest, &gain)| (nest, gain)));
    large.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    let mut claims = Vec::new();
    let mut pending: Vec<(Option<Nest>, f64)> = vec![(None, extra)];
    while let Some((outer, mut left)) = pending.pop() {
        for &(nest, gain) in large.iter().filter(|it| nesting.parent(it.0) == outer) {
            pending.push((Some(nest), gain.min(left)));
            left -= gain.min(left);
        }
        claims.push((outer.map(|it| nesting.name(it)), left));
    }
    claims
}
