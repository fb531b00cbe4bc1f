//! `etio schema`.

use anyhow::Result;
use clap::{Args, ValueEnum};
use etio_report::schema::{self, of};
use schemars::JsonSchema;

use super::{doctor, flags, record};
use crate::arguments::Format;
use crate::context::Context;
use crate::status::Status;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The `kind` of the document
    kind: Kind,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Why,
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
#[expect(dead_code, reason = "it only describes")]
enum Scores {
    OfChanges(etio_eval::Evaluation),
    OfRankings(etio_eval::Study),
}

pub(crate) fn run(Arguments { kind }: &Arguments, context: &Context) -> Result<Status> {
    let schema = match kind {
        Kind::Why => of::<etio_why::Answer>("why"),
        Kind::Record => of::<record::Summary>("record"),
        Kind::Flags => of::<flags::Flags>("flags"),
        Kind::Locate => of::<etio_why::Located>("locate"),
        Kind::Isolate => of::<etio_isolate::Isolation>("isolate"),
        Kind::Origin => schema::origin(),
        Kind::Diff => schema::diff(),
        Kind::Changes => schema::changes(),
        Kind::Callgraph => of::<etio_callgraph::CallGraph>("callgraph"),
        Kind::Subgraphs => of::<etio_subgraphs::Survey>("subgraphs"),
        Kind::Eval => of::<Scores>("eval"),
        Kind::Doctor => of::<doctor::Findings>("doctor"),
    };
    let text = serde_json::to_string_pretty(&schema)?;
    context.deliver(context.format(&[Format::Text])?, |out| Ok(writeln!(out, "{text}")?))?;
    Ok(Status::Done)
}
