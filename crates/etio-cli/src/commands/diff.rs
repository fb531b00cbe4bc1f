//! `etio diff`: compares two versions by their syntax trees.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};
use clap::Args;
use etio_changes::{Compare, Comparison, Dirs, History, Input, Miner, Outcome};
use etio_core::Watcher;
use etio_git::{GitError, Lineage, Repository};
use etio_report::diff;

use crate::context::Context;
use crate::format::Format;
use crate::options::PatternOptions;
use crate::patterns;
use crate::status::{Status, bail_usage};

const EXAMPLES: &str = "Examples:
  etio diff HEAD
  etio diff old.py new.py
  GIT_EXTERNAL_DIFF='etio diff --color always' git diff";

#[derive(Args)]
#[command(override_usage = "etio diff [OPTIONS] OLD NEW\n       etio diff [OPTIONS] REV")]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// Two files, directories or commits; or one commit, which is compared with its first parent
    #[arg(required = true, value_name = "OLD NEW | REV")]
    operands: Vec<OsString>,
    /// Show a unified line diff instead
    #[arg(long)]
    lines: bool,
    #[command(flatten)]
    options: PatternOptions,
}

pub(crate) fn run(arguments: Arguments, context: &Context) -> Result<Status> {
    let format = context.format(&[Format::Text, Format::Json, Format::Sarif])?;
    let options = arguments.options.or_settings(&context.settings.changes);
    let patterns = patterns::load(&options.patterns, context)?;
    let Some(input) = open_input(&arguments.operands, context)? else { return Ok(Status::Done) };

    context.console.stage("Comparing");
    let analyser = Compare { scanner: options.survey(&patterns), by_lines: arguments.lines };
    let mut outcomes = Vec::new();
    let mut keep = |outcome: Outcome<Comparison>| {
        outcomes.push(outcome);
        Ok(())
    };
    Miner { limits: options.limits(), ..Miner::new(&*input, &(), &analyser) }
        .run(&mut keep, context.console)?;
    let Outcome { finding, warnings, .. } = outcomes.swap_remove(0);
    let Some(mut comparison) = finding else {
        bail!("{}", warnings.join("; ").trim_start_matches("skipped: "))
    };
    comparison.warnings.splice(..0, warnings);

    context.console.warn(&comparison.warnings);
    context.deliver(format, |out| {
        Ok(match format {
            Format::Json => diff::document(&comparison, out),
            _ if arguments.lines => diff::unified(&comparison, out),
            _ => diff::text(&comparison, out),
        }?)
    })?;
    Ok(Status::Done)
}

/// Returns `None` if git runs etio as its external diff for an unmerged path, because git then
/// passes no versions to compare.
fn open_input(operands: &[OsString], context: &Context) -> Result<Option<Box<dyn Input>>> {
    let input: Box<dyn Input> = match operands {
        [path] if env::var_os("GIT_DIFF_PATH_TOTAL").is_some() => {
            context.console.warn(&[format!("{} is not merged", path.display())]);
            return Ok(None);
        }
        // Git passes an external diff the path, and then the file, hash and mode of each version.
        // For a renamed file, the new path and a description follow.
        [path, old, _, _, new, _, _, renamed @ ..] if matches!(renamed.len(), 0 | 2) => {
            let names = [path, renamed.first().unwrap_or(path)];
            let names = names.map(|name| name.to_string_lossy().into_owned());
            Box::new(Dirs::pair_named(old.as_ref(), new.as_ref(), names)?)
        }
        [old, new] => open_pair(old.as_ref(), new.as_ref(), context)?,
        [revision] => Box::new(open_revision(revision.as_ref(), context)?),
        _ => bail_usage!("give two files, directories or commits, or one commit"),
    };
    Ok(Some(input))
}

/// The operands are paths if both exist. Otherwise they are tried as revisions.
fn open_pair(old: &Path, new: &Path, context: &Context) -> Result<Box<dyn Input>> {
    if !old.exists() || !new.exists() {
        match between(&old.to_string_lossy(), &new.to_string_lossy(), context) {
            Ok(history) => return Ok(Box::new(history)),
            Err(error @ GitError::UnknownRevision(_)) if !old.exists() && !new.exists() => {
                bail!("{error}, and no file either")
            }
            // The error below names the missing path.
            Err(_) => {}
        }
    }
    Ok(Box::new(Dirs::pair(old, new)?))
}

/// The operand is a commit, or a range such as `v1..v2`. It may be a path given by mistake.
fn open_revision(operand: &Path, context: &Context) -> Result<History> {
    let name = operand.to_string_lossy();
    if let Some((old, new)) = name.split_once("..").filter(|_| !operand.exists()) {
        return Ok(between(old, new, context)?);
    }
    match Repository::discover(&context.dir).and_then(|it| Ok((it.resolve(&name)?, it))) {
        Ok((commit, repository)) => {
            Ok(History::new(repository, vec![commit], Lineage::FirstParents))
        }
        Err(_) if operand.exists() => bail_usage!("give a second path to compare {name} with"),
        Err(error) => Err(error.into()),
    }
}

fn between(old: &str, new: &str, context: &Context) -> Result<History, GitError> {
    let repository = Repository::discover(&context.dir)?;
    let resolve = |name: &str| repository.resolve(if name.is_empty() { "HEAD" } else { name });
    let old = resolve(old)?;
    let new = resolve(new)?;
    Ok(History::between(repository, old, new))
}
