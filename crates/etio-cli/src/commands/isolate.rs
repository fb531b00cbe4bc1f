//! `etio isolate`: finds the instruction that makes a native program fail.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use etio_isolate::{MAX_LABELS, Request, case, isolate};
use etio_process::{Case, Content, read_cases};
use etio_report::json;

use crate::context::Context;
use crate::format::Format;
use crate::privacy::Privacy;
use crate::sandbox;
use crate::status::{Status, bail_usage};
use crate::values::Timeout;

const SHOWN_SUSPECTS: usize = 10;
const SHELL_OPERATORS: [&str; 7] = ["|", "||", "&&", ";", ">", ">>", "2>&1"];

const EXAMPLES: &str = "Examples:
  etio isolate --pass './calc 1' --pass './calc 2' --fail './calc 0'
  etio isolate --pass './sort < a.txt' --fail './sort < b.txt' --expect b.out

The program runs hundreds of times under Valgrind, with changes to its execution. Each run is in \
the sandbox, with a scratch copy of the working directory.";

const WRONG_OUTPUT: &str = "Judging the output";
const TUNING: &str = "Tuning";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// A command that works. It is split like shell words, and may end in `< FILE`. Can be repeated
    #[arg(long = "pass", value_name = "CMD", value_parser = parse_case)]
    passing: Vec<Case>,
    /// The command that crashes, hangs or gives wrong output
    #[arg(long = "fail", value_name = "CMD", value_parser = parse_case)]
    #[arg(required_unless_present_any = ["cases", "invariants"])]
    failing: Option<Case>,
    /// Read the commands from this file, as `etio record` does, and explain the first that fails
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// Treat a run that takes longer than this as a hang, such as 30s or 5m [default: 10s]
    #[arg(long, value_name = "TIME")]
    timeout: Option<Timeout>,

    /// A file with the correct output of the failing command
    #[arg(long, value_name = "FILE", requires = "failing", help_heading = WRONG_OUTPUT)]
    expect: Option<PathBuf>,
    /// A command that reads the failing command's output, and exits with 0 if it is correct
    #[arg(long, value_name = "CMD", value_parser = parse_case, conflicts_with = "expect")]
    #[arg(help_heading = WRONG_OUTPUT)]
    check: Option<Case>,
    /// The program writes its output to this file instead of standard output
    #[arg(long, value_name = "FILE", help_heading = WRONG_OUTPUT)]
    output_file: Option<PathBuf>,

    /// Number of suspects to list [default: 10 in text, 100 in other formats]
    #[arg(long, value_name = "N", help_heading = TUNING)]
    top: Option<usize>,
    /// Maximum number of runs with a changed execution [default: 600]
    #[arg(long, value_name = "N", help_heading = TUNING)]
    experiments: Option<usize>,
    /// Load what was learned from earlier passing runs from this file, and add the new runs to it
    #[arg(long, value_name = "FILE", help_heading = TUNING)]
    invariants: Option<PathBuf>,
    /// Number of taint labels that tell anomalies apart in one run; 1 gives the published method
    /// [default: 64]
    #[arg(long, value_name = "N", help_heading = TUNING, hide_short_help = true)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=MAX_LABELS as i64))]
    labels: Option<u8>,
    #[command(flatten)]
    sandbox: sandbox::Options,
}

fn parse_case(text: &str) -> Result<Case, String> {
    let mut argv = shlex::split(text).ok_or("a quote is not closed")?;
    if let Some(operator) = argv.iter().find(|arg| SHELL_OPERATORS.contains(&arg.as_str())) {
        // An operator in quotes is an ordinary argument.
        if text.split_whitespace().any(|word| word == operator) && !text.contains(['\'', '"']) {
            return Err(format!(
                "the command is not run by a shell, so `{operator}` does not work; for output \
                 that goes to a file, use --output-file"
            ));
        }
    }
    let name = case(vec![text.trim().to_owned()]).name;
    let redirection =
        argv.len().checked_sub(2).filter(|&at| argv[at] == "<" && text.contains(" < "));
    let stdin =
        redirection.and_then(|at| argv.drain(at..).nth(1)).map(|it| Content::File(it.into()));
    if argv.is_empty() {
        return Err("the command is empty".to_owned());
    }
    Ok(Case { name, stdin, ..case(argv) })
}

pub(crate) fn run(arguments: Arguments, context: &Context) -> Result<Status> {
    let format = context.format(&[Format::Text, Format::Json, Format::Csv, Format::Sarif])?;
    let has_passing = !arguments.passing.is_empty() || arguments.cases.is_some();
    if !has_passing && !arguments.invariants.as_ref().is_some_and(|it| it.exists()) {
        bail_usage!("give a run that works, with --pass or --cases");
    }
    let inputs =
        arguments.passing.iter().chain(&arguments.failing).filter_map(|it| match &it.stdin {
            Some(Content::File(path)) => Some(path),
            _ => None,
        });
    for path in inputs.chain(&arguments.expect) {
        ensure!(path.is_file(), "there is no file {}", path.display());
    }
    let defaults = Request::new(context.dir.clone());
    let expected_stdout = arguments.expect.map(Content::File);
    let request = Request {
        passing: arguments.passing,
        failing: arguments.failing.map(|it| Case { expected_stdout, ..it }),
        unsorted: arguments.cases.as_deref().map(read_cases).transpose()?.unwrap_or_default(),
        output_file: arguments.output_file,
        check: arguments.check.map(|it| it.command),
        invariants: arguments.invariants,
        labels: arguments.labels.map_or(defaults.labels, usize::from),
        max_experiments: arguments.experiments.unwrap_or(defaults.max_experiments),
        timeout: arguments.timeout.map_or(defaults.timeout, |it| it.0),
        sandbox: context.sandbox_policy(&arguments.sandbox, &["isolate"])?,
        ..defaults
    };
    let isolation = isolate(&request, context.console)?;
    let mut isolation = Privacy::read(context).redactor().redact(isolation)?;
    if format != Format::Text {
        isolation.suspects.truncate(arguments.top.unwrap_or(usize::MAX));
    }
    context.console.warn(&isolation.warnings);
    context.deliver(format, |out| {
        Ok(match format {
            Format::Json => json::document("isolate", &isolation, out),
            Format::Csv => etio_report::isolate::csv(&isolation, out),
            _ => {
                etio_report::isolate::text(&isolation, arguments.top.unwrap_or(SHOWN_SUSPECTS), out)
            }
        }?)
    })?;
    Ok(Status::Done)
}
