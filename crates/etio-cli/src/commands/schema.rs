//! `etio schema`: prints the JSON Schema of a kind of result.

use anyhow::Result;
use clap::{Args, ValueEnum};
use etio_report::schema::{self, of};
use schemars::{JsonSchema, Schema};

use super::{doctor, flags, record};
use crate::context::Context;
use crate::format::Format;
use crate::status::Status;

#[derive(Args)]
#[command(after_help = "Example:\n  etio schema why")]
pub(crate) struct Arguments {
    /// The kind of result, as in the `kind` key of its JSON
    kind: Kind,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Kind {
    Why,
    WhyCompact,
    Record,
    Flags,
    Locate,
    Isolate,
    Origin,
    Diff,
    Changes,
    Callgraph,
    Subgraphs,
    Eval,
    Doctor,
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "this type exists only for its schema")]
enum Scores {
    OfChanges(etio_eval::Evaluation),
    OfRankings(etio_eval::Study),
}

pub(crate) fn run(Arguments { kind }: &Arguments, context: &Context) -> Result<Status> {
    let format = context.format(&[Format::Text])?;
    let text = serde_json::to_string_pretty(&kind.schema())?;
    context.deliver(format, |out| Ok(writeln!(out, "{text}")?))?;
    Ok(Status::Done)
}

impl Kind {
    pub(crate) fn schema(self) -> Schema {
        match self {
            Self::Why => of::<etio_why::Answer>("why"),
            Self::WhyCompact => schema::why_compact(),
            Self::Record => of::<record::Summary>("record"),
            Self::Flags => of::<flags::Flags>("flags"),
            Self::Locate => of::<etio_why::Located>("locate"),
            Self::Isolate => of::<etio_isolate::Isolation>("isolate"),
            Self::Origin => schema::origin(),
            Self::Diff => schema::diff(),
            Self::Changes => schema::changes(),
            Self::Callgraph => of::<etio_callgraph::CallGraph>("callgraph"),
            Self::Subgraphs => of::<etio_subgraphs::MiningReport>("subgraphs"),
            Self::Eval => of::<Scores>("eval"),
            Self::Doctor => of::<doctor::Findings>("doctor"),
        }
    }
}
