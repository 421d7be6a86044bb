//! Both ends of a report on a cluster. `python/kernscope/_dask.py` carries the bytes between them.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use kernscope_analysis::Progress;
use kernscope_engine::cluster::{self, Cluster, Receiver};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::errors::to_python;
use crate::options::Options;
use crate::waiting::Worker;

/// A generator function, from tasks to each one's index and answer.
struct Runner(Py<PyAny>);

impl Cluster for Runner {
    fn run(&mut self, tasks: Vec<Vec<u8>>, receive: &mut Receiver) -> Result<()> {
        let answers = Python::attach(|py| {
            self.0.call1(py, (tasks.iter().map(|task| PyBytes::new(py, task)).collect::<Vec<_>>(),))
        })?;
        let next = |py: Python| -> PyResult<Option<(usize, Option<PyBackedBytes>)>> {
            answers.bind(py).try_iter()?.next().map(|answer| answer?.extract()).transpose()
        };
        let mut receive_all = || {
            while let Some((index, answer)) = Python::attach(next)? {
                receive(index, answer.as_deref())?;
            }
            Ok(())
        };
        let result = receive_all();
        result.and(Python::attach(|py| answers.call_method0(py, "close")).map(drop).map_err(Into::into))
    }
}

/// As JSON. Ctrl-C is heard in `run`, which is where it waits.
#[pyfunction]
pub fn report_on_cluster(
    py: Python,
    paths: Vec<PathBuf>,
    options: &Options,
    run: Py<PyAny>,
) -> PyResult<String> {
    let mut runner = Runner(run);
    let report = || anyhow::Ok(serde_json::to_string(&cluster::report(&paths, &options.0, &mut runner)?)?);
    py.detach(report).map_err(|error| error.downcast().unwrap_or_else(to_python))
}

/// `check` is called now and then. What it raises ends the work.
#[pyfunction]
pub fn work<'py>(py: Python<'py>, task: Vec<u8>, check: &Bound<PyAny>) -> PyResult<Bound<'py, PyBytes>> {
    let progress = Arc::new(Progress::default());
    let shared = progress.clone();
    let worker = Worker::start(move |sender, _| drop(sender.send(cluster::work(&task, shared))));
    let answer = worker.map_err(to_python)?.next_while(py, || check.call0().map(drop));
    progress.abandon();
    Ok(PyBytes::new(py, &answer?.map_err(to_python)?))
}
