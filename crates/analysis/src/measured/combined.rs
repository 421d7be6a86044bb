//! Many values of one quantity as one.

use kernscope_model::Combine;

use crate::tally::Merge;
use crate::wire;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Combined {
    pub count: u64,
    pub duration_ns: u64,
    sum: f64,
    weighted_sum: f64,
    least: f64,
    most: f64,
}

wire!(Combined { count, duration_ns, sum, weighted_sum, least, most } if |all| all.least <= all.most);

impl Combined {
    /// What is not a number was not measured.
    pub fn add(&mut self, value: f64, duration_ns: u64) {
        if value.is_finite() {
            let weighted_sum = value * duration_ns as f64;
            self.append(&Self { count: 1, duration_ns, sum: value, weighted_sum, least: value, most: value });
        }
    }

    pub fn append(&mut self, other: &Self) {
        if self.count == 0 {
            *self = *other;
        } else if other.count > 0 {
            self.count.merge(other.count);
            self.duration_ns.merge(other.duration_ns);
            self.sum += other.sum;
            self.weighted_sum += other.weighted_sum;
            (self.least, self.most) = (self.least.min(other.least), self.most.max(other.most));
        }
    }

    /// A mean is weighted by duration, unless no duration is known.
    pub fn value(&self, combine: Combine) -> Option<f64> {
        let value = match combine {
            Combine::Sum => self.sum,
            Combine::Min => self.least,
            Combine::Max => self.most,
            Combine::Mean if self.duration_ns == 0 => self.sum / self.count as f64,
            Combine::Mean => self.weighted_sum / self.duration_ns as f64,
        };
        // Rounding must not take the mean of equal values away from them.
        let value = if combine == Combine::Mean { value.clamp(self.least, self.most) } else { value };
        (self.count > 0 && value.is_finite()).then_some(value)
    }
}
