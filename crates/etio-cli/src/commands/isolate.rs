//! `etio isolate`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use etio_isolate::{MAX_LABELS, Request, case, isolate};
use etio_process::{Case, Content, read_cases};
use etio_report::json;

use crate::arguments::Format;
use crate::context::Context;
use crate::privacy::Privacy;
use crate::sandbox;
use crate::status::{Status, Usage};
use crate::values::Timeout;

const SHOWN_SUSPECTS: usize = 10;
const SHELL_OPERATORS: [&str; 7] = ["|", "||", "&&", ";", ">", ">>", "2>&1"];

#[derive(Args)]
#[command(
    after_help = "The program is run hundreds of times in altered states. Each run is in the \
    sandbox, with a scratch copy of the working directory."
)]
pub(crate) struct Arguments {
    /// A run that works, split like shell words; `< FILE` gives it input
    #[arg(long = "pass", value_name = "CMD", value_parser = run_of)]
    passing: Vec<Case>,
    /// The run that crashes, hangs or gives wrong output
    #[arg(long = "fail", value_name = "CMD", value_parser = run_of, required_unless_present_any = ["cases", "invariants"])]
    failing: Option<Case>,
    /// Runs as JSON lines, as for `etio record`; the first that fails is explained
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// The right output of the failing run
    #[arg(long, value_name = "FILE", requires = "failing")]
    expect: Option<PathBuf>,
    /// The file that the program writes its output to, in place of standard output
    #[arg(long, value_name = "FILE")]
    output_file: Option<PathBuf>,
    /// Reads the failing run's output, and exits with 0 if it is right
    #[arg(long, value_name = "CMD", value_parser = run_of, conflicts_with = "expect")]
    check: Option<Case>,
    /// Start from the invariants in this file, and add the passing runs to it
    #[arg(long, value_name = "FILE")]
    invariants: Option<PathBuf>,
    /// Labels carried in one pass; with 1, all anomalies share a token [default: 64]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=MAX_LABELS as i64))]
    labels: Option<u8>,
    /// How many altered runs to try [default: 600]
    #[arg(long, value_name = "N")]
    experiments: Option<usize>,
    /// A run that takes longer is a hang, as in 30s or 5m [default: 10s]
    #[arg(long, value_name = "TIME")]
    timeout: Option<Timeout>,
    /// How many suspects to give [default: 10 as text, else 100]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    #[command(flatten)]
    sandbox: sandbox::Options,
}

fn run_of(text: &str) -> Result<Case, String> {
    let mut words = shlex::split(text).ok_or("a quote is not closed")?;
    if let Some(operator) = words.iter().find(|word| SHELL_OPERATORS.contains(&word.as_str())) {
        // In quotes it is an argument like any other.
        if text.split_whitespace().any(|word| word == operator) && !text.contains(['\'', '"']) {
            return Err(format!(
                "no shell runs it, so `{operator}` has no meaning; see --output-file"
            ));
        }
    }
    let name = case(vec![text.trim().to_owned()]).name;
    let redirection =
        words.len().checked_sub(2).filter(|&at| words[at] == "<" && text.contains(" < "));
    let stdin =
        redirection.and_then(|at| words.drain(at..).nth(1)).map(|it| Content::File(it.into()));
    if words.is_empty() {
        return Err("it names no program".to_owned());
    }
    Ok(Case { name, stdin, ..case(words) })
}

pub(crate) fn run(arguments: Arguments, context: &Context) -> Result<Status> {
    let format = context.format(&[Format::Text, Format::Json, Format::Csv, Format::Sarif])?;
    let has_passing = !arguments.passing.is_empty() || arguments.cases.is_some();
    if !has_passing && !arguments.invariants.as_ref().is_some_and(|it| it.exists()) {
        return Err(Usage("give a run that works, with --pass or --cases".to_owned()).into());
    }
    let inputs =
        arguments.passing.iter().chain(&arguments.failing).filter_map(|it| match &it.stdin {
            Some(Content::File(path)) => Some(path),
            _ => None,
        });
    for path in inputs.chain(&arguments.expect) {
        ensure!(path.is_file(), "there is no file {}", path.display());
    }
    let usual = Request::new(context.dir.clone());
    let expected_stdout = arguments.expect.map(Content::File);
    let request = Request {
        passing: arguments.passing,
        failing: arguments.failing.map(|it| Case { expected_stdout, ..it }),
        unsorted: arguments.cases.as_deref().map(read_cases).transpose()?.unwrap_or_default(),
        output_file: arguments.output_file,
        check: arguments.check.map(|it| it.command),
        invariants: arguments.invariants,
        labels: arguments.labels.map_or(usual.labels, usize::from),
        max_experiments: arguments.experiments.unwrap_or(usual.max_experiments),
        timeout: arguments.timeout.map_or(usual.timeout, |it| it.0),
        sandbox: arguments.sandbox.policy(&["isolate"], context)?,
        ..usual
    };
    let found = isolate(&request, context.console)?;
    let mut found = Privacy::read(context).redact(found)?;
    if format != Format::Text {
        found.suspects.truncate(arguments.top.unwrap_or(usize::MAX));
    }
    context.console.warn(&found.warnings);
    context.deliver(format, |out| {
        Ok(match format {
            Format::Json => json::document("isolate", &found, out),
            Format::Csv => etio_report::isolate::csv(&found, out),
            _ => etio_report::isolate::text(&found, arguments.top.unwrap_or(SHOWN_SUSPECTS), out),
        }?)
    })?;
    Ok(Status::Done)
}
