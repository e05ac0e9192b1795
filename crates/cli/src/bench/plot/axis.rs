//! Logarithmic axes whose ticks are round numbers.

use itertools::{Itertools, iproduct};
use plotters::coord::combinators::WithKeyPoints;
use plotters::prelude::*;

const MAX_TICKS: usize = 7;
/// An axis reaches past its values by this factor, so that no point is on the frame.
const MARGIN: f64 = 1.15;

pub type Axis = WithKeyPoints<LogCoord<f64>>;

/// An axis for positive values, with ticks at powers of two.
pub fn binary(values: impl Iterator<Item = f64>) -> Axis {
    let (least, most) = bounds(values);
    let (first, last) = (least.log2().floor() as usize, most.log2().ceil() as usize);
    let stride = (last - first + 1).div_ceil(MAX_TICKS);
    let ticks = (first..=last).filter(|power| power % stride == 0);
    let power_of_two = |power: usize| (power as f64).exp2();
    axis(power_of_two(first), power_of_two(last), ticks.map(power_of_two).collect())
}

/// An axis for positive values, with ticks at 1, 2 and 5 times a power of ten, or only at 1.
pub fn decimal(values: impl Iterator<Item = f64>) -> Axis {
    let (least, most) = bounds(values);
    // Dividing by an exact power gives the nearest double, which prints without a tail of digits.
    let round = |(power, digit): (i32, f64)| digit * 10_f64.powi(power) / 1e9;
    let ladder = |digits: &'static [f64]| iproduct!(0..20, digits.iter().copied()).map(round);
    let fine = ladder(&[1.0, 2.0, 5.0]);
    let first = fine.clone().filter(|&tick| tick <= least).last().unwrap_or(least);
    let last = fine.clone().find(|&tick| tick >= most).unwrap_or(most);
    let within = |tick: &f64| (first..=last).contains(tick);
    let ticks =
        if fine.clone().filter(within).count() <= MAX_TICKS { fine } else { ladder(&[1.0]) };
    axis(first, last, ticks.filter(within).collect())
}

fn axis(first: f64, last: f64, ticks: Vec<f64>) -> Axis {
    LogCoord::from((first / MARGIN..last * MARGIN).log_scale()).with_key_points(ticks)
}

fn bounds(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.minmax().into_option().expect("a chart has a point")
}

#[cfg(test)]
mod tests {
    use plotters::coord::ranged1d::BoldPoints;

    use super::*;

    #[test]
    fn ticks_are_few_and_round() {
        let ticks = |axis: Axis| axis.key_points(BoldPoints(MAX_TICKS)).iter().join(" ");
        assert_eq!(ticks(binary([8.0, 4096.0].into_iter())), "16 64 256 1024 4096");
        assert_eq!(ticks(binary([3000.0].into_iter())), "2048 4096");
        assert_eq!(ticks(decimal([0.03, 0.4].into_iter())), "0.02 0.05 0.1 0.2 0.5");
        assert_eq!(ticks(decimal([0.001, 30.0].into_iter())), "0.001 0.01 0.1 1 10");
    }
}
