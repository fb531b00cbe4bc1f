//! `etio report`.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context as _, Result};
use clap::Args;
use etio_report::Document;

use crate::arguments::Format;
use crate::context::Context;
use crate::privacy::Privacy;
use crate::status::Status;

/// These may quote the work tree or the output of tests.
const REDACTED_KINDS: [&str; 3] = ["why", "locate", "isolate"];

#[derive(Args)]
pub(crate) struct Arguments {
    /// What any command wrote with --format json; - is standard input
    #[arg(value_name = "RESULT.json")]
    file: PathBuf,
}

pub(crate) fn run(Arguments { file }: &Arguments, context: &Context) -> Result<Status> {
    let format = context.format(&[Format::Text, Format::Json, Format::Sarif, Format::Compact])?;
    let cannot = || format!("cannot show {}", file.display());
    let mut text = etio_text::read(file).with_context(cannot)?;
    if REDACTED_KINDS.contains(&Document::read(&text).with_context(cannot)?.kind()) {
        text = Privacy::read(context).redact_document(text).with_context(cannot)?;
    }
    let document = Document::read(&text).with_context(cannot)?;
    let shown = context.deliver(format, |out| match format {
        Format::Json => Ok(out.write_all(text.as_bytes())?),
        _ => Ok(out.write_all(&document.text(now())?)?),
    });
    shown.map_err(|error| {
        if error.is::<etio_report::DocumentError>() { error.context(cannot()) } else { error }
    })?;
    Ok(Status::Done)
}

/// In seconds since 1970.
pub(super) fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64)
}
