//! `etio completions` and `etio manual`, which generate files from the definition of the commands.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::{Args, Command};

use crate::context::Context;
use crate::format::Format;
use crate::status::Status;

#[derive(Args)]
#[command(after_help = "Example:
  etio completions bash > ~/.local/share/bash-completion/completions/etio")]
pub(crate) struct CompletionArguments {
    /// The shell that will load the script
    shell: clap_complete::Shell,
}

#[derive(Args)]
#[command(after_help = "Example:\n  etio manual ~/.local/share/man/man1")]
pub(crate) struct ManualArguments {
    /// Where to write the pages; it is created if necessary
    #[arg(value_name = "DIRECTORY")]
    dir: PathBuf,
}

pub(crate) fn completions(
    arguments: &CompletionArguments,
    mut definition: Command,
    context: &Context,
) -> Result<Status> {
    let format = context.format(&[Format::Text])?;
    // The script is buffered because the generator panics if it writes to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut definition, "etio", &mut script);
    context.deliver(format, |out| Ok(out.write_all(&script)?))?;
    Ok(Status::Done)
}

pub(crate) fn manual(
    ManualArguments { dir }: &ManualArguments,
    definition: Command,
) -> Result<Status> {
    fs::create_dir_all(dir)
        .and_then(|()| clap_mangen::generate_to(definition, dir))
        .with_context(|| format!("cannot write to {}", dir.display()))?;
    Ok(Status::Done)
}
