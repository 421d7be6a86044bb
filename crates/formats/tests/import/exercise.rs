//! What must hold for any bytes at all. The fuzzer and the property tests share it.

use std::cmp::Reverse;
use std::io::Write;
use std::ops::ControlFlow;

use anyhow::Result;
use kernscope_formats::import::{self, Resources, TraceFile};
use kernscope_model::{Event, Table, Trace};

pub fn read_with(bytes: &[u8], resources: Resources) -> Result<Trace> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(bytes)?;
    import::read(vec![TraceFile::recognise(file.path())?], resources, &|_| {})
}

pub fn read(bytes: &[u8]) -> Result<Trace> {
    read_with(bytes, Resources { threads: 1, memory_bytes: 1 << 20 })
}

/// It is refused, or it gives events in the order of a scan, each with a name.
pub fn any_file(bytes: &[u8]) {
    for process in read(bytes).unwrap_or_default().processes {
        let mut previous = None;
        let damage = process.scan(Table::ALL, &mut |event, names| {
            let key = Some((event.time().start, event.table(), Reverse(event.time().end)));
            assert!(
                previous <= key && event.time().start <= event.time().end,
                "{event:?} after {previous:?}"
            );
            previous = key;
            let name = match event {
                Event::Range(range) => Some(range.name),
                Event::Call(call) => Some(call.name),
                Event::Kernel(kernel) => Some(kernel.name),
                _ => None,
            };
            assert!(name.is_none_or(|name| name.0 < names.count()));
            ControlFlow::Continue(())
        });
        assert_eq!(damage, []);
    }
}
