//! `etio origin`: traces bug fixes back to the commits that introduced the bugs.

mod confirm;
mod evidence;
mod github;
mod issues;
pub(super) mod options;
mod printer;
mod selection;
mod sets;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use etio_core::{Watcher, counted};
use etio_git::Repository;
use etio_origin::{Algorithm, Fix, FixAnalyser, Labels, MessageUse, Method, Origin};
use serde_json::json;

use self::confirm::ConfirmFlags;
use self::evidence::EvidenceFlags;
use self::options::{FinderFlags, MethodFlags};
use self::printer::Printer;
use self::selection::SelectionFlags;
use self::sets::SetFlags;
use crate::context::Context;
use crate::files::{self, read_text};
use crate::format::Format;
use crate::journal::{Batch, Journal};
use crate::part::Part;
use crate::privacy::Privacy;
use crate::status::Status;
use crate::values::enum_parser;

const EXAMPLES: &str = "Examples:
  etio origin HEAD                       # what caused the bug that HEAD fixes?
  etio origin HEAD --confirm -- pytest   # prove it with the tests of the fix
  etio origin --all                      # trace every fix in the history";

const WHOLE_HISTORY: &str = "Many fixes at once";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    #[command(flatten)]
    selection: SelectionFlags,
    /// List the tags and branches that have the bug but not the fix; the text format always does
    #[arg(long)]
    affected: bool,
    #[command(flatten)]
    confirmation: ConfirmFlags,
    #[command(flatten)]
    evidence: EvidenceFlags,
    #[command(flatten)]
    sets: SetFlags,
    #[command(flatten)]
    table: LabelFlags,
    /// Split the fixes into N equal parts and process only part K, such as 3/8
    #[arg(long, value_name = "K/N", conflicts_with_all = ["labels"], help_heading = WHOLE_HISTORY)]
    part: Option<Part>,
    /// Continue an interrupted run that had the same options and the same -o
    #[arg(long, help_heading = WHOLE_HISTORY)]
    resume: bool,
    #[command(flatten)]
    finder: FinderFlags,
    /// Use a published variant of the SZZ algorithm, which blames the lines that a fix changed,
    /// instead of etio's trained model
    #[arg(long, value_name = "NAME", ignore_case = true, help_heading = options::METHOD)]
    #[arg(value_parser = enum_parser(Algorithm::ALL, Algorithm::name))]
    algorithm: Option<Algorithm>,
    /// Do not use the commit message of the fix, or the issues that it refers to
    #[arg(long, help_heading = options::METHOD)]
    ignore_message: bool,
    /// Never blame the commits listed in this file [default: .git-blame-ignore-revs]
    #[arg(long, value_name = "FILE", help_heading = options::METHOD)]
    ignore_revs: Option<PathBuf>,
    #[command(flatten)]
    method: MethodFlags,
}

#[derive(Args)]
#[command(next_help_heading = WHOLE_HISTORY)]
struct LabelFlags {
    /// With --all, also write a CSV file that labels each commit as bug-inducing or not
    #[arg(long, value_name = "FILE", requires = "all")]
    labels: Option<PathBuf>,
    /// With --labels, write a row for each file of each commit
    #[arg(long, requires = "labels", hide_short_help = true)]
    by_file: bool,
    /// With --labels, do not label a commit as clean until it is this old [default: the median time
    /// from a bug to its fix]
    #[arg(long, value_name = "DAYS", requires = "labels", hide_short_help = true)]
    horizon: Option<u32>,
}

