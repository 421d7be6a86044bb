//! The capture format, through its public interface.

mod events;
mod round_trip;
mod support;
