//! What each domain offers.

use std::ops::Range;

use kernscope_collector::guard;
use kernscope_subscribers::domain::*;
use kernscope_subscribers::ids::MOST_OPS;
use kernscope_subscribers::names::{HIP_API_LAST, HSA_API_COUNT};
use kernscope_subscribers::subscribe;

use crate::names;
use crate::status::{Error, Status};

/// Some ops of one domain.
pub struct Ops {
    pub domain: u32,
    pub ids: Range<u32>,
}

impl Ops {
    pub fn all(domain: u32) -> Status<Self> {
        let count = match domain {
            HSA_API => HSA_API_COUNT,
            HSA_OPS => 4,
            HIP_OPS => 3,
            HIP_API => MOST_OPS as u32,
            EXT_API => 0,
            ROCTX => 5,
            HSA_EVT => 6,
            _ => return Err(Error::Domain),
        };
        Ok(Self { domain, ids: 0..count })
    }

    pub fn one(domain: u32, op: u32) -> Status<Self> {
        let exists = Self::all(domain)?.ids.contains(&op)
            && (domain != HIP_API || op <= HIP_API_LAST || names::from_hip(c"hipApiName", op).is_some());
        if exists { Ok(Self { domain, ids: op..op + 1 }) } else { Err(Error::Op) }
    }

    pub fn have_callbacks(&self) -> bool {
        matches!(self.domain, HSA_API | HIP_API | ROCTX | HSA_EVT)
    }

    pub fn have_records(&self) -> bool {
        matches!(self.domain, HSA_API | HSA_OPS | HIP_OPS | HIP_API)
    }
}

/// The forms with no domain go through them all until one fails, which the retired domain 4 does.
pub fn until_one_fails(act: impl FnMut(u32) -> Status) -> Status {
    (0..COUNT as u32).try_for_each(act)
}

/// Has the runtimes searched for again, and attached to if they are now wanted.
pub fn subscriptions_changed() {
    guard(subscribe::tell_sources);
}
