//! Mines frequent and closed subgraphs, with edge weights. The graphs may stand for anything.
//!
//! [`mine`] finds the connected patterns that enough [`Graph`]s contain, as [`Search`] specifies.
//! Each comes as a [`FrequentPattern`], with the weights of its edges in every graph. [`Classes`]
//! measures how well those weights separate the classes of the graphs. A [`Collection`] is a file
//! of graphs, and a [`MiningReport`] lists its patterns with the file's own labels.
//!
//! ```
//! use etio_subgraphs::{Collection, Search, mine};
//!
//! let text = "t # 0\nv 0 C\nv 1 O\nv 2 H\ne 0 1 2\ne 0 2 1\nt # 1\nv 0 O\nv 1 C\ne 0 1 2\n";
//! let graphs = Collection::parse(text)?.graphs;
//! let search = Search { min_support: 2, ..Search::default() };
//! let sizes = mine(&graphs, &search, &etio_core::Unwatched, |found| found.pattern.edges.len())?;
//! assert_eq!(sizes, [1]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod collection;
mod gain;
mod graph;
mod gspan;
mod mining;
mod report;
mod search;
mod trees;

pub use collection::{Collection, FormatError};
pub use gain::Classes;
pub use graph::{Edge, FrequentPattern, Graph};
pub use mining::mine;
pub use report::{EdgeScore, MiningReport, NamedEdge, Subgraph};
pub use search::{Search, Stopped};
