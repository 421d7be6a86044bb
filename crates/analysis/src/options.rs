//! What the caller can choose about a report.

use std::sync::Arc;

use kernscope_model::{Kernel, KernelRole, Names, Table};
use regex::Regex;

use crate::tally::Memo;
use crate::wire::Wire;
use crate::{Progress, Selection};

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
    /// Kernels whose name it matches are communication; the others are compute. The default rule
    /// yields to a trace that states its kernels' roles.
    pub communication: Regex,
    /// What to read. The figures that come from other tables stay empty.
    pub tables: &'static [Table],
    pub selection: Selection,
    /// The ranges or marks that are steps, instead of `ProfilerStep#N` or the sequence that repeats.
    pub step: Option<Regex>,
    /// The Python frames that are the user's, instead of all but those of known libraries.
    pub user_code: Option<Regex>,
    /// Without it there are only totals, and all idle time is of unknown cause.
    pub explain: bool,
    pub progress: Arc<Progress>,
}

/// For a report of all tables.
impl Wire for Options {
    fn put(&self, out: &mut Vec<u8>) {
        let Self { communication, tables: _, selection, step, user_code, explain, progress: _ } = self;
        communication.put(out);
        selection.put(out);
        step.put(out);
        user_code.put(out);
        explain.put(out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        let (communication, selection) = Wire::take(input)?;
        let ([step, user_code], explain) = Wire::take(input)?;
        let (tables, progress) = (Table::ALL, Arc::default());
        Some(Self { communication, tables, selection, step, user_code, explain, progress })
    }
}

impl Default for Options {
    fn default() -> Self {
        let communication = Regex::new(DEFAULT_COMMUNICATION).expect("the default rule is a valid pattern");
        Self {
            communication,
            tables: Table::ALL,
            selection: Selection::default(),
            step: None,
            user_code: None,
            explain: true,
            progress: Arc::default(),
        }
    }
}

/// Tells each kernel's role, looking at each name only once in a scan.
pub struct Roles<'a> {
    rule: &'a Regex,
    rule_is_default: bool,
    matches: Memo<bool>,
}

impl<'a> Roles<'a> {
    pub fn new(rule: &'a Regex) -> Self {
        Self { rule, rule_is_default: rule.as_str() == DEFAULT_COMMUNICATION, matches: Memo::default() }
    }

    #[inline]
    pub fn of(&mut self, kernel: &Kernel, names: &Names) -> KernelRole {
        let matches =
            *self.matches.get_or_insert_with(kernel.name, || self.rule.is_match(&names[kernel.name]));
        match kernel.role {
            Some(stated) if self.rule_is_default => stated,
            _ if matches => KernelRole::Communication,
            Some(KernelRole::Other) => KernelRole::Other,
            _ => KernelRole::Compute,
        }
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
