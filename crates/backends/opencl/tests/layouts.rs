//! Our dispatch table and constants, against Khronos's headers.

#[path = "../../../../tests/support/c_facts.rs"]
mod c_facts;

use kernscope_opencl::cl::CONSTANTS;
use kernscope_opencl::functions::{FUNCTIONS, Returns};

const PREAMBLE: &str = r"
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <tuple>
#include <type_traits>
template <class F> struct Shape;
template <class R, class... A> struct Shape<R (*)(A...)> {
    using Last = std::tuple_element_t<sizeof...(A), std::tuple<void, A...>>;
    static constexpr int arity = sizeof...(A);
    static constexpr bool words = ((sizeof(A) <= 8 && !std::is_floating_point_v<A>) && ...);
    static constexpr bool status = std::is_same_v<R, cl_int>;
    static constexpr bool object = std::is_pointer_v<R> && std::is_same_v<Last, cl_int *>;
};
#define SHAPE(name) Shape<decltype(cl_icd_dispatch::name)>
";

#[test]
fn table_and_constants() {
    if c_facts::vendor_folder().is_none() {
        return;
    }
    let mut facts: Vec<_> = CONSTANTS.iter().map(|(name, value)| format!("CL_{name} == {value}")).collect();
    for function in FUNCTIONS {
        let (name, arity) = (function.name, function.entry_name.trim_start_matches("entry"));
        let (status, object) = (function.returns == Returns::Status, function.returns == Returns::Object);
        facts.extend([
            format!("offsetof(cl_icd_dispatch, {name}) == {}", function.index * 8),
            // A function of no arguments ignores the one that it is given.
            format!("SHAPE({name})::words && (SHAPE({name})::arity == {arity} || SHAPE({name})::arity == 0)"),
            format!("SHAPE({name})::status == {status} && SHAPE({name})::object == {object}"),
        ]);
    }
    c_facts::assert_all(&["-std=c++17".into()], PREAMBLE, &facts);
}
