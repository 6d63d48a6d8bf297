//! A throwaway project, and ways to run `bugs` on it.

mod fixture;

pub use fixture::*;
