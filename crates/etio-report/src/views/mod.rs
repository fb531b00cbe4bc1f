//! A view for each command. It fills a `Page` from the command's JSON document.

mod callgraph;
mod changes;
mod isolate;
mod origin;
mod ranking;
mod subgraphs;
mod tables;
mod why;

pub(crate) use self::callgraph::callgraph;
pub(crate) use self::changes::{SavedChanges, SavedDiff, changes, diff};
pub(crate) use self::isolate::isolate;
pub(crate) use self::origin::{SavedOrigins, origin};
pub(crate) use self::ranking::locate;
pub(crate) use self::subgraphs::subgraphs;
pub(crate) use self::tables::tables;
pub(crate) use self::why::why;
