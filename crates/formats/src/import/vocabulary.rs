//! What vendors' names for calls, copies and kernels mean.

use kernscope_model::{CallKind, CopyKind};

/// Demangled, and without the suffix of AMD's kernel descriptors.
pub fn kernel_name(symbol: &str) -> String {
    let bare = [" [clone .kd]", " (.kd)", ".kd"].iter().find_map(|suffix| symbol.strip_suffix(suffix));
    kernscope_symbols::demangle(bare.unwrap_or(symbol))
}

pub fn call_kind(name: &str) -> CallKind {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    // Such as `cudaGraphAddMemcpyNode`, which copies nothing.
    let only_describes =
        (name.contains("Node") && !name.contains('@')) || has(&["HostFunc", "Configuration"]);
    if only_describes || only_asks(name) {
        CallKind::Other
    } else if has(&["Launch", "@launch", "NDRangeKernel"]) {
        CallKind::Launch
    } else if has(&["Memcpy", "Memset", "MemPrefetch", "memory_async_copy"]) {
        CallKind::Copy
    } else if has(&["Synchronize", "WaitEvent", "signal_wait", "clFinish"]) {
        CallKind::Wait
    } else if has(&["Malloc", "MemAlloc", "HostAlloc", "MemCreate", "_allocate"]) {
        CallKind::Allocate
    } else if has(&["Free", "MemRelease", "_free"]) {
        CallKind::Free
    } else {
        CallKind::Other
    }
}

/// Calls that cause no device work, and that programs make by the million while they poll.
pub fn only_asks(name: &str) -> bool {
    ["Query", "GetDevice", "LastError", "GetAttribute", "IsCapturing", "signal_load", "_get_info"]
        .iter()
        .any(|part| name.contains(part))
}

/// The direction in `Memcpy HtoD (Pinned -> Device)`, `CopyHostToDevice`, `MemcpyH2D` and the like.
pub fn copy_kind(name: &str) -> CopyKind {
    use CopyKind::*;
    // An array lies on the device.
    const SPELLINGS: [(CopyKind, &[&str]); 6] = [
        (Set, &["memset", "fillbuffer"]),
        (HostToDevice, &["htod", "htoa", "h2d", "hosttodevice"]),
        (DeviceToHost, &["dtoh", "atoh", "d2h", "devicetohost"]),
        (DeviceToDevice, &["dtod", "dtoa", "atod", "atoa", "d2d", "devicetodevice"]),
        (HostToHost, &["htoh", "h2h", "hosttohost"]),
        (PeerToPeer, &["ptop", "p2p", "peertopeer"]),
    ];
    let name = name.replace('_', "").to_ascii_lowercase();
    let found = SPELLINGS.iter().find(|(_, spellings)| spellings.iter().any(|part| name.contains(part)));
    found.map_or(Unknown, |&(kind, _)| kind)
}

/// What device work of this name did, unless it is a kernel.
pub fn memory_operation(name: &str) -> Option<CopyKind> {
    const PREFIXES: [&str; 9] = [
        "Memcpy",
        "MEMCPY",
        "Memset",
        "CopyHostTo",
        "CopyDeviceTo",
        "CopyBuffer",
        "CopyImage",
        "FillBuffer",
        "async-copy",
    ];
    // A kernel with such a name has its parameters straight after it.
    let is_function = || name.split(' ').next().is_some_and(|word| word.contains(['(', '<']));
    (PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && !is_function()).then(|| copy_kind(name))
}

/// Packets that only order other work.
pub fn is_barrier(name: &str) -> bool {
    matches!(name, "Marker" | "InternalMarker" | "Barrier" | "<barrier packet>" | "StreamWait")
}

/// `float[64, 128], int[3]`, from each input's type and dimensions. Inputs that are no tensors are left out.
pub fn shapes<'a>(inputs: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let is_tensor = |&(kind, dimensions): &(&str, &str)| {
        dimensions != "[]" || !(kind.is_empty() || kind.starts_with("Scalar") || kind.ends_with("List"))
    };
    let describe = |(kind, dimensions): (&str, &str)| {
        let dimensions: String = dimensions.split_whitespace().collect();
        format!("{}{}", kind.trim_start_matches("c10::"), dimensions.replace(',', ", "))
    };
    inputs.filter(is_tensor).map(describe).collect::<Vec<_>>().join(", ")
}
