//! One launch of a graph that has selected kernels.

use std::ffi::c_void;
use std::ptr::null;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Mutex};

use kernscope_collector::locked;
use kernscope_measure::{Dispatch, Measurement};

use super::Graph;
use super::steps::{Step, Steps};
use crate::Cuda;
use crate::counters::meter::{Bench, DEVICE_BUSY, Meter};
use crate::counters::outbox::Selected;
use crate::counters::{COLLECTIVES, Counters, Held, Turn};
use crate::driver::types::{Handle, HostNode};
use crate::driver::{self, Failure, written};
use crate::launch::Launch;
use crate::layout::CallbackData;

/// A graph that only says that it ran. That proves that the driver took it in place of the program's.
#[derive(Clone, Copy)]
struct Stub {
    executable: Handle,
    ran: &'static AtomicBool,
}

/// One for each context.
#[derive(Default)]
pub struct Stubs(Mutex<foldhash::HashMap<Handle, Stub>>);

impl Stubs {
    fn get(&self, context: Handle) -> Result<Stub, Failure> {
        unsafe extern "C" fn mark(ran: *mut c_void) {
            // SAFETY: it is the flag below, which is never freed.
            unsafe { &*ran.cast::<AtomicBool>() }.store(true, SeqCst);
        }
        if let Some(&stub) = locked(&self.0).get(&context) {
            return Ok(stub);
        }
        let (driver, ran) = (driver::get(), &*Box::leak(Box::new(AtomicBool::new(false))));
        let host = HostNode { function: Some(mark), argument: ran.as_ptr() as usize };
        // SAFETY: the graph is ours.
        let executable = unsafe {
            let graph = written(|graph| driver.create_graph(graph, 0))?;
            let executable = written(|node| driver.add_host_node(node, graph, null(), 0, &host))
                .and_then(|_| written(|executable| driver.instantiate(executable, graph, 0)));
            let _ = driver.destroy_graph(graph);
            executable?
        };
        Ok(*locked(&self.0).entry(context).or_insert(Stub { executable, ran }))
    }

    pub fn forget(&self, context: Handle) {
        locked(&self.0).remove(&context);
    }
}

pub struct Unrolling {
    turn: Turn,
    stub: Stub,
    work: Work,
}

struct Work {
    meter: &'static Meter,
    measurement: Arc<Measurement>,
    graph: Arc<Graph>,
    steps: Arc<Steps>,
    stream: Handle,
    /// The selected kernels: each one's place among the steps, and its dispatch number.
    selected: Vec<(usize, u64)>,
}

