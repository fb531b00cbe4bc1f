//! `etio origin --confirm`: bisects with the tests of the fix, to prove which commit caused the
//! bug.

use std::ffi::OsString;

use anyhow::Result;
use clap::Args;
use etio_git::Repository;
use etio_origin::{Fix, Origin};
use etio_report::why::{Progress, put_notes_into_words};
use etio_why::{Answer, Options, WhyError};

use crate::context::Context;
use crate::options::{RecordingOptions, TestSourceFlags, WhyOptions};
use crate::sandbox;
use crate::status::bail_usage;

#[derive(Args)]
pub(super) struct ConfirmFlags {
    /// Prove the answer by bisecting with the tests that fail before the fix and pass with it
    #[arg(long, requires_all = ["command", "names"])]
    #[arg(conflicts_with_all = ["all", "fixes", "resume"])]
    pub(super) confirm: bool,
    /// With --confirm, a shell command to run at each commit before the tests, such as a build
    #[arg(long, value_name = "CMD", requires = "confirm")]
    setup: Option<String>,
    /// With --confirm, your usual test command, after `--`
    #[arg(last = true, value_name = "TEST COMMAND", requires = "confirm")]
    command: Vec<OsString>,
    #[command(flatten)]
    sandbox: sandbox::Options,
}

/// The error says why the tests could not be used for a bisection.
pub(super) type Outcome = Result<Answer, String>;

impl ConfirmFlags {
    /// Returns `None` without `--confirm`.
    pub(super) fn run_tests(&self, fixes: &[Fix], context: &Context) -> Result<Option<Outcome>> {
        if !self.confirm {
            return Ok(None);
        }
        let [fix] = fixes else { bail_usage!("--confirm takes one fix") };
        let flags = WhyOptions { setup: self.setup.clone(), ..WhyOptions::default() };
        let options = Options {
            setup: flags.or_settings(&context.settings.why).setup,
            sandbox: context.sandbox_policy(&self.sandbox, &["origin", "why", "record"])?,
            ..Options::default()
        };
        let recording = RecordingOptions::default().or_settings(&context.settings.record);
        let source = TestSourceFlags::default();
        let (command, tree) =
            recording.test_command(self.command.clone(), &source, &options.focus, &context.dir)?;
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

/// Marks the commits that the bisection confirmed. Where it confirmed none, this adds a warning and
/// leaves the ranking as it is.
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
            None => {
                let notes = cause.notes.join(" ");
                origin.warnings.push(format!("{test} confirms no commit. {notes}"));
            }
        }
    }
    Ok(())
}
