//! `etio callgraph`.

use std::env;
use std::ffi::OsString;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use clap::{Args, ValueEnum};
use etio_callgraph::{Algorithm, Entries, Jdk, Observed, Question, Request};
use etio_report::{callgraph, json};

use super::locate;
use crate::arguments::Format;
use crate::context::Context;
use crate::status::{Status, Usage};

const SHOWN_ITEMS: usize = 20;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The application: class directories, jars, wars or Spring Boot jars
    #[arg(required = true, value_name = "JAR_OR_DIR")]
    inputs: Vec<PathBuf>,
    /// A library's jar, a directory of jars or classes, or a class path
    #[arg(long, value_name = "PATH")]
    lib: Vec<OsString>,
    /// Only this package is the application, in whichever jar; all else is library
    #[arg(long, value_name = "NAME")]
    package: Vec<String>,
    /// The home of a JDK [default: JAVA_HOME, or that of `java`]
    #[arg(long, value_name = "DIR")]
    jdk: Option<PathBuf>,
    /// Start from this class's main method
    #[arg(long, value_name = "CLASS")]
    main: Vec<String>,
    /// Start from `main`, `tests`, `public` or `@Annotation` [default: main methods and tests]
    #[arg(long, value_name = "KIND", value_parser = entries)]
    entry: Vec<Entries>,
    /// How callbacks are found
    #[arg(long, default_value = "refined", ignore_case = true)]
    algorithm: Method,
    /// For comparison: read all of the JDK as bytecode, with no contexts
    #[arg(long)]
    plain: bool,
    /// Thousands of steps for one call, past which its callbacks stay unrefined [default: 5000]
    #[arg(long, value_name = "N")]
    budget: Option<NonZeroU64>,
    /// Millions of steps for the whole program, past which calls go by types [default: 600]
    #[arg(long, value_name = "N")]
    whole_budget: Option<NonZeroU64>,
    /// Report the calls in these runs of `etio record` that the graph lacks
    #[arg(long, value_name = "RUNS")]
    runs: Option<PathBuf>,
    /// Take the targets of reflection from those runs
    #[arg(long, requires = "runs")]
    trust_runs: bool,
    /// How many items to show as text [default: 20 on the screen, all in a file]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    #[command(flatten)]
    asked: Asked,
    /// Follow --callers or --callees to the end
    #[arg(long, help_heading = "Questions")]
    transitive: bool,
}

#[derive(Args)]
#[group(multiple = false)]
#[command(next_help_heading = "Questions")]
struct Asked {
    /// Who calls this? A method is `Class.name`, with or without package and parameters
    #[arg(long, value_name = "METHOD")]
    callers: Option<String>,
    /// What does this call?
    #[arg(long, value_name = "METHOD")]
    callees: Option<String>,
    /// How does one method lead to another?
    #[arg(long, num_args = 2, value_names = ["FROM", "TO"], action = clap::ArgAction::Set)]
    path: Vec<String>,
    /// Which methods can nothing lead to, not even reflection or a framework?
    #[arg(long)]
    unreachable: bool,
    /// Which methods may run although the graph has no path to them, and why?
    #[arg(long)]
    possibly_reachable: bool,
    /// Which tests can reach this?
    #[arg(long, value_name = "METHOD")]
    tests: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    /// Data reachability for each variable, with escape
    Refined,
    /// Data reachability with one set of objects for a call
    Datareach,
    /// Every path through the library
    Walk,
    /// Rapid type analysis
    Rta,
    /// Class hierarchy analysis
    Cha,
}

pub(crate) fn run(arguments: Arguments, context: &Context) -> Result<Status> {
    let format =
        context.format(&[Format::Text, Format::Json, Format::Csv, Format::Dot, Format::Jcg])?;
    let question = arguments.question()?;
    if format == Format::Jcg && question.is_some() {
        return Err(
            Usage("--format jcg holds the whole graph, and answers no question".into()).into()
        );
    }
    let request = Request { keeps_whole: format == Format::Jcg, ..arguments.request(context)? };
    let mut graph = etio_callgraph::analyse(&request, context.console)?;
    context.console.warn(&graph.warnings);
    if let Some(question) = &question {
        graph = graph.answer(question)?;
    }
    let top = arguments.top.unwrap_or(if context.common.output.is_none() {
        SHOWN_ITEMS
    } else {
        usize::MAX
    });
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
        let jdk = self
            .jdk
            .clone()
            .or_else(usual_jdk)
            .context("no JDK is installed; --jdk can name one")?;
        let mut entries = Vec::from_iter(self.main.iter().cloned().map(Entries::MainOf));
        entries.extend(self.entry.iter().cloned());
        if self.asked.tests.is_some() {
            entries.insert(0, Entries::Tests);
        }
        let usual = Request::new(self.inputs.clone(), jdk);
        let libraries =
            self.lib.iter().flat_map(env::split_paths).filter(|it| !it.as_os_str().is_empty());
        Ok(Request {
            // As on a class path, `lib/*` stands for the jars in `lib`.
            libraries: libraries
                .map(|it| if it.ends_with("*") { it.with_file_name(".") } else { it })
                .collect(),
            packages: self.package.clone(),
            entries,
            algorithm: match self.algorithm {
                Method::Refined => Algorithm::Refined,
                Method::Datareach => Algorithm::DataReach,
                Method::Walk => Algorithm::Walk,
                Method::Rta => Algorithm::Rta,
                Method::Cha => Algorithm::Cha,
            },
            is_plain: self.plain,
            budget: self.budget.map_or(usual.budget, |it| it.get().saturating_mul(1_000)),
            whole_budget: self
                .whole_budget
                .map_or(usual.whole_budget, |it| it.get().saturating_mul(1_000_000)),
            observed: self.runs.as_deref().map(|path| observed(path, context)).transpose()?,
            trusts_observed: self.trust_runs,
            ..usual
        })
    }

    fn question(&self) -> Result<Option<Question>, Usage> {
        let (
            Asked { callers, callees, path, unreachable, possibly_reachable, tests },
            is_transitive,
        ) = (&self.asked, self.transitive);
        if is_transitive && callers.is_none() && callees.is_none() {
            return Err(Usage("--transitive goes with --callers or --callees".into()));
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

pub(super) fn usual_jdk() -> Option<PathBuf> {
    Jdk::find(env::var_os("JAVA_HOME").as_deref(), env::var_os("PATH").as_deref())
}

fn entries(text: &str) -> Result<Entries, &'static str> {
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

fn observed(path: &Path, context: &Context) -> Result<Observed> {
    Ok(Observed::of(&locate::read_evidence(path, context)?))
}
