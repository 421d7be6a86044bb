//! CUPTI patches an executable graph once. After counting has been disabled, it runs uncounted for ever.

use std::collections::BTreeMap;
use std::sync::Mutex;

use kernscope_collector::locked;

use crate::driver::types::Handle;

/// Each graph's context, and whether it is still patched.
static GRAPHS: Mutex<BTreeMap<Handle, (Handle, bool)>> = Mutex::new(BTreeMap::new());

/// The graph is launched while counting is enabled.
pub fn can_count(context: Handle, graph: Handle) -> bool {
    locked(&GRAPHS).entry(graph).or_insert((context, true)).1
}

pub fn any_in(context: Handle) -> bool {
    locked(&GRAPHS).values().any(|&graph| graph == (context, true))
}

/// Counting has been disabled.
pub fn spoil(context: Handle) {
    locked(&GRAPHS).values_mut().filter(|graph| graph.0 == context).for_each(|graph| graph.1 = false);
}

pub fn forget(graph: Handle) {
    locked(&GRAPHS).remove(&graph);
}

pub fn forget_context(context: Handle) {
    locked(&GRAPHS).retain(|_, graph| graph.0 != context);
}

#[test]
fn a_graph_is_counted_until_its_context_is_disabled() {
    assert!(can_count(1, 10) && can_count(2, 20) && any_in(1));
    spoil(1);
    assert_eq!([can_count(1, 10), any_in(1), can_count(2, 20)], [false, false, true]);
    forget(10);
    assert!(can_count(1, 10), "another graph has its address");
}
