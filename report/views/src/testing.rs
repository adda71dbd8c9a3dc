//! What the tests of the views share.

use std::io;

use frameperf_analysis::Selected;
use frameperf_fixture::Fixture;

use crate::styled::TextOut;

/// What a view prints for all of the samples.
pub fn text(
    fixture: &Fixture,
    view: impl FnOnce(&Selected, &mut dyn TextOut) -> io::Result<()>,
) -> String {
    let mut out = Vec::new();
    view(&Selected::all(&fixture.profile), &mut out).unwrap();
    String::from_utf8(out).unwrap()
}
