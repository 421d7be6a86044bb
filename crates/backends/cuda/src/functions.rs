//! Which API functions are recorded, and what each is for.
//!
//! They are chosen by name, so a newer CUPTI's variants (`_v3`, `_ptsz`) are found without a rebuild.

use kernscope_collector::Process;
use kernscope_collector::record::expect;
use kernscope_model::CallKind;

use crate::cupti::Cupti;
use crate::layout::{DOMAIN_DRIVER, DOMAIN_RUNTIME};

/// Above every callback id of CUDA 13.
const MOST_IDS: u32 = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Names its kernel.
    LaunchKernel,
    LaunchGraph,
    Copy,
    /// Its parameters begin with a pointer to the result, and the size.
    Allocate,
    /// Its parameters are pointers to the result and the pitch, the width, and the height.
    AllocatePitched,
    /// Its first parameter is what it frees.
    Free,
    /// Its parameters are not read.
    Plain(CallKind),
    /// After it, a copy may involve another GPU even in a process with one context.
    MapForeignMemory,
    SwitchRecording(bool),
    /// It may create or destroy a context.
    ChangeContexts {
        is_recorded: bool,
    },
}

impl Role {
    #[inline]
    pub fn causes_work(self) -> bool {
        matches!(self, Self::LaunchKernel | Self::LaunchGraph | Self::Copy)
    }

    pub fn kind_and_expectation(self) -> (CallKind, u16) {
        match self {
            Self::LaunchKernel => (CallKind::Launch, expect::ONE),
            Self::LaunchGraph => (CallKind::Launch, expect::ANY),
            Self::Copy => (CallKind::Copy, expect::ANY),
            Self::Allocate | Self::AllocatePitched => (CallKind::Allocate, expect::NOTHING),
            Self::Free => (CallKind::Free, expect::NOTHING),
            Self::Plain(kind) => (kind, expect::NOTHING),
            Self::MapForeignMemory | Self::SwitchRecording(_) | Self::ChangeContexts { .. } => {
                (CallKind::Other, expect::NOTHING)
            }
        }
    }
}

/// The role of a driver function that is recorded by default.
fn driver_role(name: &str) -> Option<Role> {
    let base = name.strip_prefix("cu")?.split('_').next()?;
    Some(match base {
        // Without `_v2`, these take 32-bit sizes and addresses.
        "MemAlloc" | "MemAllocPitch" | "MemAllocHost" if !name.contains("_v") => {
            Role::Plain(CallKind::Allocate)
        }
        "MemFree" if !name.contains("_v") => Role::Plain(CallKind::Free),
        "LaunchKernel" | "LaunchKernelEx" | "LaunchCooperativeKernel" => Role::LaunchKernel,
        "GraphLaunch"
        | "Launch"
        | "LaunchGrid"
        | "LaunchGridAsync"
        | "LaunchCooperativeKernelMultiDevice" => Role::LaunchGraph,
        "MemAlloc"
        | "MemAllocHost"
        | "MemHostAlloc"
        | "MemAllocManaged"
        | "MemAllocAsync"
        | "MemAllocFromPoolAsync"
        | "MemCreate" => Role::Allocate,
        "MemAllocPitch" => Role::AllocatePitched,
        "ArrayCreate" | "Array3DCreate" | "MipmappedArrayCreate" => Role::Plain(CallKind::Allocate),
        "MemFree" | "MemFreeHost" | "MemFreeAsync" | "MemRelease" => Role::Free,
        "ArrayDestroy" | "MipmappedArrayDestroy" => Role::Plain(CallKind::Free),
        "CtxSynchronize" | "StreamSynchronize" | "EventSynchronize" | "StreamWaitEvent" => {
            Role::Plain(CallKind::Wait)
        }
        "LaunchHostFunc" | "MemHostRegister" | "MemHostUnregister" | "MemMap" | "MemUnmap" => {
            Role::Plain(CallKind::Other)
        }
        "IpcOpenMemHandle"
        | "MemSetAccess"
        | "MemPoolSetAccess"
        | "MemPoolImportPointer"
        | "ImportExternalMemory" => Role::MapForeignMemory,
        "MemPrefetchAsync" | "MemPrefetchBatchAsync" => Role::Plain(CallKind::Copy),
        _ if base.starts_with("Memcpy") || base.starts_with("Memset") => Role::Copy,
        _ => return None,
    })
}

