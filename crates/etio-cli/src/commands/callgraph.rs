//! `etio callgraph`: builds the call graph of a JVM application, and answers queries about it.

use std::env;
use std::ffi::OsString;
use std::num::NonZeroU64;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::{Args, ValueEnum};
use etio_callgraph::{Algorithm, Entries, Jdk, Observed, Question, Request};
use etio_report::{callgraph, json};

use crate::context::Context;
use crate::format::Format;
use crate::runs_file;
use crate::status::{Status, Usage, bail_usage};

const SHOWN_ITEMS: usize = 20;

const EXAMPLES: &str = "Examples:
  etio callgraph target/classes --lib 'lib/*' --callers Cart.total
  etio callgraph app.jar --unreachable";

const QUERIES: &str = "Queries (METHOD is Class.name; the package and parameters are optional)";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// The application: class directories, jars, wars or Spring Boot jars
    #[arg(required = true, value_name = "JAR_OR_DIR")]
    inputs: Vec<PathBuf>,
    /// A library: a jar, a directory of jars or classes, or a class path. Can be repeated
    #[arg(long, value_name = "PATH")]
    lib: Vec<OsString>,
    /// Start from the main method of this class. Can be repeated
    #[arg(long, value_name = "CLASS")]
    main: Vec<String>,
    /// Number of items to list as text [default: 20 on the screen, all in a file]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    #[command(flatten)]
    query: QueryFlags,
    /// With --callers or --callees, also list the indirect ones
    #[arg(long, help_heading = QUERIES)]
    transitive: bool,
    #[command(flatten)]
    analysis: AnalysisFlags,
}

