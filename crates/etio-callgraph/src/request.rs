//! The request for an analysis, and the errors that it can end in.

use std::path::PathBuf;

use etio_bytecode::Unreadable;
use etio_core::Interrupted;

use crate::{Algorithm, Observed};

#[derive(Clone, Debug)]
pub struct Request {
    /// The class directories, jars, wars and Spring Boot jars to analyse.
    pub inputs: Vec<PathBuf>,
    pub libraries: Vec<PathBuf>,
    /// The home directory of the JDK to analyse against.
    pub jdk: PathBuf,
    /// If this is not empty, the application consists of the classes in these packages, whichever
    /// jar they are in.
    pub packages: Vec<String>,
    /// The entry points. If this is empty, they are the main methods and the tests.
    pub entries: Vec<Entries>,
    pub algorithm: Algorithm,
    /// Whether to read all of the JDK as bytecode, and analyse each method once, without contexts.
    pub is_plain: bool,
    /// The maximum number of steps that data reachability may take for one call.
    pub budget: u64,
    /// The maximum number of steps of the points-to analysis. Beyond it, rapid type analysis is
    /// used instead.
    pub whole_budget: u64,
    /// The calls from recorded runs to check the graph against.
    pub observed: Option<Observed>,
    /// Whether to add the observed calls that the analysis did not predict to the graph.
    pub trusts_observed: bool,
    /// Whether to fill [`crate::CallGraph::whole`].
    pub keeps_whole: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entries {
    MainOf(String),
    Mains,
    Tests,
    /// Selects the methods and classes that have the annotation with this simple or full name.
    Annotated(String),
    Public,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unreadable(#[from] Unreadable),
    #[error("there are no classes to analyse: {0}")]
    NoClasses(String),
    #[error("{}", lack(.0))]
    NoEntries(Entries),
    #[error("the application has no {what} {name}{}", .near.as_ref().map(|it| format!("; did you mean {it}?")).unwrap_or_default())]
    NoSuch { what: &'static str, name: String, near: Option<String> },
    /// Something was not found, but it may be in a file that could not be read.
    #[error("{lack}\nNot all was read: {warning}")]
    Partial { lack: Box<Self>, warning: String },
    #[error("the runs hold no call of these classes; record the program that is analysed")]
    OtherRuns,
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}

impl Request {
    pub fn new(inputs: Vec<PathBuf>, jdk: PathBuf) -> Self {
        Self {
            inputs,
            libraries: Vec::new(),
            jdk,
            packages: Vec::new(),
            entries: Vec::new(),
            algorithm: Algorithm::default(),
            is_plain: false,
            budget: 5_000_000,
            whole_budget: 600_000_000,
            observed: None,
            trusts_observed: false,
            keeps_whole: false,
        }
    }
}

impl Error {
    /// Creates an error for an unknown name, which suggests the most similar of the `known` names.
    pub(crate) fn no_such(what: &'static str, name: &str, known: &[String]) -> Self {
        let near = etio_text::nearest(name, known.iter().map(String::as_str)).map(str::to_owned);
        Self::NoSuch { what, name: name.to_owned(), near }
    }
}

fn lack(entries: &Entries) -> String {
    match entries {
        Entries::MainOf(class) => format!("{class} has no main method"),
        Entries::Mains => "no class has a main method".to_owned(),
        Entries::Tests => "there are no tests; give the directory of their classes too".to_owned(),
        Entries::Annotated(name) => format!("no class or method is annotated with @{name}"),
        Entries::Public => "no class has a public method".to_owned(),
    }
}
