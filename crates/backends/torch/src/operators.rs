//! What runs on the program's threads around each operator.
//!
//! Operators are sent during pauses too: a graph is often captured in the warm-up.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::AcqRel;

use kernscope_collector::record::Record;
use kernscope_collector::with_emitter;
use kernscope_ring::framework::Operator;
use kernscope_ring::linkage::{python_option, python_wants};

use crate::record_function::{self, Call, Layout, OnStart, Running, scope};
use crate::tensors::{Tensors, Words};
use crate::{autograd, library, views};

static PYTORCH: OnceLock<(Layout, Tensors)> = OnceLock::new();

/// Only the first call does anything.
pub fn follow() -> Result<(), String> {
    static TRIED: AtomicBool = AtomicBool::new(false);
    if !TRIED.swap(true, AcqRel) {
        let torch = library("libtorch_cpu")?;
        let tensors = Tensors::find(torch)?;
        let layout = record_function::observe(torch, ON_START, on_end)?;
        // A view's line is wanted for its backward pass, and an empty tensor's operator for its memory.
        if !python_wants(python_option::STACKS) {
            views::leave_out(torch, &layout);
        }
        let _ = PYTORCH.set((layout, tensors));
    }
    Ok(())
}

#[cfg(target_arch = "x86_64")]
pub const ON_START: OnStart = on_start as _;
#[cfg(target_arch = "aarch64")]
pub const ON_START: OnStart = {
    crate::indirect::entry!(entry => on_start);
    entry as _
};

unsafe extern "C" fn on_start(no_context: *mut usize, call: Call) -> *mut usize {
    // SAFETY: PyTorch passes a place for the result, and the operator that is starting.
    unsafe {
        no_context.write(0);
        let Some((layout, tensors)) = PYTORCH.get() else { return no_context };
        let operator = Running::new(layout, call);
        if operator.is_async() {
            return no_context;
        }
        let (name, is_annotation) = (operator.name(), operator.scope() == scope::USER);
        let mut words = Words::new();
        words.push(operator.id());
        if !is_annotation {
            tensors.describe(operator.inputs(), &mut words);
        }
        with_emitter(|emitter| {
            autograd::started(operator, emitter);
            let name = emitter.within_limit(name);
            emitter.emit(Record::OperatorStart(Operator { is_annotation, words: words.as_slice(), name }))
        });
    }
    no_context
}

unsafe extern "C" fn on_end(call: Call, _context: usize) {
    if let Some((layout, _)) = PYTORCH.get() {
        // SAFETY: PyTorch passes the operator that is ending.
        let operator = unsafe { Running::new(layout, call) };
        if !operator.is_async() {
            autograd::ended(operator);
            kernscope_collector::emit(Record::OperatorEnd { id: operator.id() });
        }
    }
}
