//! The latest alarm of a job. It is a file, so that it reaches the ranks on other hosts too.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Evictor;
use crate::layout;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct JobAlarm {
    pub time_ns: u64,
    pub reason: String,
    /// Reads on from "because".
    pub why: String,
}

impl Evictor {
    /// A recorder with no rank has nobody to tell.
    fn alarm_file(&self) -> Option<PathBuf> {
        self.rank.map(|_| self.shared.root.join(layout::ALARM))
    }

    /// If it fails, the others keep only what they notice themselves.
    pub fn tell_job(&self, alarm: &JobAlarm) {
        let (Some(path), Ok(text)) = (self.alarm_file(), serde_json::to_vec(alarm)) else { return };
        // Many ranks may write at once.
        let own = layout::temporary(&path.with_extension(&self.shared.recorder));
        if fs::write(&own, text).and_then(|()| fs::rename(&own, path)).is_err() {
            let _ = fs::remove_file(own);
        }
    }

    pub fn job_alarm(&self) -> Option<JobAlarm> {
        serde_json::from_slice(&fs::read(self.alarm_file()?).ok()?).ok()
    }
}
