//! `etio completions` and `etio manual`.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::{Args, CommandFactory};

use crate::arguments::{Arguments, Format};
use crate::context::Context;
use crate::status::Status;

#[derive(Args)]
pub(crate) struct Shell {
    shell: clap_complete::Shell,
}

#[derive(Args)]
pub(crate) struct Dir {
    /// Such as ~/.local/share/man/man1
    dir: PathBuf,
}

pub(crate) fn completions(Shell { shell }: &Shell, context: &Context) -> Result<Status> {
    // The generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(*shell, &mut Arguments::command(), "etio", &mut script);
    context.deliver(context.format(&[Format::Text])?, |out| Ok(out.write_all(&script)?))?;
    Ok(Status::Done)
}

pub(crate) fn manual(Dir { dir }: &Dir) -> Result<Status> {
    std::fs::create_dir_all(dir)
        .and_then(|()| clap_mangen::generate_to(Arguments::command(), dir))
        .with_context(|| format!("cannot write to {}", dir.display()))?;
    Ok(Status::Done)
}
