//! What the page of each command shows.

mod callgraph;
mod changes;
mod isolate;
mod origin;
mod ranking;
mod subgraphs;
mod tables;
mod why;

pub(crate) use self::callgraph::callgraph;
pub(crate) use self::changes::{Changes, Comparison, changes, diff};
pub(crate) use self::isolate::isolate;
pub(crate) use self::origin::{FixTotals, origin};
pub(crate) use self::ranking::locate;
pub(crate) use self::subgraphs::subgraphs;
pub(crate) use self::tables::tables;
pub(crate) use self::why::{answer_of, why};

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}
