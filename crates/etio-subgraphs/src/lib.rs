//! Frequent and closed subgraph mining, with edge weights. It knows nothing of programs.
//!
//! [`mine`] finds the connected patterns that enough [`Graph`]s contain. Each comes as a [`Found`],
//! with its edges' weights in every graph, and [`Classes`] tells how well those separate the graphs.
//!
//! ```
//! use etio_subgraphs::{Collection, Search, mine};
//!
//! let text = "t # 0\nv 0 C\nv 1 O\nv 2 H\ne 0 1 2\ne 0 2 1\nt # 1\nv 0 O\nv 1 C\ne 0 1 2\n";
//! let graphs = Collection::parse(text)?.graphs;
//! let search = Search { least_support: 2, ..Search::default() };
//! let sizes = mine(&graphs, &search, &etio_core::Unwatched, |found| found.pattern.edges.len())?;
//! assert_eq!(sizes, [1]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod collection;
mod gain;
mod graph;
mod gspan;
mod search;
mod survey;
mod trees;

pub use collection::{Collection, FormatError};
pub use gain::Classes;
pub use graph::{Edge, Found, Graph};
pub use search::{Search, Stopped, mine};
pub use survey::{EdgeScore, NamedEdge, Subgraph, Survey};