fn changes_contexts(name: &str) -> bool {
    matches!(
        name.split('_').next().unwrap_or(name),
        "cuCtxCreate"
            | "cuCtxDestroy"
            | "cuDevicePrimaryCtxRetain"
            | "cuDevicePrimaryCtxRelease"
            | "cuDevicePrimaryCtxReset"
            | "cuGreenCtxCreate"
            | "cuGreenCtxDestroy"
    )
}

/// A value for some of the driver's and the runtime's functions, found by callback id.
pub struct ByCallback<T> {
    driver: Vec<Option<T>>,
    runtime: Vec<Option<T>>,
}

impl<T> ByCallback<T> {
    /// `choose` takes a domain and a function's name.
    pub fn new(cupti: &Cupti, choose: impl Fn(u32, &str) -> Option<T>) -> Self {
        let values = |domain| {
            let name = |id| cupti.callback_name(domain, id).filter(|name| name.starts_with("cu"));
            (0..MOST_IDS).map(|id| choose(domain, name(id)?)).collect()
        };
        Self { driver: values(DOMAIN_DRIVER), runtime: values(DOMAIN_RUNTIME) }
    }

    #[inline]
    pub fn get(&self, domain: u32, id: u32) -> Option<&T> {
        (if domain == DOMAIN_DRIVER { &self.driver } else { &self.runtime }).get(id as usize)?.as_ref()
    }

    pub fn ids(&self) -> impl Iterator<Item = (u32, u32)> {
        let all = [DOMAIN_DRIVER, DOMAIN_RUNTIME]
            .into_iter()
            .flat_map(|domain| (0..MOST_IDS).map(move |id| (domain, id)));
        all.filter(|&(domain, id)| self.get(domain, id).is_some())
    }
}

pub type Functions = ByCallback<Role>;

impl Functions {
    pub fn choose(cupti: &Cupti) -> Self {
        let (all, windows) = (Process::wants_all_calls(), Process::program_sets_windows());
        let other = all.then_some(Role::Plain(CallKind::Other));
        Self::new(cupti, |domain, name| match name {
            // The driver call inside a runtime call is the one that launches, copies or allocates.
            _ if domain == DOMAIN_RUNTIME => other,
            "cuProfilerStart" if windows => Some(Role::SwitchRecording(true)),
            "cuProfilerStop" if windows => Some(Role::SwitchRecording(false)),
            _ if changes_contexts(name) => Some(Role::ChangeContexts { is_recorded: all }),
            _ => driver_role(name).or(other),
        })
    }

    #[inline]
    pub fn role(&self, domain: u32, id: u32) -> Option<Role> {
        self.get(domain, id).copied()
    }
}

#[test]
fn roles_follow_the_name_whatever_its_suffix() {
    for (name, role) in [
        ("cuLaunchKernelEx_ptsz", Some(Role::LaunchKernel)),
        ("cuMemcpyHtoDAsync_v2_ptsz", Some(Role::Copy)),
        ("cuMemsetD2D8_v2", Some(Role::Copy)),
        ("cuMemAlloc_v2", Some(Role::Allocate)),
        ("cuMemAlloc", Some(Role::Plain(CallKind::Allocate))),
        ("cuCtxSynchronize_v2", Some(Role::Plain(CallKind::Wait))),
        ("cuGraphAddMemcpyNode", None),
        ("cuCtxGetCurrent", None),
    ] {
        assert_eq!(driver_role(name), role, "{name}");
    }
}
