//! Which methods of a JVM application call which, directly or through a library.
//!
//! [`analyse`] takes a [`Request`] and gives a [`CallGraph`], which can [`CallGraph::answer`] a
//! [`Question`]. On the way, `program` loads classes and translates their methods, with the help of
//! the `models` of the JDK. `points_to` builds the graph of the whole program, and `callbacks`
//! finds where each call into a library comes out again. `possible` sets apart the methods that
//! the graph does not reach, and that may run all the same.
//!
//! ```
//! use etio_callgraph::{Request, analyse, readable};
//!
//! assert_eq!(readable("p/C.name(I[Ljava/lang/String;)V"), "C.name(int, String[])");
//! let request = Request::new(vec!["app.jar".into()], "/no/such/jdk".into());
//! assert!(analyse(&request, &etio_core::Unwatched).is_err());
//! ```

mod analysis;
mod assembly;
mod baselines;
mod callbacks;
mod entries;
mod graph;
mod ids;
mod ir;
mod models;
mod points_to;
mod possible;
mod program;
mod questions;
mod request;
mod validation;
mod whole;

pub use etio_bytecode::{Jdk, descriptor};

pub use crate::analysis::analyse;
pub use crate::graph::{
    CallGraph, CallSite, Caller, Check, Edge, EdgeKind, Entry, Method, PossiblyReachable, Reason,
    Seen, parts, readable,
};
pub use crate::questions::Question;
pub use crate::request::{Algorithm, Entries, Error, Request};
pub use crate::validation::Observed;
