//! What the caller can choose about a report.

use kernscope_model::Table;
use regex::Regex;

use crate::Selection;

/// Searched for in each kernel's demangled name.
pub const DEFAULT_COMMUNICATION: &str = concat!(
    // NCCL and RCCL.
    "nccl.*Kernel",
    // The all-reduce kernels of vLLM and SGLang, and those that they take from PyTorch and FlashInfer.
    "|cross_device_reduce|quickreduce::|allreduce_fusion_kernel|multimem_all_(reduce|gather)",
    "|all_reduce_(one|two)_shot|(?i:(one|two)_?shot_?all_?reduce)",
    // DeepEP, but for `get_dispatch_layout`, which is local.
    r"|deep_ep::([a-z_]+::)*((cached_)?notify|(hybrid_)?(dispatch|combine)|barrier)",
);

#[derive(Clone, Debug)]
pub struct Options {
    /// Kernels whose name it matches are communication; the others are compute.
    pub communication: Regex,
    /// What to read. The figures that come from other tables stay empty.
    pub tables: &'static [Table],
    pub selection: Selection,
}

impl Default for Options {
    fn default() -> Self {
        let communication = Regex::new(DEFAULT_COMMUNICATION).expect("the default rule is a valid pattern");
        Self { communication, tables: Table::ALL, selection: Selection::default() }
    }
}

#[test]
fn the_default_rule_knows_collectives_from_their_lookalikes() {
    let rule = Options::default().communication;
    for name in [
        "ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)",
        "ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t(ncclDevComm*, unsigned long, ncclWork*)",
        "void vllm::cross_device_reduce_1stage<__half, 2>(vllm::RankData*)",
        "void (anonymous namespace)::all_reduce_one_shot_push_kernel<__half, 4u, true>(int)",
        "void quickreduce::allreduce_prototype_twoshot<__half>(int)",
        "void deep_ep::internode_ll::combine<3, false, 6144, 9>(void*)",
        "void deep_ep::intranode::notify_dispatch<8>(int const*)",
    ] {
        assert!(rule.is_match(name), "{name}");
    }
    for name in [
        "void at::native::reduce_kernel<512, 1>(int)",
        "void deep_ep::layout::get_dispatch_layout<256, 4, 8>(long const*)",
        "flash_fwd_mla_combine_kernel",
    ] {
        assert!(!rule.is_match(name), "{name}");
    }
}
