use std::time::{Duration, Instant};

use kernscope_symbols::{demangle, shorten};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const SIGMOID: &str = "_ZN2at6native29vectorized_elementwise_kernelILi4EZZZNS0_19sigmoid_kernel_cudaERNS_18\
    TensorIteratorBaseEENKUlvE0_clEvENKUlvE2_clEvEUlN3c108BFloat16EE_St5arrayIPcLm2EEEEviT0_T1_";
const ADD: &str = "_ZN2at6native18elementwise_kernelILi128ELi2EZNS0_22gpu_kernel_impl_nocastINS0_15\
    CUDAFunctor_addIfEEEEvRNS_18TensorIteratorBaseERKT_EUliE_EEviT1_";

#[test]
fn symbols_read_as_cxxfilt_prints_them() {
    assert_eq!(demangle("_Z5saxpyifPKfPf"), "saxpy(int, float, float const*, float*)");
    assert_eq!(demangle("_Z1kILj3ELln2EEvPKvPFviE"), "void k<3u, -2l>(void const*, void (*)(int))");
    assert_eq!(
        demangle("_Z1kIZ1fvEUlN3c104HalfEbE_EvRKT_"),
        "void k<f()::{lambda(c10::Half, bool)#1}>(f()::{lambda(c10::Half, bool)#1} const&)"
    );
    let lambda = "at::native::sigmoid_kernel_cuda(at::TensorIteratorBase&)::{lambda()#2}::operator()() const::\
        {lambda()#4}::operator()() const::{lambda(c10::BFloat16)#1}, std::array<char*, 2ul>";
    assert_eq!(
        demangle(SIGMOID),
        format!("void at::native::vectorized_elementwise_kernel<4, {lambda} >(int, {lambda})")
    );
    let lambda = "at::native::gpu_kernel_impl_nocast<at::native::CUDAFunctor_add<float> >\
        (at::TensorIteratorBase&, at::native::CUDAFunctor_add<float> const&)::{lambda(int)#1}";
    assert_eq!(
        demangle(ADD),
        format!("void at::native::elementwise_kernel<128, 2, {lambda}>(int, {lambda})")
    );
}

#[test]
fn what_is_not_mangled_is_unchanged() {
    for name in ["", "f", "i", "Pf", "3foo", "_Z", "_Zebra", "triton_poi_fused_add_0", "核"] {
        assert_eq!(demangle(name), name);
    }
}

#[test]
fn deep_templates_are_demangled() {
    let symbol = format!("_Z1kI{}i{}Evv", "1aI".repeat(60), "E".repeat(60));
    assert_eq!(demangle(&symbol).matches("a<").count(), 60);
}

#[test]
fn absurd_symbols_come_back_mangled_and_soon() {
    let too_deep = format!("_Z1k{}i", "P".repeat(50_000));
    let backtracking = format!("_Z1kIX{}", "nw".repeat(60));
    // Each parameter is a pair of the one before.
    let pairs = ('0'..='9').chain('A'..='Z').map(|before| format!("S_IS{before}_S{before}_E"));
    let doubling = format!("_Z1k1pIiiE{}", pairs.collect::<String>());
    let start = Instant::now();
    for symbol in [too_deep, doubling, backtracking] {
        assert_eq!(demangle(&symbol), symbol);
    }
    assert!(start.elapsed() < Duration::from_secs(10));
}

#[test]
fn the_functor_is_the_last_thing_to_go() {
    let name = demangle(SIGMOID);
    assert_eq!(shorten(&name, 80), "vectorized_elementwise_kernel<4, sigmoid_kernel_cuda(BFloat16)>");
    assert_eq!(shorten(&name, 60), "vectorized_elementwise_kernel<sigmoid_kernel_cuda(BFloat16)>");
    assert_eq!(shorten(&name, 50), "vectorized_elementwise_kernel<sigmoid_kernel_cuda>");
    assert_eq!(shorten(&name, 36), "vectorized_ele…<sigmoid_kernel_cuda>");
}

#[test]
fn short_names() {
    let nsight = "void at::native::<unnamed>::k<(int)8, at::native::gelu(at::Iterator &)::\
        [lambda() (instance 1)]::operator ()() const::[lambda(c10::Half) (instance 1)]>(int, T2)";
    for (name, width, expected) in [
        (&*demangle(ADD), 80, "elementwise_kernel<128, 2, CUDAFunctor_add<float>>"),
        (nsight, 80, "k<8, gelu(Half)>"),
        ("saxpy(int, float*)", 80, "saxpy"),
        ("std::enable_if<true, void>::type lib::gemv<int>(int)", 80, "lib::gemv<int>"),
        ("Memcpy HtoD (Pinned)", 80, "Memcpy HtoD (Pinned)"),
        ("a -> b", 80, "a -> b"),
        ("ampere_sgemm_128x128_tn", 15, "ampere_sg…28_tn"),
    ] {
        assert_eq!(shorten(name, width), expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

    #[test]
    fn any_text_fits_any_width(name in r"([<>(){},é ]|::|void |at|Op|4|\{lambda\(){0,30}", width in 0..40usize) {
        prop_assert!(shorten(&name, width).chars().count() <= width);
    }

    #[test]
    fn a_plain_name_that_fits_is_unchanged(name in "[a-zA-Z_][a-zA-Z0-9_.]{0,30}") {
        prop_assert_eq!(shorten(&name, name.len()), name);
    }
}
