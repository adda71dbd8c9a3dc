//! Repeated measurements of one quantity.

use anyhow::Result;

/// One value for each round; never empty.
#[derive(Clone, Debug)]
pub struct Series(Vec<f64>);

impl From<f64> for Series {
    fn from(value: f64) -> Series {
        Series(vec![value])
    }
}

impl Series {
    /// Calls `round` repeatedly, and gives a series for each of the values that it returns.
    pub fn measure<const N: usize>(
        rounds: usize,
        mut round: impl FnMut() -> Result<[f64; N]>,
    ) -> Result<[Series; N]> {
        assert!(rounds > 0);
        let results = (0..rounds).map(|_| round()).collect::<Result<Vec<_>>>()?;
        let column = |index: usize| Series(results.iter().map(|values| values[index]).collect());
        Ok(std::array::from_fn(column))
    }

    /// Combines two series round by round, so that a slow spell of the machine hits both sides.
    pub fn zip(&self, other: &Series, combine: impl Fn(f64, f64) -> f64) -> Series {
        let pairs = self.0.iter().zip(&other.0);
        Series(pairs.map(|(&a, &b)| combine(a, b)).collect())
    }

    pub fn median(&self) -> f64 {
        let mut values = self.0.clone();
        values.sort_by(f64::total_cmp);
        (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
    }

    pub fn min(&self) -> f64 {
        self.0.iter().copied().fold(f64::INFINITY, f64::min)
    }

    pub fn max(&self) -> f64 {
        self.0.iter().copied().fold(f64::NEG_INFINITY, f64::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_lies_in_the_middle_of_odd_and_even_series() {
        let odd = Series(vec![9.0, 1.0, 2.0]);
        assert_eq!((odd.min(), odd.median(), odd.max()), (1.0, 2.0, 9.0));
        assert_eq!(Series(vec![9.0, 1.0, 4.0, 2.0]).median(), 3.0);
    }
}
