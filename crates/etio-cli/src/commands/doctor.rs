//! `etio doctor`.

use anyhow::Result;
use etio_core::Check;
use etio_record::version_of;
use schemars::JsonSchema;
use serde::Serialize;

use crate::context::Context;
use crate::format::Format;
use crate::status::Status;

#[derive(Serialize, JsonSchema)]
pub(super) struct Findings {
    checks: Vec<Check>,
    warnings: [String; 0],
}

pub(crate) fn run(context: &Context) -> Result<Status> {
    let format = context.format(&[Format::Text, Format::Json])?;
    let mut checks =
        vec![Check::new("Commits and history", version_of(&["git", "--version"]), "install git")];
    checks.push(crate::sandbox::check()?);
    checks.extend(etio_record::check_runtimes(context.console)?);
    checks.push(etio_isolate::check_valgrind());
    context.deliver(format, |out| {
        Ok(match format {
            Format::Json => {
                etio_report::json::document("doctor", &Findings { checks, warnings: [] }, out)
            }
            _ => etio_report::doctor::text(&checks, out),
        }?)
    })?;
    Ok(Status::Done)
}
