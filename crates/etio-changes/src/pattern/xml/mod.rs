//! Patterns in the XML format of Coming. They list entities, and the actions that happen to them.

mod actions;
mod entity;
mod join;
mod read;
mod types;

pub(super) use actions::XmlPattern;
pub(super) use read::read;
pub(super) use types::Kinds;
pub use types::entity_types;
