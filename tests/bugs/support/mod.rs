//! A throwaway project, and ways to run `bugs` on it.

mod audit;
mod fixture;
mod samples;

pub use audit::*;
pub use fixture::*;
pub use samples::*;
