//! Counters for the kernels of a graph.
//!
//! Under the range profiler, a graph's launch fails to give values, or skips nodes and reports success.
//! So we keep a copy of each executable graph. When one of its kernels is selected, the program's launch
//! gets a stub, and we submit the nodes as ordinary work.

mod order;
mod steps;
pub mod unroll;

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};

use foldhash::{HashMap, HashSet};
use kernscope_collector::locked;

use self::steps::{Steps, UNUSUAL_NODES, nodes_of};
use crate::cupti::Cupti;
use crate::driver::types::{Handle, INSTANTIATED_FOR_DEVICE};
use crate::driver::{self, written};

const UNFOLLOWED: &str = "was changed in a way that kernscope cannot follow";

/// What a call does to an executable graph. From `Node` on, it sets one node's parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Destroy,
    Update,
    Enable,
    Unknown,
    Node,
    Kernel,
    OldKernel,
    Copy,
    Set,
    Host,
    RecordedEvent,
    AwaitedEvent,
}

/// Our copy of an executable graph. CUDA lets only one thread use a graph at a time.
#[derive(Default)]
pub struct Graph {
    /// Zero if the driver made none.
    clone: Handle,
    context: Handle,
    id: u32,
    /// CUPTI's ids of the program's nodes, by ours.
    node_ids: HashMap<Handle, u64>,
    /// Where its nodes were last submitted one by one, plus one.
    unrolled_on: AtomicUsize,
    state: Mutex<State>,
}

#[derive(Clone, Default)]
struct State {
    disabled: HashSet<Handle>,
    obstacle: Option<&'static str>,
    /// Read when first needed, and again after a change.
    steps: Option<Arc<Steps>>,
}

#[derive(Default)]
pub struct Graphs {
    by_executable: Mutex<HashMap<Handle, Arc<Graph>>>,
    /// Only a kernel that runs in a graph may launch one.
    launched_from_device: AtomicBool,
    stubs: unroll::Stubs,
}

impl Graph {
    unsafe fn copy(cupti: &Cupti, context: Handle, executable: Handle, original: Handle) -> Self {
        let driver = driver::get();
        // SAFETY: the program's call has just succeeded with both.
        unsafe {
            let mut graph = Self::default();
            (graph.context, graph.id) = (context, cupti.executable_id(executable));
            match written(|clone| driver.clone_graph(clone, original)) {
                Ok(clone) => graph.clone = clone,
                // Its kernels are still selected by name, and counted as lost.
                Err(_) => {
                    let steps = Steps::read(original, &|_| true);
                    let obstacle = steps.obstacle.or(Some(UNUSUAL_NODES));
                    *locked(&graph.state) =
                        State { obstacle, steps: Some(Arc::new(steps)), ..State::default() };
                    return graph;
                }
            }
            for node in nodes_of(original).unwrap_or_default() {
                if let Ok(ours) = written(|ours| driver.find_in_clone(ours, node, graph.clone)) {
                    graph.node_ids.insert(ours, cupti.graph_node_id(node as _));
                }
            }
            graph
        }
    }

    /// And what keeps them from being run.
    fn steps(&self) -> (Arc<Steps>, Option<&'static str>) {
        let state = locked(&self.state).clone();
        let steps = state.steps.unwrap_or_else(|| {
            // SAFETY: without a clone there are steps already.
            let steps = Arc::new(unsafe { Steps::read(self.clone, &|node| !state.disabled.contains(&node)) });
            Arc::clone(locked(&self.state).steps.insert(steps))
        });
        let obstacle = state.obstacle.or(steps.obstacle);
        (steps, obstacle)
    }

    unsafe fn change_node(&self, change: Change, node: Handle, argument: usize) -> Option<()> {
        let driver = driver::get();
        // SAFETY: the program's call has just succeeded with this node and argument.
        unsafe {
            let node = written(|ours| driver.find_in_clone(ours, node, self.clone)).ok()?;
            let changed = match change {
                Change::Enable => {
                    let disabled = &mut locked(&self.state).disabled;
                    let _ = if argument as u32 == 0 { disabled.insert(node) } else { disabled.remove(&node) };
                    Ok(())
                }
                Change::Node => driver.change_node(node, argument),
                Change::Kernel => driver.change_kernel_node(node, argument),
                Change::OldKernel => driver.change_old_kernel_node(node, argument),
                Change::Copy => driver.change_copy_node(node, argument),
                Change::Set => driver.change_set_node(node, argument),
                Change::Host => driver.change_host_node(node, argument),
                Change::RecordedEvent => driver.change_recorded_event(node, argument),
                Change::AwaitedEvent => driver.change_awaited_event(node, argument),
                Change::Destroy | Change::Update | Change::Unknown => return None,
            };
            changed.ok()
        }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        if self.clone != 0 {
            // SAFETY: it is ours, and not used again.
            let _ = unsafe { driver::get().destroy_graph(self.clone) };
        }
    }
}

impl Graphs {
    fn find(&self, executable: Handle) -> Option<Arc<Graph>> {
        locked(&self.by_executable).get(&executable).cloned()
    }

    fn keep(&self, executable: Handle, graph: Graph) {
        let replaced = locked(&self.by_executable).insert(executable, Arc::new(graph));
        drop(replaced);
    }

    /// # Safety
    /// The program has just made the one from the other.
    pub unsafe fn instantiated(&self, cupti: &Cupti, context: Handle, executable: Handle, original: Handle) {
        // SAFETY: the caller's promise.
        unsafe {
            let flags = written(|flags| driver::get().get_executable_flags(executable, flags)).unwrap_or(0);
            self.launched_from_device.fetch_or(flags & INSTANTIATED_FOR_DEVICE != 0, SeqCst);
            self.keep(executable, Graph::copy(cupti, context, executable, original));
        }
    }

    /// Before the driver's call, after which another thread's graph may get the same handle.
    pub fn destroying(&self, executable: Handle) {
        let removed = locked(&self.by_executable).remove(&executable);
        drop(removed);
    }

    /// # Safety
    /// They are the parameters of a call that has just made this change.
    pub unsafe fn changed(&self, cupti: &Cupti, change: Change, parameters: *const usize) {
        // SAFETY: the caller's promise.
        unsafe {
            let Some(graph) = self.find(*parameters).filter(|graph| graph.clone != 0) else { return };
            let followed = match change {
                Change::Destroy => return,
                Change::Update => {
                    let updated = Graph::copy(cupti, graph.context, *parameters, *parameters.add(1));
                    updated.unrolled_on.store(graph.unrolled_on.load(SeqCst), SeqCst);
                    // Nodes stay disabled, and the new ones cannot be matched to the old.
                    let State { disabled, obstacle, .. } = locked(&graph.state).clone();
                    if !disabled.is_empty() || obstacle.is_some() {
                        locked(&updated.state).obstacle = Some(UNFOLLOWED);
                    }
                    return self.keep(*parameters, updated);
                }
                Change::Unknown => false,
                _ => graph.change_node(change, *parameters.add(1), *parameters.add(2)).is_some(),
            };
            let mut state = locked(&graph.state);
            state.steps = None;
            state.obstacle = state.obstacle.or((!followed).then_some(UNFOLLOWED));
        }
    }

    pub fn forget_context(&self, context: Handle) {
        let removed: Vec<_> =
            locked(&self.by_executable).extract_if(|_, graph| graph.context == context).collect();
        drop(removed);
        self.stubs.forget(context);
    }
}