#[derive(Args)]
#[group(multiple = false)]
#[command(next_help_heading = QUERIES)]
struct QueryFlags {
    /// List the methods that call this one
    #[arg(long, value_name = "METHOD")]
    callers: Option<String>,
    /// List the methods that this one calls
    #[arg(long, value_name = "METHOD")]
    callees: Option<String>,
    /// Show a chain of calls from one method to another
    #[arg(long, num_args = 2, value_names = ["FROM", "TO"], action = clap::ArgAction::Set)]
    path: Vec<String>,
    /// List the methods that nothing can call, not even reflection or a framework
    #[arg(long)]
    unreachable: bool,
    /// List the methods that may run although the graph has no path to them, with the reasons
    #[arg(long)]
    possibly_reachable: bool,
    /// List the tests that can reach this method
    #[arg(long, value_name = "METHOD")]
    tests: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Analysis")]
struct AnalysisFlags {
    /// Treat only this package as the application, in any jar, and the rest as libraries
    #[arg(long, value_name = "NAME")]
    package: Vec<String>,
    /// The entry points: `main`, `tests`, `public` or `@Annotation` [default: main and tests]
    #[arg(long, value_name = "KIND", value_parser = parse_entries)]
    entry: Vec<Entries>,
    /// The JDK's home directory [default: JAVA_HOME, or the home of `java` on PATH]
    #[arg(long, value_name = "DIR")]
    jdk: Option<PathBuf>,
    /// Report the calls in this runs file from `etio record` that are missing from the graph
    #[arg(long, value_name = "RUNS")]
    runs: Option<PathBuf>,
    /// Resolve reflective calls with the targets that were seen in --runs
    #[arg(long, requires = "runs")]
    trust_runs: bool,
    /// How to find callbacks from libraries, listed from most to least precise
    #[arg(long, default_value = "refined", ignore_case = true, hide_short_help = true)]
    algorithm: AlgorithmName,
    /// As a baseline, analyse the JDK's bytecode without models or calling contexts
    #[arg(long, hide_short_help = true)]
    plain: bool,
    /// Limit for refining the callbacks of one call, in thousands of steps [default: 5000]
    #[arg(long, value_name = "N", hide_short_help = true)]
    budget: Option<NonZeroU64>,
    /// Limit for the whole program, in millions of steps; beyond it, calls are resolved by type
    /// alone [default: 600]
    #[arg(long, value_name = "N", hide_short_help = true)]
    whole_budget: Option<NonZeroU64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum AlgorithmName {
    /// Data reachability for each variable, with escape analysis
    Refined,
    /// Data reachability with one set of objects for each call
    Datareach,
    /// Follow every path through the library
    Walk,
    /// Rapid type analysis
    Rta,
    /// Class hierarchy analysis
    Cha,
}

pub(crate) fn run(arguments: Arguments, context: &Context) -> Result<Status> {
    let format =
        context.format(&[Format::Text, Format::Json, Format::Csv, Format::Dot, Format::Jcg])?;
    // Each jar on the class path stays open.
    etio_process::raise_open_file_limit();
    let question = arguments.question()?;
    if format == Format::Jcg && question.is_some() {
        bail_usage!("--format jcg is for the whole graph, and cannot be combined with a query");
    }
    let request = Request { keeps_whole: format == Format::Jcg, ..arguments.request(context)? };
    let mut graph = etio_callgraph::analyse(&request, context.console)?;
    context.console.warn(&graph.warnings);
    if let Some(question) = &question {
        graph = graph.answer(question)?;
    }
    let is_for_screen = context.global.output.is_none();
    let top = arguments.top.unwrap_or(if is_for_screen { SHOWN_ITEMS } else { usize::MAX });
    context.deliver(format, |out| {
        Ok(match format {
            Format::Json => json::document("callgraph", &graph, out),
            Format::Csv => callgraph::csv(&graph, question.as_ref(), out),
            Format::Dot => callgraph::dot(&graph, out),
            Format::Jcg => callgraph::jcg(&graph, out),
            _ => callgraph::text(&graph, question.as_ref(), top, out),
        }?)
    })?;
    Ok(Status::done_if(graph.is_complete))
}

impl Arguments {
    fn request(&self, context: &Context) -> Result<Request> {
        let flags = &self.analysis;
        let jdk = flags.jdk.clone().or_else(default_jdk);
        let jdk = jdk.context("no JDK is installed; install one, or give its path with --jdk")?;
        let mut entries = Vec::from_iter(self.main.iter().cloned().map(Entries::MainOf));
        entries.extend(flags.entry.iter().cloned());
        if self.query.tests.is_some() {
            entries.insert(0, Entries::Tests);
        }
        let read_runs = |path| runs_file::read_as_evidence(path, context.console);
        let runs = flags.runs.as_deref().map(read_runs).transpose()?;
        let defaults = Request::new(self.inputs.clone(), jdk);
        let libraries =
            self.lib.iter().flat_map(env::split_paths).filter(|it| !it.as_os_str().is_empty());
        Ok(Request {
            // As on a class path, `lib/*` stands for the jars in `lib`.
            libraries: libraries
                .map(|it| if it.ends_with("*") { it.with_file_name(".") } else { it })
                .collect(),
            packages: flags.package.clone(),
            entries,
            algorithm: match flags.algorithm {
                AlgorithmName::Refined => Algorithm::Refined,
                AlgorithmName::Datareach => Algorithm::DataReach,
                AlgorithmName::Walk => Algorithm::Walk,
                AlgorithmName::Rta => Algorithm::Rta,
                AlgorithmName::Cha => Algorithm::Cha,
            },
            is_plain: flags.plain,
            budget: flags.budget.map_or(defaults.budget, |it| it.get().saturating_mul(1_000)),
            whole_budget: flags
                .whole_budget
                .map_or(defaults.whole_budget, |it| it.get().saturating_mul(1_000_000)),
            observed: runs.as_ref().map(Observed::of),
            trusts_observed: flags.trust_runs,
            ..defaults
        })
    }

    fn question(&self) -> Result<Option<Question>, Usage> {
        let QueryFlags { callers, callees, path, unreachable, possibly_reachable, tests } =
            &self.query;
        let is_transitive = self.transitive;
        if is_transitive && callers.is_none() && callees.is_none() {
            bail_usage!("--transitive needs --callers or --callees");
        }
        let questions = [
            callers.clone().map(|of| Question::Callers { of, is_transitive }),
            callees.clone().map(|of| Question::Callees { of, is_transitive }),
            path.first_chunk().cloned().map(|[from, to]| Question::Path { from, to }),
            unreachable.then_some(Question::Unreachable),
            possibly_reachable.then_some(Question::PossiblyReachable),
            tests.clone().map(|of| Question::Tests { of }),
        ];
        Ok(questions.into_iter().flatten().next())
    }
}

pub(super) fn default_jdk() -> Option<PathBuf> {
    Jdk::find(env::var_os("JAVA_HOME").as_deref(), env::var_os("PATH").as_deref())
}

fn parse_entries(text: &str) -> Result<Entries, &'static str> {
    match (text.strip_prefix('@'), &*text.to_lowercase()) {
        (Some(annotation), _) if !annotation.is_empty() => {
            Ok(Entries::Annotated(annotation.into()))
        }
        (_, "main") => Ok(Entries::Mains),
        (_, "tests") => Ok(Entries::Tests),
        (_, "public") => Ok(Entries::Public),
        _ => Err("expected main, tests, public, or an annotation such as @GetMapping"),
    }
}
