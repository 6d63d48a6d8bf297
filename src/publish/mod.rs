//! What reaches maintainers: the dashboard and mail. Only a person starts either, and the embargo guards both.

mod embargo;
pub mod mail;
mod sheet;
pub mod site;

pub use embargo::is_public;
