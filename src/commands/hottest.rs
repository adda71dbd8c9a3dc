//! The hottest functions, as `run` and `app` print them.

use anyhow::Result;
use frameperf_analysis::Selected;
use frameperf_views::report::{self, SortKey};

use crate::{messages, output};

/// Functions under this percentage are not among the hottest.
const HOT_SHARE: f64 = 2.0;

pub fn print(selected: &Selected) -> Result<()> {
    write_table(selected)?;
    messages::print_quality(selected);
    Ok(())
}

pub fn write_table(selected: &Selected) -> Result<()> {
    let table = report::Options {
        sort: vec![SortKey::Symbol, SortKey::Dso],
        min_share: HOT_SHARE,
        ..report::Options::default()
    };
    output::write(None, |out| report::write(selected, &table, out))
}
