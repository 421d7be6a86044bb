#![no_main]

mod launch;
