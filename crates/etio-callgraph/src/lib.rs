//! Builds the call graph of a JVM application, including the calls that go through a library.
//!
//! [`analyse`] takes a [`Request`] and returns a [`CallGraph`], which can [`CallGraph::answer`] a
//! [`Question`]. On the way, `program` loads classes and translates their methods, with the help of
//! the `models` of the JDK. `points_to` builds the graph of the whole program, and `callbacks`
//! finds where each call into a library comes back to the application. `possible` finds the methods
//! that the graph does not reach, but that may still run.
//!
//! ```
//! use etio_callgraph::{Request, analyse, readable};
//!
//! assert_eq!(readable("p/C.name(I[Ljava/lang/String;)V"), "C.name(int, String[])");
//! let request = Request::new(vec!["app.jar".into()], "/no/such/jdk".into());
//! assert!(analyse(&request, &etio_core::Unwatched).is_err());
//! ```

mod analysis;
mod baselines;
mod callbacks;
mod entries;
mod graph;
mod graph_builder;
mod ids;
mod ir;
mod jvm_names;
mod models;
mod observed;
mod points_to;
mod possible;
mod program;
mod questions;
mod request;
mod validation;
mod whole_graph;

pub use etio_bytecode::{Jdk, descriptor};

pub use crate::analysis::analyse;
pub use crate::graph::{
    Algorithm, CallGraph, CallSite, Caller, Check, Edge, EdgeKind, Entry, Method,
    PossiblyReachable, Reason, Seen, parts, readable,
};
pub use crate::observed::Observed;
pub use crate::questions::Question;
pub use crate::request::{Entries, Error, Request};
