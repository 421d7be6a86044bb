//! `libfile_plugin.so`: the tracer tool's default plugin, which writes one line of text for each event.

mod arguments;
mod files;
mod kernel_names;
mod lines;

use std::cell::UnsafeCell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::PathBuf;
use std::sync::OnceLock;

use kernscope_subscribers::ActivityRecord;
use kernscope_tracer_calls::guard;

use crate::files::Files;
use crate::kernel_names::KernelNames;
use crate::lines::Lines;

const INTERFACE_MAJOR: u32 = 4;

/// Read at load: by the first event, the program may have changed its folder or its environment.
struct Settings {
    folder: Option<PathBuf>,
    truncate_names: bool,
}

static SETTINGS: OnceLock<Settings> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_load() {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        SETTINGS.get_or_init(|| Settings {
            folder: variable("ROCP_OUTPUT_DIR").map(|path| std::path::absolute(&path).unwrap_or(path.into())),
            truncate_names: variable("ROCP_TRUNCATE_NAMES")
                .is_some_and(|value| value.to_string_lossy().trim().parse::<i64>().is_ok_and(|on| on != 0)),
        });
    }
    at_load
};

/// Has no lock, which a fork could leave held.
struct State(UnsafeCell<Option<Lines>>);

// SAFETY: the plugin interface promises that calls never overlap.
unsafe impl Sync for State {}

static STATE: State = State(UnsafeCell::new(None));

/// `work` says whether it succeeded.
fn with_lines(work: impl FnOnce(&mut Lines) -> bool) -> c_int {
    // SAFETY: calls never overlap.
    let lines = unsafe { &mut *STATE.0.get() };
    if guard(|| lines.as_mut().is_some_and(work)) == Some(true) { 0 } else { -1 }
}

/// A forked child calls it again, and starts files of its own.
#[unsafe(no_mangle)]
extern "C" fn roctracer_plugin_initialize(major: u32, _minor: u32) -> c_int {
    let Some(settings) = SETTINGS.get().filter(|_| major == INTERFACE_MAJOR) else { return -1 };
    let lines = Lines::new(Files::new(settings.folder.clone()), KernelNames::new(settings.truncate_names));
    // SAFETY: calls never overlap. The old state is not dropped: a fork may have caught it in mid-change.
    unsafe { STATE.0.get().write(Some(lines)) };
    0
}

#[unsafe(no_mangle)]
extern "C" fn roctracer_plugin_finalize() {
    kernscope_plugin_flush();
    // SAFETY: calls never overlap.
    unsafe { *STATE.0.get() = None };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctracer_plugin_write_callback_record(
    record: Option<&ActivityRecord>,
    data: *const c_void,
) -> c_int {
    let Some(record) = record.filter(|_| !data.is_null()) else { return -1 };
    // SAFETY: the interface's promise: the data is that of the record's domain and op.
    with_lines(|lines| unsafe { lines.callback(record, data.cast()) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctracer_plugin_write_activity_records(
    begin: *const ActivityRecord,
    end: *const ActivityRecord,
) -> c_int {
    if begin.is_null() || end < begin {
        return -1;
    }
    // SAFETY: the interface's promise: these bound an array of records, whose names are C strings.
    with_lines(|lines| unsafe {
        let records = std::slice::from_raw_parts(begin, end.offset_from_unsigned(begin));
        records.iter().filter(|record| !lines.activity(record)).count() == 0
    })
}

/// Private to our tool, which knows things that no record carries: its start, and HSA's agents.
#[unsafe(no_mangle)]
unsafe extern "C" fn kernscope_plugin_write_line(file: *const c_char, line: *const c_char) -> c_int {
    // SAFETY: the tool passes C strings.
    let (file, line) = unsafe { (CStr::from_ptr(file), CStr::from_ptr(line)) };
    with_lines(|lines| {
        lines.files.add(&file.to_string_lossy(), |text| std::io::Write::write_all(text, line.to_bytes()))
    })
}

/// Private to our tool, which calls it after each batch.
#[unsafe(no_mangle)]
extern "C" fn kernscope_plugin_flush() -> c_int {
    with_lines(|lines| lines.files.flush())
}
