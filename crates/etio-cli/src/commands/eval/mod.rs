//! `etio eval`.

mod changes;
mod locate;
mod origin;

use anyhow::Result;
use clap::Subcommand;

use crate::context::Context;
use crate::status::Status;

#[derive(Subcommand)]
pub(crate) enum Kind {
    /// Rankers of functions, against bugs whose place is known
    Locate(locate::Arguments),
    /// Variants of SZZ, against links from fixes to their causes
    #[command(alias = "szz")]
    Origin(Box<origin::OriginArguments>),
    /// Models that tell which commits of a fixing pull request lead to the cause
    Linkers(Box<origin::LinkerArguments>),
    /// The rules that find fixes, against labels on commits
    Fixes(origin::FixArguments),
    /// Write such links, from `Fixes:` lines or from Bugzilla's `regressed_by`
    Truth(origin::TruthArguments),
    /// Change patterns, against labels on whole revisions
    Patterns(changes::PatternArguments),
    /// The tree diff, against an oracle of which statement became which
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
