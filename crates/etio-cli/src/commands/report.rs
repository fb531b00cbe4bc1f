//! `etio report`: converts a saved JSON result to another format.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context as _, Result};
use clap::Args;
use etio_report::Document;

use crate::context::Context;
use crate::format::Format;
use crate::privacy::Privacy;
use crate::status::Status;

const EXAMPLES: &str = "Example:
  etio why --format json -o result.json -- pytest
  etio report result.json --format html -o report.html

The formats are text, html, markdown, json, sarif, github, gitlab and compact.";

/// These kinds of result may quote the working tree or the output of tests.
const REDACTED_KINDS: [&str; 3] = ["why", "locate", "isolate"];

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// A result that any command wrote with --format json, or - for standard input
    #[arg(value_name = "RESULT.json")]
    file: PathBuf,
}

pub(crate) fn run(Arguments { file }: &Arguments, context: &Context) -> Result<Status> {
    let format = context.format(&[Format::Text, Format::Json, Format::Sarif, Format::Compact])?;
    let cannot_show = || format!("cannot show {}", file.display());
    let mut text = etio_text::read(file).with_context(cannot_show)?;
    if REDACTED_KINDS.contains(&Document::read(&text).with_context(cannot_show)?.kind()) {
        text = Privacy::read(context).redactor().redact_document(text).with_context(cannot_show)?;
    }
    let document = Document::read(&text).with_context(cannot_show)?;
    let shown = context.deliver(format, |out| match format {
        Format::Json => Ok(out.write_all(text.as_bytes())?),
        _ => Ok(out.write_all(&document.text(now())?)?),
    });
    shown.map_err(|error| {
        if error.is::<etio_report::DocumentError>() { error.context(cannot_show()) } else { error }
    })?;
    Ok(Status::Done)
}

/// The current time in seconds since 1970, from which the text shows the age of commits.
pub(super) fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64)
}
