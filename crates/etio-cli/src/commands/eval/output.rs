//! Writes the score tables that the evaluations of `locate` and `origin` produce.

use anyhow::Result;
use etio_eval::Study;
use etio_report::{json, study};

use crate::context::Context;
use crate::format::Format;
use crate::status::Status;

pub(super) const FORMATS: [Format; 3] = [Format::Text, Format::Json, Format::Csv];

pub(super) fn write_study(study: &Study, format: Format, context: &Context) -> Result<Status> {
    context.console.warn(&study.warnings);
    context.deliver(format, |out| {
        Ok(match format {
            Format::Json => json::document("eval", study, out),
            Format::Csv => study::csv(&study.tables[0], out),
            _ => study::text(study, out),
        }?)
    })?;
    Ok(Status::done_if(study.failed == 0))
}