pub(crate) fn run(arguments: Arguments, context: &Context) -> Result<Status> {
    let format =
        context.format(&[Format::Text, Format::Json, Format::Jsonl, Format::Csv, Format::Sarif])?;
    let console = context.console;
    let Arguments { selection, sets, table, .. } = &arguments;
    if let Some(path) = &table.labels {
        files::check_writable(path)?;
    }
    let repository = Repository::discover(&context.dir)?;
    let method = arguments.method(&repository, context)?;
    let finder = arguments.finder.finder(context)?;
    let selected = selection.read(&repository, context)?;
    let names_refs = arguments.affected || (format == Format::Text && !selection.all);
    let names_sets = sets.names_causes() || selection.all || format == Format::Text;
    let needs_history = names_refs || names_sets || sets.widens_fixes() || selected.names_a_set();
    let mut history = needs_history.then(|| sets.history(&repository, context)).transpose()?;
    let mut fixes = selected.fixes(&repository, &finder, history.as_mut(), console)?;
    for fix in &mut fixes {
        fix.reported = selection.reported.or(fix.reported);
    }
    if let Some(history) = history.as_mut().filter(|_| sets.widens_fixes()) {
        selected.widen(&mut fixes, history, console)?;
    }
    if method.filters_by_date && fixes.iter().all(|fix| fix.reported.is_none()) {
        let warning = "no fix has a date to filter by; give --reported, --issues, or a column \
                       `reported` in --fixes";
        console.warn(&[warning.to_owned()]);
    }
    if let Some(part) = arguments.part {
        part.retain(&mut fixes);
    }
    let exports = (!arguments.finder.issues.is_empty()).then_some(&finder.issues);
    let reads_issues = method.algorithm == Algorithm::Default && !arguments.ignore_message;
    if reads_issues && (exports.is_some() || sets.asks_github()) {
        issues::add_texts(&mut fixes, exports, history.as_ref(), &repository, context)?;
    }

    // An uncommitted fix exists as a commit only in a scratch repository.
    let fix_repository = selected.uncommitted.as_ref().map_or(&repository, |it| it.repository());
    arguments.evidence.add_to(&mut fixes, method.algorithm, fix_repository, context)?;
    // In all other cases the result quotes only committed code, which needs no redaction.
    let may_leak = selected.uncommitted.is_some() || arguments.confirmation.confirm;
    let privacy = may_leak.then(|| Privacy::read(context));
    let confirmation = arguments.confirmation.run_tests(&fixes, context)?;

    let dates = BTreeSet::from_iter(fixes.iter().filter_map(|fix| fix.reported));
    let batch = Batch {
        command: "origin",
        resumes: arguments.resume,
        extra_inputs: json!([names_refs, names_sets, dates, method.ignored]),
        extra_files: Vec::new(),
    };
    let tracer = FixAnalyser::new(fix_repository.reopen()?);
    let labels = selected.range.as_ref().map(|log| Labels::new(log, &repository));
    let mut printer = Printer::new(format, console, labels);
    let journal = context.deliver(format, |out| {
        printer.begin(out)?;
        let mut journal = Journal::open(&batch, context, |index, origin: Origin| {
            // Uncommitted changes may differ from those of the interrupted run.
            let is_same_fix = fixes
                .get(index)
                .is_some_and(|fix| fix.name == origin.fix && fix.name != Fix::UNCOMMITTED);
            if is_same_fix {
                printer.take(origin, out)?;
            }
            Ok(is_same_fix)
        })?;
        console.stage(&format!("Tracing {}", counted(fixes.len(), "fix")));
        let pending = &fixes[journal.replayed..];
        tracer.for_each_in_order(
            pending,
            console,
            |tracer, fix| tracer.analyse(fix, &method),
            |mut origin| -> Result<()> {
                if let Some(outcome) = &confirmation {
                    confirm::apply(outcome, &mut origin, &repository)?;
                }
                if let Some(history) = &mut history {
                    origin.inducing_sets =
                        names_sets.then(|| history.inducing_sets(&origin, console)).transpose()?;
                    origin.affected = names_refs.then(|| history.affected(&origin)).transpose()?;
                    origin.warnings.extend(history.warnings_for(&origin));
                }
                if let Some(privacy) = &privacy {
                    origin = privacy.redactor().redact(origin)?;
                }
                journal.append(&origin)?;
                Ok(printer.take(origin, out)?)
            },
        )?;
        if let Some(labels) = &printer.labels {
            table.write(labels, context)?;
        }
        printer.finish(
            || crate::repository::describe(&repository, &context.dir, selection.range()),
            out,
        )?;
        Ok(journal)
    })?;
    journal.remove()?;
    Ok(Status::done_if(printer.is_complete))
}

impl Arguments {
    /// Checks that the models and issue exports can be read, so that `etio fleet` can fail early.
    pub(super) fn check(&self, context: &Context) -> Result<()> {
        self.method.method(context)?;
        self.finder.finder(context)?;
        Ok(())
    }

    fn method(&self, repository: &Repository, context: &Context) -> Result<Method> {
        let algorithm = self.algorithm.unwrap_or(context.settings.origin.algorithm);
        let ignored = match &self.ignore_revs {
            Some(path) => {
                let (ignored, unknown) =
                    etio_origin::ignored_revisions(&read_text(path)?, repository);
                let warning = |revision| {
                    format!("{}: `{revision}` names no commit in this repository", path.display())
                };
                context.console.warn(&Vec::from_iter(unknown.iter().map(warning)));
                ignored
            }
            None if algorithm.takes_listed_revisions() => {
                context.console.warn(etio_origin::revision_list_warning(repository).as_slice());
                etio_origin::listed_revisions(repository)
            }
            None => Vec::new(),
        };
        Ok(Method {
            algorithm,
            ignored,
            message: if self.ignore_message { MessageUse::Ignored } else { MessageUse::Whole },
            filters_by_date: self.method.date_filter || self.selection.reported.is_some(),
            filters_linkers: self.sets.good_linkers,
            ..self.method.method(context)?
        })
    }
}

impl LabelFlags {
    fn write(&self, labels: &Labels, context: &Context) -> Result<()> {
        let Some(path) = &self.labels else { return Ok(()) };
        context.console.stage("Labelling the commits");
        let rows = labels.rows(self.horizon).take_while(|_| context.console.check().is_ok());
        let rows = rows.flat_map(|row| if self.by_file { labels.by_file(row) } else { vec![row] });
        files::write_atomically(path, |out| {
            etio_report::origin::labels_csv(rows, self.by_file, out)?;
            Ok(context.console.check()?)
        })
    }
}