/// Selects among the graph's kernels, and gives the launch the stub if any can be measured.
///
/// # Safety
/// `call` is the entry of `cuGraphLaunch` on this stream, which is not capturing.
pub unsafe fn begin(
    cuda: &Cuda,
    counters: &Counters,
    (meter, measurement): (&'static Meter, Arc<Measurement>),
    call: &CallbackData,
    stream: Handle,
) -> Option<Held> {
    let (executable, context) = (call.parameters.cast::<Handle>().cast_mut(), call.context as Handle);
    // SAFETY: the caller's promise.
    let Some(graph) = counters.graphs.find(unsafe { *executable }) else {
        measurement
            .note(true, "no counters for graphs that were instantiated before the first session began");
        return None;
    };
    // Launches of one graph run in order, whatever their streams.
    let earlier = graph.unrolled_on.swap(0, SeqCst);
    if earlier != 0 && earlier != stream + 1 && !counters.captures.any() {
        // SAFETY: the caller's promise.
        counters
            .own(meter)
            .ok()
            .map(|mut turn| unsafe { turn.get_or_insert_default().idleness.wait(context) });
    }

    let (steps, obstacle) = graph.steps();
    let mut selected = Vec::new();
    for (place, step) in steps.list.iter().enumerate() {
        let Step::Kernel(kernel) = step else { continue };
        match measurement.select(&kernel.name) {
            Some(_) if kernel.is_collective => meter.outbox.lose(&measurement, 1, COLLECTIVES),
            number => selected.extend(number.map(|number| (place, number))),
        }
    }
    let work = Work { meter, measurement, graph, steps, stream, selected };
    let obstacle = obstacle.or_else(|| work.obstacle(cuda, counters, context));
    if work.selected.is_empty() {
        return None;
    }
    let prepare = || {
        if let Some(obstacle) = obstacle {
            return Err(format!("in a graph that {obstacle}"));
        }
        let mut turn = counters.own(meter)?;
        let bench = turn.get_or_insert_default();
        meter.disarm(bench);
        // SAFETY: the caller's promise, and `own` has seen that no stream is capturing.
        if !unsafe { bench.idleness.wait(context) } {
            return Err(DEVICE_BUSY.into());
        }
        let stub = counters.graphs.stubs.get(context);
        Ok((
            turn,
            stub.map_err(|failure| format!("in graphs: {}", kernscope_measure::Refusal::from(failure)))?,
        ))
    };
    let (turn, stub) = prepare().map_err(|which: String| work.lose(work.selected.len(), &which)).ok()?;
    stub.ran.store(false, SeqCst);
    // SAFETY: the driver reads the parameters after this callback. If it does not, the stub will not have run.
    unsafe { *executable = stub.executable };
    Some(Held::Graph(Box::new(Unrolling { turn, stub, work })))
}

impl Unrolling {
    /// # Safety
    /// `call` is the exit of the launch that began it.
    pub unsafe fn finish(mut self, cuda: &Cuda, call: &CallbackData, succeeded: bool) {
        let work = &self.work;
        // SAFETY: the caller's promise. The result is the word that the driver returns.
        unsafe {
            if !succeeded || driver::get().synchronize_stream(work.stream).is_err() {
                return work.lose(work.selected.len(), "that CUDA refused");
            }
            if !self.stub.ran.load(SeqCst) {
                return work.lose(work.selected.len(), "in graphs, which this driver only runs whole");
            }
            work.graph.unrolled_on.store(work.stream + 1, SeqCst);
            if let Err(failure) = work.run(cuda, call, self.turn.get_or_insert_default()) {
                *call.result.cast_mut() = failure.status as i32;
                let text = format!(
                    "a graph's launch failed as its nodes ran one by one ({} gave error {}); leave its kernels out \
                     with --skip-kernel",
                    failure.function, failure.status
                );
                work.meter.outbox.note(&work.measurement, text);
            }
        }
    }
}

impl Work {
    fn lose(&self, launches: usize, which: &str) {
        self.meter.outbox.lose(&self.measurement, launches, which);
    }

    fn obstacle(&self, cuda: &Cuda, counters: &Counters, context: Handle) -> Option<&'static str> {
        if self.selected.is_empty() {
            None
        } else if counters.graphs.launched_from_device.load(SeqCst) {
            Some("may launch graphs from the device")
        } else if self.steps.kernels().any(|kernel| ![0, context].contains(&kernel.launch.context)) {
            Some("runs in another context")
        } else if cuda.contexts.load(Relaxed) > 1 && self.steps.kernels().any(|kernel| kernel.is_collective) {
            // This thread may be the one to launch the peer's graph next.
            Some("has a collective, in a process with several contexts")
        } else {
            None
        }
    }

    unsafe fn run(&self, cuda: &Cuda, call: &CallbackData, bench: &mut Bench) -> Result<(), Failure> {
        let mut selected = self.selected.iter().peekable();
        for (place, step) in self.steps.list.iter().enumerate() {
            // SAFETY: the call is under way, its context is current, and the graph is kept.
            unsafe {
                let is_measured = match (step, selected.next_if(|selected| selected.0 == place)) {
                    (Step::Kernel(kernel), Some(&(_, number))) => {
                        let (function, geometry) = (kernel.launch.function, kernel.launch.geometry);
                        let launch = Launch { function, geometry, stream: self.stream };
                        let node_id = self.graph.node_ids.get(&kernel.node).copied();
                        let dispatch = Dispatch {
                            number,
                            graph: self.graph.id,
                            graph_node: node_id.unwrap_or_else(|| cuda.cupti.graph_node_id(kernel.node as _)),
                            ..launch.dispatch(cuda, call, self.meter.ordinal)
                        };
                        let measurement = Arc::clone(&self.measurement);
                        let selected = Selected { measurement, kernel: kernel.name.clone(), dispatch };
                        self.meter.expect(bench, call.context as Handle, selected)
                    }
                    (Step::Kernel(_) | Step::Host(_), _) => {
                        self.meter.disarm(bench);
                        false
                    }
                    _ => false,
                };
                let outcome = step.run(self.stream);
                if is_measured {
                    self.meter.launched(bench, outcome.is_ok());
                }
                if let Err(failure) = outcome {
                    self.lose(selected.len(), "that CUDA refused");
                    return Err(failure);
                }
            }
        }
        Ok(())
    }
}
