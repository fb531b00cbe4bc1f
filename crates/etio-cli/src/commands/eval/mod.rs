//! `etio eval`: measures the accuracy of etio's methods against ground truth.

mod changes;
mod locate;
mod origin;
mod output;

use anyhow::Result;
use clap::Subcommand;

use crate::context::Context;
use crate::status::Status;

pub(super) const EXAMPLES: &str = "Example:
  etio eval truth -o links.jsonl
  etio eval origin --truth links.jsonl";

#[derive(Subcommand)]
pub(crate) enum Kind {
    /// Score the rankers of `etio locate` on bugs whose location is known
    Locate(locate::Arguments),
    /// Score the algorithms of `etio origin` on fixes whose bug-inducing commits are known
    #[command(alias = "szz")]
    Origin(Box<origin::OriginArguments>),
    /// Score the models that predict which commits of a fix's pull request lead to the cause
    Linkers(Box<origin::LinkerArguments>),
    /// Score the rules that recognise bug fixes, on labelled commits
    Fixes(origin::FixArguments),
    /// Extract links from fixes to their causes, using `Fixes:` lines or Bugzilla's `regressed_by`
    Truth(origin::TruthArguments),
    /// Score change patterns on labelled revisions
    Patterns(changes::PatternArguments),
    /// Score the syntax diff against reference mappings between old and new statements
    Mappings(changes::MappingArguments),
}

pub(crate) fn run(kind: Kind, context: &Context) -> Result<Status> {
    match kind {
        Kind::Locate(arguments) => locate::run(&arguments, context),
        Kind::Origin(arguments) => origin::origin(&arguments, context),
        Kind::Linkers(arguments) => origin::linkers(&arguments, context),
        Kind::Fixes(arguments) => origin::fixes(&arguments, context),
        Kind::Truth(arguments) => origin::truth(&arguments, context),
        Kind::Patterns(arguments) => changes::patterns(arguments, context),
        Kind::Mappings(arguments) => changes::mappings(arguments, context),
    }
}
