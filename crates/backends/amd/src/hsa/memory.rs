//! The events of allocating, sharing and copying memory.

use kernscope_subscribers::ids::hsa_event::{ALLOCATE, DEVICE, MEMCOPY};

use super::table::{SUCCESS, Slots, Status, call, wrap};
use super::{Hsa, events};

/// Regions and pools number these attributes alike.
const INFO_SEGMENT: u32 = 0;
const INFO_GLOBAL_FLAGS: u32 = 1;

/// `hsa_evt_data_t.allocate`
#[derive(Default)]
#[repr(C)]
struct Allocate {
    address: u64,
    /// Zero when it is freed.
    bytes: u64,
    segment: u32,
    global_flags: u32,
    is_code: i32,
}

/// `hsa_evt_data_t.device`
#[repr(C)]
struct Device {
    kind: u32,
    index: u32,
    agent: u64,
    address: u64,
}

pub fn wrap(slots: &Slots) {
    wrap!(slots; hsa_memory_allocate, hsa_memory_free, hsa_memory_assign_agent, hsa_memory_copy);
    wrap!(slots; hsa_amd_memory_pool_allocate, hsa_amd_memory_pool_free, hsa_amd_agents_allow_access);
}

unsafe extern "C-unwind" fn hsa_memory_allocate(region: u64, bytes: u64, result: *mut u64) -> Status {
    // SAFETY: the arguments are the program's, and were good if the call succeeded. Both attributes take 32 bits.
    unsafe {
        let status = call!(hsa_memory_allocate(region, bytes, result));
        if status == SUCCESS && events::is_wanted(ALLOCATE) {
            let mut data = Allocate { address: *result, bytes, ..Default::default() };
            call!(hsa_region_get_info(region, INFO_SEGMENT, &raw mut data.segment));
            call!(hsa_region_get_info(region, INFO_GLOBAL_FLAGS, &raw mut data.global_flags));
            events::tell(ALLOCATE, data);
        }
        status
    }
}

unsafe extern "C-unwind" fn hsa_amd_memory_pool_allocate(
    pool: u64,
    bytes: u64,
    flags: u32,
    result: *mut u64,
) -> Status {
    // SAFETY: as above.
    unsafe {
        let status = call!(hsa_amd_memory_pool_allocate(pool, bytes, flags, result));
        if status == SUCCESS && events::is_wanted(ALLOCATE) {
            let mut data = Allocate { address: *result, bytes, ..Default::default() };
            call!(hsa_amd_memory_pool_get_info(pool, INFO_SEGMENT, &raw mut data.segment));
            call!(hsa_amd_memory_pool_get_info(pool, INFO_GLOBAL_FLAGS, &raw mut data.global_flags));
            events::tell(ALLOCATE, data);
        }
        status
    }
}

/// Before the memory goes, since another thread may be given its address at once.
fn tell_of_free(address: u64) {
    if address != 0 {
        events::tell(ALLOCATE, Allocate { address, ..Default::default() });
    }
}

unsafe extern "C-unwind" fn hsa_memory_free(address: u64) -> Status {
    tell_of_free(address);
    // SAFETY: the argument is the program's.
    unsafe { call!(hsa_memory_free(address)) }
}

unsafe extern "C-unwind" fn hsa_amd_memory_pool_free(address: u64) -> Status {
    tell_of_free(address);
    // SAFETY: the argument is the program's.
    unsafe { call!(hsa_amd_memory_pool_free(address)) }
}

fn tell_of_access(handle: u64, address: u64) {
    if let Some(agent) = Hsa::running().and_then(|hsa| hsa.agents.get(handle)) {
        events::tell(DEVICE, Device { kind: agent.kind, index: agent.index, agent: handle, address });
    }
}

unsafe extern "C-unwind" fn hsa_memory_assign_agent(address: u64, agent: u64, access: u32) -> Status {
    // SAFETY: the arguments are the program's.
    let status = unsafe { call!(hsa_memory_assign_agent(address, agent, access)) };
    if status == SUCCESS {
        tell_of_access(agent, address);
    }
    status
}

unsafe extern "C-unwind" fn hsa_amd_agents_allow_access(
    count: u32,
    agents: *const u64,
    flags: u64,
    address: u64,
) -> Status {
    // SAFETY: the arguments are the program's, and were good if the call succeeded.
    unsafe {
        let status = call!(hsa_amd_agents_allow_access(count, agents, flags, address));
        if status == SUCCESS {
            (0..count as usize).for_each(|index| tell_of_access(*agents.add(index), address));
        }
        status
    }
}

unsafe extern "C-unwind" fn hsa_memory_copy(target: u64, source: u64, bytes: u64) -> Status {
    // SAFETY: the arguments are the program's.
    let status = unsafe { call!(hsa_memory_copy(target, source, bytes)) };
    if status == SUCCESS {
        events::tell(MEMCOPY, [target, source, bytes]);
    }
    status
}
