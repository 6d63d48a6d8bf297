//! The real binary, driven as clients drive it. One test crate, so that it links once.

mod architecture;
mod citations;
mod compatibility;
mod dispatch;
mod durability;
mod exchange;
mod false_proofs;
mod hostile;
mod identity;
mod lifecycle;
mod logs;
mod messy;
mod origin;
mod parsers;
mod prepare;
mod proofs;
mod ranking;
mod report;
mod reproducers;
mod sandbox;
mod scopes;
mod support;
mod triage;
