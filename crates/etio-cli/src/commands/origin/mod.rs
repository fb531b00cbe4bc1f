//! `etio origin`.

mod clues;
mod github;
mod issues;
pub(crate) mod options;
mod printer;
mod proof;
mod question;
mod sets;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use etio_core::{Watcher, counted};
use etio_git::Repository;
use etio_origin::{Algorithm, Fix, FixAnalyser, Labels, MessageUse, Method, Origin};
use serde_json::json;

use self::clues::Clues;
use self::options::{FinderFlags, MethodFlags};
use self::printer::Printer;
use self::proof::Proof;
use self::question::Question;
use self::sets::SetFlags;
use crate::arguments::Format;
use crate::context::Context;
use crate::files::{self, read_text};
use crate::journal::{Journal, Run};
use crate::part::Part;
use crate::privacy::Privacy;
use crate::status::Status;
use crate::values::named;

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    question: Question,
    /// A classic variant of SZZ in place of the trained ranker
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = named(Algorithm::ALL, Algorithm::name))]
    algorithm: Option<Algorithm>,
    /// Read neither the fix's own message nor the issues that it names
    #[arg(long)]
    ignore_message: bool,
    /// Commits to see through, in place of the project's .git-blame-ignore-revs
    #[arg(long, value_name = "FILE")]
    ignore_revs: Option<PathBuf>,
    /// Name the tags and branches that have the bug but not the fix, as text always does
    #[arg(long)]
    affected: bool,
    /// Do only this one of so many equal stretches of the fixes, as in 3/8
    #[arg(long, value_name = "K/N", conflicts_with_all = ["labels"])]
    part: Option<Part>,
    /// Go on with an interrupted run that had the same options and -o
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    clues: Clues,
    #[command(flatten)]
    proof: Proof,
    #[command(flatten)]
    table: Table,
    #[command(flatten)]
    finding: FinderFlags,
    #[command(flatten)]
    sets: SetFlags,
    #[command(flatten)]
    method: MethodFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Labelling a history")]
struct Table {
    /// With --all, also write a CSV file that labels each commit
    #[arg(long, value_name = "FILE", requires = "all")]
    labels: Option<PathBuf>,
    /// A row for each commit and file
    #[arg(long, requires = "labels")]
    by_file: bool,
    /// A younger commit is too recent to be called clean [default: the median time to a fix]
    #[arg(long, value_name = "DAYS", requires = "labels")]
    horizon: Option<u32>,
}

