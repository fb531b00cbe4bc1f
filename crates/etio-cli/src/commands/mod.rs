//! The verbs.

pub(crate) mod locate;
pub(crate) mod record;
pub(crate) mod why;

use anyhow::Result;
use clap::Subcommand;

use crate::context::Context;
use crate::status::Status;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// My tests fail. Where, since which change, and what in that change?
    Why(why::Arguments),
    /// Keep what each test executed, in the file that -o names
    Record(record::Arguments),
    /// Which functions are suspect?
    Locate(locate::Arguments),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<Status> {
        match self {
            Self::Why(arguments) => why::run(arguments, context),
            Self::Record(arguments) => record::run(arguments, context),
            Self::Locate(arguments) => locate::run(arguments, context),
        }
    }
}
