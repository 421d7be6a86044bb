//! Leaving out the operators that only make views or empty tensors. They launch nothing, but are over a third of
//! all operators, and PyTorch's packing of their arguments for observers is most of what `--torch-ops` costs.
//!
//! Each operator asks for its observers from a function of its own, so the return address tells which is asking.
//! It is told that there are none, unless someone besides us is observing.

use std::ffi::CStr;
use std::ops::Range;
use std::sync::OnceLock;

use kernscope_ring::loaded::{self, Library};

use crate::record_function::{Layout, scope};
use crate::{function, imports, indirect};

const GET_OBSERVERS: &CStr = c"_ZN2at27getStepCallbacksUnlessEmptyENS_11RecordScopeE";
/// The classes in `at::_ops`.
#[rustfmt::skip]
const LEFT_OUT: [&str; 18] = [
    "as_strided", "view", "_unsafe_view", "_reshape_alias", "alias", "detach", "t", "transpose_int", "permute",
    "select_int", "slice_Tensor", "expand", "unsqueeze", "squeeze", "squeeze_dim",
    "empty_memory_format", "empty_strided", "empty_like",
];

/// It takes a scope, and returns an `optional<StepCallbacks>`.
type GetObservers = indirect::Function;

struct Shortcut {
    get_observers: GetObservers,
    /// Where the result says that it has a value, in words.
    has_value: usize,
    /// In order.
    functions: Vec<Range<usize>>,
}

static SHORTCUT: OnceLock<Shortcut> = OnceLock::new();

/// `None` if this build does not allow it, which only makes it slower.
pub fn leave_out(torch: Library, layout: &Layout) -> Option<()> {
    // SAFETY: the name gives the type.
    let get_observers: GetObservers = unsafe { function(torch, GET_OBSERVERS) }.ok()?;
    let has_value = layout.observers_words();
    let answer = |scope| {
        let mut memory = [0u128; 64];
        let result = memory.as_mut_ptr().cast::<u64>();
        // SAFETY: there is room for it, as there was for the `RecordFunction` that holds one.
        unsafe {
            indirect::call(result, scope, get_observers);
            (*result.add(has_value) as u8, is_alone(result))
        }
    };
    if (answer(scope::FUNCTION), answer(scope::UNOBSERVED)) != ((1, true), (0, false)) {
        return None;
    }
    loaded::each(|object| {
        if object.contains(get_observers as usize) {
            let mut functions = imports::own_functions(object, is_left_out);
            functions.sort_unstable_by_key(|function| function.start);
            let _ = SHORTCUT.set(Shortcut { get_observers, has_value, functions });
            // SAFETY: the library is running, and the replacement has the function's type.
            unsafe { imports::redirect(object, GET_OBSERVERS, with_caller as *const () as usize) };
        }
    });
    Some(())
}

/// Whether it is `at::_ops::NAME::call`, for one of [`LEFT_OUT`].
fn is_left_out(symbol: &CStr) -> bool {
    let class = || {
        let rest = symbol.to_bytes().strip_prefix(b"_ZN2at4_ops")?;
        let (length, rest) = rest.split_at(rest.iter().position(|byte| !byte.is_ascii_digit())?);
        let (class, rest) = rest.split_at_checked(str::from_utf8(length).ok()?.parse().ok()?)?;
        rest.starts_with(b"4callE").then_some(class)
    };
    class().is_some_and(|class| LEFT_OUT.iter().any(|name| name.as_bytes() == class))
}

/// The list of observers is a `SmallVector`: its address, and then its length. One item is stored in place.
unsafe fn is_alone(observers: *const u64) -> bool {
    // SAFETY: the caller passes a `StepCallbacks`, or zeros.
    unsafe { *observers == observers.add(2) as u64 && *observers.add(1) as u32 == 1 }
}

indirect::entry!(with_caller => get_observers);

unsafe extern "C-unwind" fn get_observers(result: *mut u64, scope: u8, caller: usize) -> *mut u64 {
    // SAFETY: it was set before the redirection. The arguments are PyTorch's. What is dropped owns no memory.
    unsafe {
        let Shortcut { get_observers, has_value, functions } = SHORTCUT.get().unwrap_unchecked();
        indirect::call(result, scope, *get_observers);
        let has_value = result.add(*has_value).cast::<u8>();
        let before = functions.partition_point(|function| function.start <= caller);
        if before > 0
            && caller < functions[before - 1].end
            && *has_value != 0
            && is_alone(result)
            && *result.add(2) == crate::operators::ON_START as u64
        {
            *has_value = 0;
        }
    }
    result
}

#[test]
fn only_the_call_of_a_listed_class_is_left_out() {
    assert!(is_left_out(c"_ZN2at4_ops1t4callERKNS_6TensorE"));
    assert!(is_left_out(c"_ZN2at4_ops10as_strided4callERKNS_6TensorE"));
    assert!(!is_left_out(c"_ZN2at4_ops1t10redispatchERKNS_6TensorE"));
    assert!(!is_left_out(c"_ZN2at4_ops3tan4callERKNS_6TensorE"));
    assert!(!is_left_out(c"_ZN2at4_ops99t4callE"));
}