pub(crate) fn run(arguments: Arguments, context: &Context) -> Result<Status> {
    let format =
        context.format(&[Format::Text, Format::Json, Format::Jsonl, Format::Csv, Format::Sarif])?;
    let (console, Arguments { question, sets, table, .. }) = (context.console, &arguments);
    if let Some(path) = &table.labels {
        files::check_writable(path)?;
    }
    let repository = Repository::discover(&context.dir)?;
    let (method, finder) =
        (arguments.method(&repository, context)?, arguments.finding.finder(context)?);
    let asked = question.read(&repository, context)?;
    let names_refs = arguments.affected || (format == Format::Text && !question.all);
    let names_sets = sets.names_causes() || question.all || format == Format::Text;
    let needs_history = names_refs || names_sets || sets.widens_fixes() || asked.names_a_set();
    let mut history = needs_history.then(|| sets.history(&repository, context)).transpose()?;
    let mut fixes = asked.fixes(&repository, &finder, history.as_mut(), console)?;
    fixes.iter_mut().for_each(|fix| fix.reported = question.reported.or(fix.reported));
    if let Some(history) = history.as_mut().filter(|_| sets.widens_fixes()) {
        asked.widen(&mut fixes, history, console)?;
    }
    if method.filters_by_date && fixes.iter().all(|fix| fix.reported.is_none()) {
        console.warn(&[
            "no fix has a date to filter by; give --reported, --issues, or a column `reported`"
                .to_owned(),
        ]);
    }
    arguments.part.iter().for_each(|part| part.cut(&mut fixes));
    let exports = (!arguments.finding.issues.is_empty()).then_some(&finder.issues);
    let reads_issues = method.algorithm == Algorithm::Default && !arguments.ignore_message;
    if reads_issues && (exports.is_some() || sets.asks_github()) {
        issues::add_texts(&mut fixes, exports, history.as_ref(), &repository, context)?;
    }

    let holder = asked.uncommitted.as_ref().map_or(&repository, |it| it.repository());
    arguments.clues.add_to(&mut fixes, method.algorithm, holder, context)?;
    // Otherwise the answer has only what is committed.
    let may_leak = asked.uncommitted.is_some() || arguments.proof.confirm;
    let privacy = may_leak.then(|| Privacy::read(context));
    let proof = arguments.proof.seek(&fixes, context)?;

    let dates = BTreeSet::from_iter(fixes.iter().filter_map(|fix| fix.reported));
    let more = json!([names_refs, names_sets, dates, method.ignored]);
    let run = Run { verb: "origin", resumes: arguments.resume, more, more_files: Vec::new() };
    let tracer = FixAnalyser::new(holder.reopen()?);
    let mut printer = Printer::new(
        format,
        console,
        asked.range.as_ref().map(|log| Labels::new(log, &repository)),
    );
    let journal = context.deliver(format, |out| {
        printer.begin(out)?;
        let mut journal = Journal::open(&run, context, |number, origin: Origin| {
            let is_next = fixes
                .get(number)
                .is_some_and(|fix| fix.name == origin.fix && fix.name != Fix::UNCOMMITTED);
            Ok(is_next && printer.take(origin, out).map(|()| true)?)
        })?;
        console.stage(&format!("Following {} back", counted(fixes.len(), "fix")));
        let pending = &fixes[journal.done..];
        tracer.for_each_in_order(
            pending,
            console,
            |tracer, fix| tracer.analyse(fix, &method),
            |mut origin| -> Result<()> {
                proof.iter().try_for_each(|it| proof::apply(it, &mut origin, &repository))?;
                if let Some(history) = &mut history {
                    origin.inducing_sets =
                        names_sets.then(|| history.inducing_sets(&origin, console)).transpose()?;
                    origin.affected = names_refs.then(|| history.affected(&origin)).transpose()?;
                    origin.warnings.extend(history.warnings_for(&origin));
                }
                if let Some(privacy) = &privacy {
                    origin = privacy.redact(origin)?;
                }
                journal.note(&origin)?;
                Ok(printer.take(origin, out)?)
            },
        )?;
        printer.labels.iter().try_for_each(|labels| table.write(labels, context))?;
        printer.finish(
            || crate::repository::describe(&repository, &context.dir, question.range()),
            out,
        )?;
        Ok(journal)
    })?;
    journal.discard()?;
    Ok(Status::done_if(printer.is_complete))
}

impl Arguments {
    /// Reads the files that need no repository.
    pub(super) fn check(&self, context: &Context) -> Result<()> {
        self.method.method(context).and_then(|_| self.finding.finder(context)).map(drop)
    }

    fn method(&self, repository: &Repository, context: &Context) -> Result<Method> {
        let algorithm = self.algorithm.unwrap_or(context.settings.origin.algorithm);
        let ignored = match &self.ignore_revs {
            Some(path) => {
                let (ignored, unknown) =
                    etio_origin::ignored_revisions(&read_text(path)?, repository);
                let warning = |word| {
                    format!("{}: `{word}` names no commit in this repository", path.display())
                };
                context.console.warn(&Vec::from_iter(unknown.iter().map(warning)));
                ignored
            }
            None if algorithm.takes_listed_revisions() => etio_origin::listed_revisions(repository),
            None => Vec::new(),
        };
        Ok(Method {
            algorithm,
            ignored,
            message: if self.ignore_message { MessageUse::Ignored } else { MessageUse::Whole },
            filters_by_date: self.method.date_filter || self.question.reported.is_some(),
            filters_linkers: self.sets.good_linkers,
            ..self.method.method(context)?
        })
    }
}

impl Table {
    fn write(&self, labels: &Labels, context: &Context) -> Result<()> {
        let Some(path) = &self.labels else { return Ok(()) };
        context.console.stage("Labelling the commits");
        let rows = labels.rows(self.horizon).take_while(|_| context.console.check().is_ok());
        let rows = rows.flat_map(|row| if self.by_file { labels.by_file(row) } else { vec![row] });
        files::write_whole(path, |out| {
            etio_report::origin::labels_csv(rows, self.by_file, out)?;
            Ok(context.console.check()?)
        })
    }
}
