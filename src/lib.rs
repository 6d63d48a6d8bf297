//! bugs audits code and reports only what it can prove. The model judges; this crate checks and remembers.
//!
//! The library exists for the binary and its benchmarks; the public interface is the tools and commands.
//! Each group of modules uses only those below it.

pub mod cli;

pub mod doctor;

pub mod headless;

pub mod install;
pub mod mcp;

pub mod publish;
pub mod tools;

pub mod audit;

pub mod track;

pub mod proof;

pub mod project;
pub mod report;

pub mod ledger;

pub mod surface;

pub mod finding;
pub mod patch;

pub mod config;
pub mod source;

pub mod git;
pub mod loopback;

pub mod digest;
pub mod files;
pub mod process;
pub mod progress;
pub mod scrub;
pub mod skill;
pub mod time;
pub mod words;

pub mod error;
pub mod text;
