//! The real binary, driven as clients drive it. One test crate, so that it links once.

mod ranking;
mod support;
