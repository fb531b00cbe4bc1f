//! `etio diff`.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};
use clap::Args;
use etio_changes::{Compare, Comparison, Dirs, History, Input, Miner, Outcome};
use etio_core::Watcher;
use etio_git::{GitError, Lineage, Repository};
use etio_report::diff;

use super::patterns;
use crate::arguments::Format;
use crate::context::Context;
use crate::status::{Status, Usage};

#[derive(Args)]
#[command(override_usage = "etio diff [OPTIONS] OLD NEW\n       etio diff [OPTIONS] REV")]
#[command(after_help = "As git's own diff: GIT_EXTERNAL_DIFF='etio diff --color always' git diff")]
pub(crate) struct Arguments {
    /// Two files, directories or commits; or one commit, which is compared with its first parent
    #[arg(required = true, value_name = "OLD NEW | REV")]
    words: Vec<OsString>,
    /// Show a unified diff of lines
    #[arg(long)]
    lines: bool,
    #[command(flatten)]
    options: patterns::Options,
}

pub(crate) fn run(arguments: Arguments, context: &Context) -> Result<Status> {
    let format = context.format(&[Format::Text, Format::Json, Format::Sarif])?;
    let options = arguments.options.or_settings(context);
    let patterns = patterns::load(&options.patterns, context)?;
    let Some(input) = input(&arguments.words, context)? else { return Ok(Status::Done) };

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

/// `None` if git asks about a path that is not merged yet, of which it gives no versions.
fn input(words: &[OsString], context: &Context) -> Result<Option<Box<dyn Input>>> {
    let text = |word: &OsString| word.to_string_lossy().into_owned();
    let exists = |word: &OsString| Path::new(word).exists();
    Ok(Some(match words {
        [path] if std::env::var_os("GIT_DIFF_PATH_TOTAL").is_some() => {
            context.console.warn(&[format!("{} is not merged", text(path))]);
            return Ok(None);
        }
        [path, old, _, _, new, _, _, renamed @ ..] if matches!(renamed.len(), 0 | 2) => {
            let names = [path, renamed.first().unwrap_or(path)].map(text);
            Box::new(Dirs::pair_named(old.as_ref(), new.as_ref(), names)?)
        }
        [old, new] if exists(old) && exists(new) => {
            Box::new(Dirs::pair(old.as_ref(), new.as_ref())?)
        }
        [old, new] => match between(&text(old), &text(new), context) {
            Ok(history) => Box::new(history),
            Err(error @ GitError::UnknownRevision(_)) if !exists(old) && !exists(new) => {
                bail!("{error}, and no file either")
            }
            Err(_) => Box::new(Dirs::pair(old.as_ref(), new.as_ref())?),
        },
        [revision] => match text(revision).split_once("..").filter(|_| !exists(revision)) {
            Some((old, new)) => Box::new(between(old, new, context)?),
            None => {
                let repository = Repository::discover(&context.dir);
                match repository.and_then(|it| Ok((it.resolve(&text(revision))?, it))) {
                    Ok((commit, repository)) => {
                        Box::new(History::new(repository, vec![commit], Lineage::FirstParents))
                    }
                    Err(_) if exists(revision) => {
                        return Err(
                            Usage(format!("give what to compare {} with", text(revision))).into()
                        );
                    }
                    Err(error) => return Err(error.into()),
                }
            }
        },
        _ => {
            return Err(
                Usage("give two files, directories or commits, or one commit".to_owned()).into()
            );
        }
    }))
}

fn between(old: &str, new: &str, context: &Context) -> Result<History, GitError> {
    let repository = Repository::discover(&context.dir)?;
    let resolve = |name: &str| repository.resolve(if name.is_empty() { "HEAD" } else { name });
    let (old, new) = (resolve(old)?, resolve(new)?);
    Ok(History::between(repository, old, new))
}
