//! What a tensor's values amount to.

use anyhow::Result;

use crate::{Number, Tensor};

/// Range and mean cover the finite values, and are `None` when there is none. Indexes are flat.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub min: Option<Number>,
    pub max: Option<Number>,
    pub mean: Option<f64>,
    pub nans: u64,
    pub infinities: u64,
    pub first_nan: Option<u64>,
    pub first_infinity: Option<u64>,
}

impl Summary {
    pub fn of(tensor: &Tensor) -> Result<Self> {
        let mut summary = Self::default();
        let (mut low, mut high, mut sum) = (i128::MAX, i128::MIN, 0);
        let (mut float_low, mut float_high, mut float_sum) = (f64::INFINITY, f64::NEG_INFINITY, 0.0);
        // A sum of float64 values can overflow although their mean does not.
        let (share, mut scaled_sum) = (1.0 / tensor.count as f64, 0.0);
        let mut index = 0;
        tensor.for_each_chunk(|chunk| {
            for number in chunk.numbers() {
                match number {
                    Number::Int(value) => (low, high, sum) = (low.min(value), high.max(value), sum + value),
                    Number::Float(value) if value.is_finite() => {
                        (float_low, float_high) = (float_low.min(value), float_high.max(value));
                        float_sum += value;
                        scaled_sum += value * share;
                    }
                    Number::Float(value) if value.is_nan() => {
                        summary.nans += 1;
                        summary.first_nan.get_or_insert(index);
                    }
                    Number::Float(_) => {
                        summary.infinities += 1;
                        summary.first_infinity.get_or_insert(index);
                    }
                }
                index += 1;
            }
            Ok(())
        })?;

        let finite = (tensor.count - summary.nans - summary.infinities) as f64;
        let (min, max, mean) = if low <= high {
            (Number::Int(low), Number::Int(high), sum as f64 / finite)
        } else if float_low <= float_high {
            let mean = if float_sum.is_finite() { float_sum / finite } else { scaled_sum / (finite * share) };
            (Number::Float(float_low), Number::Float(float_high), mean)
        } else {
            return Ok(summary);
        };
        Ok(Self { min: Some(min), max: Some(max), mean: Some(mean), ..summary })
    }
}
