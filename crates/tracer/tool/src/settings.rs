//! The tool's environment variables. An empty one counts as unset.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use kernscope_tracer_calls::complain;

use crate::input;

const DEFAULT_BUFFER_SIZE: usize = 2 << 20;

/// The functions of one API that are traced.
#[derive(Default, PartialEq)]
pub enum Calls {
    #[default]
    None,
    All,
    Only(Vec<u32>),
}

#[derive(Default, PartialEq)]
pub struct Selection {
    pub ranges: bool,
    pub hip_calls: Calls,
    pub hsa_calls: Calls,
    pub hip_work: bool,
    pub hsa_copies: bool,
    pub pc_samples: bool,
}

impl Selection {
    pub fn has_device_work(&self) -> bool {
        self.hip_work || self.hsa_copies || self.pc_samples
    }

    fn from_domains(domains: &str) -> Self {
        let domains = domains.to_lowercase();
        let [roctx, hip, hsa, sys, pcs] =
            ["roctx", "hip", "hsa", "sys", "pcs"].map(|word| domains.contains(word));
        let all_if = |wanted| if wanted { Calls::All } else { Calls::None };
        Self {
            ranges: roctx,
            hip_calls: all_if(hip || sys),
            hsa_calls: all_if(hsa || sys),
            hip_work: hip || sys,
            hsa_copies: hsa,
            pc_samples: pcs,
        }
    }
}

pub enum Windows {
    /// The program calls `roctracer_start`.
    OnRequest,
    Periodic {
        delay_ns: u64,
        length_ns: u64,
        period_ns: u64,
    },
}

pub struct Settings {
    pub selection: Selection,
    pub windows: Option<Windows>,
    pub flush_period_ns: Option<u64>,
    pub buffer_size: usize,
    pub plugin: Option<PathBuf>,
}

impl Settings {
    pub fn from_environment() -> Result<Self, String> {
        let plugin = variable("ROCTRACER_PLUGIN_LIB").map(PathBuf::from);
        // Another plugin may give these variables another meaning.
        if plugin.is_none() {
            check_output_folder()?;
            parsed("ROCP_TRUNCATE_NAMES", "1 or 0", |text| text.parse::<i64>().ok())?;
        }
        let windows = "DELAY:LENGTH:PERIOD in microseconds, with 0 < LENGTH <= PERIOD, such as 0:1000:10000; \
                       or -1:0:0 to wait for roctracer_start";
        Ok(Self {
            selection: selection()?,
            windows: parsed("ROCP_CTRL_RATE", windows, parse_windows)?,
            flush_period_ns: parsed(
                "ROCP_FLUSH_RATE",
                "a number of microseconds above 0, such as 100000",
                |text| nanoseconds(text).filter(|&period| period > 0),
            )?,
            buffer_size: parsed(
                "ROCTRACER_BUFFER_SIZE",
                "a number of bytes above 0, such as 2097152",
                |text| text.parse().ok().filter(|&size| size > 0),
            )?
            .unwrap_or(DEFAULT_BUFFER_SIZE),
            plugin,
        })
    }
}

fn selection() -> Result<Selection, String> {
    const DOMAINS: &str = "one or more of roctx, hip, hsa, sys and pcs, such as hip,roctx";
    let known =
        |text: &str| Some(Selection::from_domains(text)).filter(|found| *found != Selection::default());
    let mut selection = parsed("ROCTRACER_DOMAIN", DOMAINS, known)?.unwrap_or_default();
    if let Some(file) = variable("ROCP_INPUT") {
        input::read(Path::new(&file), &mut selection)?;
    }
    if selection == Selection::default() {
        return Err(format!(
            "nothing is selected. Set ROCTRACER_DOMAIN to {DOMAINS}; or set ROCP_INPUT to a file with an \
             element such as <trace name=\"HIP\"></trace>"
        ));
    }
    if selection.pc_samples {
        complain(
            "ROCTRACER_DOMAIN names pcs, but no runtime gives PC samples to ROCTracer: expect no pcs_trace.txt",
        );
    }
    // Both would report each copy.
    selection.hip_work &= !selection.hsa_copies;
    Ok(selection)
}

fn check_output_folder() -> Result<(), String> {
    let Some(folder) = variable("ROCP_OUTPUT_DIR").map(PathBuf::from) else { return Ok(()) };
    // With the dot, a plain file is an error too.
    std::fs::metadata(folder.join(".")).map(drop).map_err(|error| {
        format!(
            "ROCP_OUTPUT_DIR is {}: {error}. Make that folder, or unset the variable to use standard output",
            folder.display()
        )
    })
}

fn parse_windows(text: &str) -> Option<Windows> {
    match text.split(':').map(str::trim).collect::<Vec<_>>()[..] {
        ["-1"] | ["-1", _, _] => Some(Windows::OnRequest),
        [delay, length, period] => {
            let (delay_ns, length_ns, period_ns) =
                (nanoseconds(delay)?, nanoseconds(length)?, nanoseconds(period)?);
            (0 < length_ns && length_ns <= period_ns).then_some(Windows::Periodic {
                delay_ns,
                length_ns,
                period_ns,
            })
        }
        _ => None,
    }
}

/// The bound, of over a century, leaves room to add times together.
fn nanoseconds(microseconds: &str) -> Option<u64> {
    microseconds.parse::<u64>().ok()?.checked_mul(1000).filter(|&time| time < u64::MAX / 4)
}

fn parsed<T>(name: &str, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>, String> {
    let Some(value) = variable(name) else { return Ok(None) };
    let value = value.to_string_lossy();
    parse(value.trim()).map(Some).ok_or_else(|| format!("{name} is {value:?}. Set it to {expected}"))
}

fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}
