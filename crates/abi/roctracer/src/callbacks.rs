//! Enabling and disabling callbacks.

use std::ffi::c_void;

use kernscope_collector::guard;
use kernscope_subscribers::domain;
use kernscope_subscribers::subscribe::{self, Callback, CallbackFunction};

use crate::domains::{Ops, subscriptions_changed, until_one_fails};
use crate::roctx;
use crate::status::{Error, Status};

type Function = Option<CallbackFunction>;

fn enable(ops: Ops, function: Function, argument: *mut c_void) -> Status {
    if ops.ids.is_empty() {
        return Ok(());
    }
    set(ops, Some(Callback { function: function.ok_or(Error::Null)?, argument: argument as usize }))
}

fn set(ops: Ops, callback: Option<Callback>) -> Status {
    if ops.have_callbacks() {
        subscribe::set_callback(ops.domain, ops.ids, callback);
        if ops.domain == domain::ROCTX {
            guard(roctx::follow_subscriptions);
        }
        subscriptions_changed();
    }
    Ok(())
}

pub fn roctracer_enable_op_callback(
    domain: u32,
    op: u32,
    function: Function,
    argument: *mut c_void,
) -> Status {
    enable(Ops::one(domain, op)?, function, argument)
}

pub fn roctracer_enable_domain_callback(domain: u32, function: Function, argument: *mut c_void) -> Status {
    enable(Ops::all(domain)?, function, argument)
}

pub fn roctracer_enable_callback(function: Function, argument: *mut c_void) -> Status {
    until_one_fails(|domain| roctracer_enable_domain_callback(domain, function, argument))
}

pub fn roctracer_disable_op_callback(domain: u32, op: u32) -> Status {
    set(Ops::one(domain, op)?, None)
}

pub fn roctracer_disable_domain_callback(domain: u32) -> Status {
    set(Ops::all(domain)?, None)
}

pub fn roctracer_disable_callback() -> Status {
    until_one_fails(roctracer_disable_domain_callback)
}
