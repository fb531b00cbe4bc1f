//! The call graph that the analysis returns. Methods are named in the form `p/C.name(I)V`.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Algorithm {
    /// Data reachability for each variable, with local fields and escape.
    #[default]
    Refined,
    /// Data reachability with one set of objects for a call.
    DataReach,
    /// Every path through the library in the points-to analysis's graph.
    Walk,
    /// Rapid type analysis.
    Rta,
    /// Class hierarchy analysis.
    Cha,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallGraph {
    pub algorithm: Algorithm,
    /// The release of the JDK that was read.
    pub jdk: u16,
    /// All methods of the application except abstract ones, sorted by name.
    pub methods: Vec<Method>,
    /// The edges from reachable methods, sorted by caller and position.
    pub edges: Vec<Edge>,
    /// The methods that no edge leads to and that are not safe to delete, by name.
    #[serde(default)]
    pub possibly_reachable: Vec<PossiblyReachable>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    /// The graph of the whole program, if it was asked for.
    #[serde(skip)]
    pub whole: Vec<Caller>,
    /// Whether every class could be read.
    #[serde(rename = "complete")]
    pub is_complete: bool,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Method {
    pub name: Arc<str>,
    /// From the root of the sources, as `p/C.java`.
    pub file: Option<Arc<str>>,
    /// The first and the last line that it has code on.
    pub line: Option<u32>,
    pub last_line: Option<u32>,
    /// Edges lead to it from an entry point. If not, it may still be `possibly_reachable`.
    pub reachable: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry: Option<Entry>,
    /// The compiler generated it, as it does bridge methods. The body of a lambda does not count.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub synthetic: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PossiblyReachable {
    pub method: Arc<str>,
    pub reason: Reason,
    /// The reason in words, with the call, the annotation or the file behind it.
    pub text: Arc<str>,
}

/// Why a method must stay although the graph has no path to it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// A recorded run entered it.
    Observed,
    /// It is a main method, or follows a convention of a test runner.
    Convention,
    /// It or its class has a framework's annotation, or an annotation names it.
    Annotation,
    /// A configuration file or a string names its class, or the JDK takes plug-ins of its type.
    Configuration,
    /// An object stream may call it, or it counts towards the version of its class.
    Serialization,
    /// Reflection or bean introspection may find it.
    Reflection,
    /// Code that is missing, unreadable, native or generated may call it.
    UnseenCode,
    /// It overrides a method of a library or the JDK, as a listener does.
    Callback,
    /// A call fits it by type, though no object was followed there.
    Dispatch,
    /// Another possibly reachable method leads to it.
    Caller,
    /// It cannot run, but the source may not compile without it.
    Compilation,
}

/// Why a method is reachable with no caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Entry {
    Main,
    Test,
    /// A test runner calls it around the tests.
    Fixture,
    Annotated,
    Public,
    /// A recorded run saw a library call it.
    Observed,
    /// The other entry points need it, as they need constructors, or a library's initialiser calls
    /// it.
    Implied,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Edge {
    pub from: Arc<str>,
    /// Where the call is in the caller's bytecode.
    pub pc: Option<u32>,
    pub line: Option<u32>,
    pub to: Arc<str>,
    pub kind: EdgeKind,
    /// The library's methods on a shortest path from the caller to the callee.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub via: Arc<[Arc<str>]>,
    /// Data reachability ran over its budget, so the edge only follows from a path in the library.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unrefined: bool,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum EdgeKind {
    Direct,
    Callback,
    /// A callback on another thread, from the call that hands the task over.
    Thread,
    Reflection,
    /// From a first use of a class to its static initialiser.
    Initializer,
    /// From an allocation.
    Finalizer,
    /// From a test to what its runner calls around it.
    Fixture,
    /// Not predicted, but taken from a recorded run.
    Observed,
}

/// How the graph compares with recorded runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    /// The distinct calls that were seen, and the callbacks among them.
    pub calls: usize,
    pub callbacks: usize,
    pub missed: Vec<Seen>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Seen {
    pub from: Arc<str>,
    pub to: Arc<str>,
    pub callback: bool,
}

/// A method of the application or of a library, with the calls of all its contexts merged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    pub method: Arc<str>,
    pub sites: Vec<CallSite>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallSite {
    pub pc: u32,
    pub line: Option<u32>,
    pub declared: Arc<str>,
    pub targets: Vec<Arc<str>>,
}

impl CallGraph {
    pub fn method(&self, name: &str) -> Option<&Method> {
        let place = self.methods.binary_search_by(|method| (*method.name).cmp(name)).ok()?;
        Some(&self.methods[place])
    }

    pub fn possibility(&self, method: &str) -> Option<&PossiblyReachable> {
        let place = self.possibly_reachable.binary_search_by(|it| (*it.method).cmp(method)).ok()?;
        Some(&self.possibly_reachable[place])
    }

    /// Whether the method is neither reachable through edges nor possibly reachable.
    pub fn is_unreachable(&self, method: &Method) -> bool {
        !method.reachable && self.possibility(&method.name).is_none()
    }

    /// Counts the distinct pairs of caller and callee among the edges that `is_counted` accepts.
    pub fn pairs(&self, is_counted: impl Fn(EdgeKind) -> bool) -> usize {
        let of_caller = |edges: &[Edge]| {
            FxHashSet::from_iter(
                edges.iter().filter(|edge| is_counted(edge.kind)).map(|edge| &edge.to),
            )
            .len()
        };
        self.edges.chunk_by(|first, second| first.from == second.from).map(of_caller).sum()
    }
}

impl Reason {
    pub fn name(self) -> &'static str {
        match self {
            Self::Observed => "observed",
            Self::Convention => "convention",
            Self::Annotation => "annotation",
            Self::Configuration => "configuration",
            Self::Serialization => "serialization",
            Self::Reflection => "reflection",
            Self::UnseenCode => "unseen-code",
            Self::Callback => "callback",
            Self::Dispatch => "dispatch",
            Self::Caller => "caller",
            Self::Compilation => "compilation",
        }
    }
}

impl EdgeKind {
    /// Whether an edge of this kind passes through library code.
    pub fn is_callback(self) -> bool {
        matches!(self, Self::Callback | Self::Thread | Self::Reflection)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Direct => "direct",
            Self::Callback => "callback",
            Self::Thread => "thread",
            Self::Reflection => "reflection",
            Self::Initializer => "initializer",
            Self::Finalizer => "finalizer",
            Self::Fixture => "fixture",
            Self::Observed => "observed",
        }
    }
}

/// Splits a method name such as `p/C.name(I)V` into its class, its name and its descriptor.
pub fn parts(method: &str) -> (&str, &str, &str) {
    let (class, rest) = method.split_once('.').unwrap_or(("", method));
    // Other JVM languages allow parentheses in method names, so the descriptor does not always
    // start at the first one.
    let starts = rest.match_indices('(').map(|(start, _)| start);
    let start =
        starts.into_iter().find(|&it| etio_bytecode::descriptor::split(&rest[it..]).is_some());
    let (name, descriptor) = rest.split_at(start.unwrap_or(rest.len()));
    (class, name, descriptor)
}

/// Formats a method name for people to read, such as `C.name(int, String)`.
pub fn readable(method: &str) -> String {
    let (class, name, descriptor) = parts(method);
    let parameters = etio_bytecode::descriptor::split(descriptor).unwrap_or_default().0;
    let parameters =
        Vec::from_iter(parameters.into_iter().map(etio_bytecode::descriptor::readable));
    format!("{}.{name}({})", class.rsplit('/').next().unwrap_or(class), parameters.join(", "))
}
