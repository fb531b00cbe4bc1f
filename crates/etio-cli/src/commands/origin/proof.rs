//! `etio origin --confirm`.

use std::ffi::OsString;

use anyhow::Result;
use clap::Args;
use etio_git::Repository;
use etio_origin::{Fix, Origin};
use etio_report::why::{Progress, put_notes_into_words};
use etio_why::{Answer, Options, WhyError};

use crate::commands::record;
use crate::context::Context;
use crate::sandbox;
use crate::status::Usage;

#[derive(Args)]
#[command(next_help_heading = "Confirming")]
pub(super) struct Proof {
    /// Prove the answer with the tests that pass at the fix and fail before it
    #[arg(long, requires_all = ["command", "names"], conflicts_with_all = ["all", "fixes", "resume"])]
    pub(super) confirm: bool,
    /// A shell command to run on each revision before its tests, such as a build
    #[arg(long, value_name = "CMD", requires = "confirm")]
    setup: Option<String>,
    /// Your usual test command, after `--`
    #[arg(last = true, value_name = "TEST COMMAND", requires = "confirm")]
    command: Vec<OsString>,
    #[command(flatten)]
    sandbox: sandbox::Options,
}

/// The error says why no experiment could be made.
pub(super) type Outcome = Result<Answer, String>;

impl Proof {
    pub(super) fn seek(&self, fixes: &[Fix], context: &Context) -> Result<Option<Outcome>> {
        if !self.confirm {
            return Ok(None);
        }
        let [fix] = fixes else { return Err(Usage("--confirm takes one fix".to_owned()).into()) };
        let setup = context.settings.why.setup_or(self.setup.clone());
        let options = Options {
            setup,
            sandbox: self.sandbox.policy(&["origin", "why", "record"], context)?,
            ..Options::default()
        };
        let recording = record::Options::default().or_settings(context);
        let (command, tree) =
            recording.command(self.command.clone(), Default::default(), &options.focus, context)?;
        let progress = Progress(context.console);
        match etio_why::why_before(fix, &command, &tree?, &options, context.console, &progress) {
            Err(error @ WhyError::NoProof(_)) => Ok(Some(Err(error.to_string()))),
            answer => {
                let mut answer = answer?;
                put_notes_into_words(&mut answer);
                Ok(Some(Ok(answer)))
            }
        }
    }
}

/// What the experiments could not settle becomes a warning, and the ranking stands.
pub(super) fn apply(outcome: &Outcome, origin: &mut Origin, repository: &Repository) -> Result<()> {
    let answer = match outcome {
        Ok(answer) => answer,
        Err(reason) => {
            origin.warnings.push(reason.clone());
            return Ok(());
        }
    };
    origin.warnings.extend(answer.warnings.iter().cloned());
    for cause in &answer.failures {
        let test = &cause.tests[0];
        match cause.culprit.as_ref().and_then(|it| it.summary.commit.as_ref()) {
            Some(culprit) => {
                let proof =
                    format!("confirmed: {test} passes before this commit and fails with it");
                let mut hunks = cause.culprit.iter().flat_map(|it| &it.hunks);
                let place = hunks
                    .find_map(|it| it.working_tree.clone())
                    .map(|it| (it.file, it.line as usize));
                origin.confirm(&repository.commit(repository.resolve(culprit)?)?, proof, place);
            }
            None => origin
                .warnings
                .push(format!("{test} confirms no commit. {}", cause.notes.join(" "))),
        }
    }
    Ok(())
}
