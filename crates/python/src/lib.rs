//! `kernscope._native`, which serves both packages of the wheel. Its types are in `python/kernscope/_native.pyi`.

mod annotations;
mod arrow;
mod cluster;
mod errors;
mod options;
mod tables;
mod tensors;
mod trace;
mod unpack;
mod waiting;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("Error", module.py().get_type::<errors::Error>())?;
    module.add("TraceWarning", module.py().get_type::<errors::TraceWarning>())?;
    module.add_class::<annotations::Range>()?;
    module.add_class::<annotations::Resumable>()?;
    module.add_class::<options::Options>()?;
    module.add_class::<tables::Table>()?;
    module.add_class::<tensors::Tensors>()?;
    module.add_class::<trace::Opened>()?;
    module.add_function(wrap_pyfunction!(annotations::is_recorded, module)?)?;
    module.add_function(wrap_pyfunction!(annotations::mark, module)?)?;
    module.add_function(wrap_pyfunction!(annotations::range, module)?)?;
    module.add_function(wrap_pyfunction!(annotations::start, module)?)?;
    module.add_function(wrap_pyfunction!(annotations::step, module)?)?;
    module.add_function(wrap_pyfunction!(annotations::stop, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::report_on_cluster, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::work, module)?)?;
    module.add_function(wrap_pyfunction!(tables::table_names, module)?)?;
    module.add_function(wrap_pyfunction!(tensors::count_dumps, module)?)?;
    module.add_function(wrap_pyfunction!(trace::diff, module)?)?;
    module.add_function(wrap_pyfunction!(trace::runs_in, module)?)?;
    module.add_function(wrap_pyfunction!(unpack::run_command, module)?)?;
    module.add_function(wrap_pyfunction!(unpack::unpack_dumps, module)?)
}
