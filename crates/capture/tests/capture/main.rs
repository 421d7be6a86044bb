//! The capture format, through its public interface.

mod claims;
mod compatibility;
mod damage;
mod events;
mod failed_writes;
mod flight;
mod live;
mod measurements;
mod program;
mod round_trip;
mod support;
