//! `etio origin --confirm`.

use std::ffi::OsString;

use anyhow::Result;
use clap::Args;
use etio_git::Repository;
use etio_origin::{Fix, Origin};
use etio_why::{Answer, Options};

use crate::commands::record;
use crate::context::Context;
use crate::status::Usage;

#[derive(Args)]
#[command(next_help_heading = "Confirming")]
pub(super) struct Proof {
    /// Prove the answer with the tests that pass at the fix and fail before it
    #[arg(long, requires_all = ["command", "names"], conflicts_with_all = ["all", "fixes", "resume"])]
    confirm: bool,
    /// A shell command to run in each scratch checkout, such as a build
    #[arg(long, value_name = "CMD", requires = "confirm")]
    setup: Option<String>,
    /// Your usual test command, after `--`
    #[arg(last = true, value_name = "TEST COMMAND", requires = "confirm")]
    command: Vec<OsString>,
}

impl Proof {
    pub(super) fn seek(
        &self,
        fixes: &[Fix],
        repository: &Repository,
        context: &Context,
    ) -> Result<Option<Answer>> {
        if !self.confirm {
            return Ok(None);
        }
        let [fix] = fixes else { return Err(Usage("--confirm takes one fix".to_owned()).into()) };
        let setup = self.setup.clone().or_else(|| context.settings.why.setup.clone());
        let options = Options { setup, ..Options::default() };
        let recording = record::Options::default().or_settings(context);
        let (command, tree) =
            recording.command(self.command.clone(), Default::default(), &options.focus, context)?;
        let fix = repository.resolve(&fix.name)?;
        Ok(Some(etio_why::why_before(fix, &command, &tree?, &options, context.console)?))
    }
}

/// What the experiments could not settle becomes a warning, and the ranking stands.
pub(super) fn apply(answer: &Answer, origin: &mut Origin, repository: &Repository) -> Result<()> {
    origin.warnings.extend(answer.warnings.iter().cloned());
    for cause in &answer.failures {
        let test = &cause.tests[0];
        match cause.culprit.as_ref().and_then(|it| it.summary.commit.as_ref()) {
            Some(culprit) => {
                let proof =
                    format!("confirmed: {test} passes before this commit and fails with it");
                origin.confirm(&repository.commit(repository.resolve(culprit)?)?, proof);
            }
            None => origin
                .warnings
                .push(format!("{test} confirms no commit. {}", cause.notes.join(" "))),
        }
    }
    Ok(())
}
