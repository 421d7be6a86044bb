//! Opening, flushing and closing pools, and routing records to them.

use kernscope_collector::guard;
use kernscope_subscribers::{ActivityRecord, subscribe};

use crate::domains::{Ops, subscriptions_changed, until_one_fails};
use crate::pool::{DEFAULT, Handle, Properties, registry};
use crate::status::{Error, Status, report_losses};

pub unsafe fn roctracer_open_pool_expl(properties: *const Properties, pool: *mut Handle) -> Status {
    // SAFETY: each pointer is null or valid, and the properties' functions have their declared types.
    unsafe {
        let handle = registry::open(*properties.as_ref().ok_or(Error::Null)?, pool.is_null())?;
        if let Some(pool) = pool.as_mut() {
            *pool = handle;
        }
    }
    Ok(())
}

pub unsafe fn roctracer_open_pool(properties: *const Properties) -> Status {
    // SAFETY: the caller's promise.
    unsafe { roctracer_open_pool_expl(properties, std::ptr::null_mut()) }
}

pub fn roctracer_default_pool_expl(pool: Handle) -> Handle {
    registry::replace_default(pool)
}

pub fn roctracer_default_pool() -> Handle {
    registry::replace_default(DEFAULT)
}

pub fn roctracer_close_pool_expl(pool: Handle) -> Status {
    guard(subscribe::flush_sources);
    let closed = registry::close(pool);
    subscriptions_changed();
    report_losses();
    allow_no_default(closed)
}

pub fn roctracer_close_pool() -> Status {
    roctracer_close_pool_expl(DEFAULT)
}

pub fn roctracer_flush_activity_expl(pool: Handle) -> Status {
    guard(subscribe::flush_sources);
    report_losses();
    allow_no_default(registry::find(pool).map(|pool| pool.flush()))
}

pub fn roctracer_flush_activity() -> Status {
    roctracer_flush_activity_expl(DEFAULT)
}

fn allow_no_default(status: Status) -> Status {
    if status == Err(Error::NoDefaultPool) { Ok(()) } else { status }
}

fn enable(ops: Ops, pool: Handle) -> Status {
    if !ops.ids.is_empty() {
        registry::with_route(pool, |route| {
            if ops.have_records() {
                subscribe::set_route(ops.domain, ops.ids, Some(route));
            }
        })?;
        subscriptions_changed();
    }
    Ok(())
}

fn disable(ops: Ops) -> Status {
    if ops.have_records() {
        // Finished work that a back end still holds was wanted when it ran.
        guard(subscribe::flush_sources);
        subscribe::set_route(ops.domain, ops.ids, None);
        subscriptions_changed();
    }
    Ok(())
}

pub fn roctracer_enable_op_activity_expl(domain: u32, op: u32, pool: Handle) -> Status {
    enable(Ops::one(domain, op)?, pool)
}

pub fn roctracer_enable_op_activity(domain: u32, op: u32) -> Status {
    enable(Ops::one(domain, op)?, DEFAULT)
}

pub fn roctracer_enable_domain_activity_expl(domain: u32, pool: Handle) -> Status {
    enable(Ops::all(domain)?, pool)
}

pub fn roctracer_enable_domain_activity(domain: u32) -> Status {
    enable(Ops::all(domain)?, DEFAULT)
}

pub fn roctracer_enable_activity_expl(pool: Handle) -> Status {
    until_one_fails(|domain| enable(Ops::all(domain)?, pool))
}

pub fn roctracer_enable_activity() -> Status {
    roctracer_enable_activity_expl(DEFAULT)
}

pub fn roctracer_disable_op_activity(domain: u32, op: u32) -> Status {
    disable(Ops::one(domain, op)?)
}

pub fn roctracer_disable_domain_activity(domain: u32) -> Status {
    disable(Ops::all(domain)?)
}

pub fn roctracer_disable_activity() -> Status {
    until_one_fails(roctracer_disable_domain_activity)
}

pub unsafe fn roctracer_next_record(
    record: *const ActivityRecord,
    next: *mut *const ActivityRecord,
) -> Status {
    // SAFETY: `next` is null or valid.
    *unsafe { next.as_mut() }.filter(|_| !record.is_null()).ok_or(Error::Null)? = record.wrapping_add(1);
    Ok(())
}
