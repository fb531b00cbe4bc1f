//! Keeps private files and secrets out of everything that etio prints or stores.
//!
//! The analyses work on the real text, so masking never changes a verdict. A result or a recording
//! passes through [`Privacy`] before it is written, and the console masks its own messages.

mod files;
mod home;
mod mutations;
mod results;
mod runs;

use etio_runs::Runs;
use etio_secrets::Secrets;

use self::files::PrivateFiles;
use self::results::Redactor;
use crate::context::Context;

/// The private files of a project, and the secrets that were found in and around it.
pub(crate) struct Privacy {
    files: PrivateFiles,
    secrets: Secrets,
}

impl Privacy {
    /// Collects secrets from the command line, from the project's files as they are now, and from
    /// the user's credential files. From then on, the console masks these secrets too.
    pub(crate) fn read(context: &Context) -> Self {
        let (files, warning) = PrivateFiles::discover(&context.dir);
        context.console.warn(warning.as_slice());
        let mut secrets = context.console.secrets();
        let args = Vec::from_iter(context.global.given.iter().filter_map(|it| it.value.as_deref()));
        // The joined line reveals a secret that spans two arguments, as in `--password VALUE`. A
        // single argument such as `TOKEN=a b` is read again, so that its value keeps its spaces.
        secrets.add_command_line(&args.join(" "));
        for (name, value) in args.iter().filter_map(|arg| arg.split_once('=')) {
            if !name.contains(' ') {
                secrets.add_variable(name, value);
            }
        }
        for (path, text) in files.texts() {
            secrets.add_file(&path, &text);
        }
        for (path, text) in home::credential_files() {
            secrets.add_credentials(&path, &text);
        }
        Self { files, secrets: secrets.clone() }
    }

    pub(crate) fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    pub(crate) fn redactor(&self) -> Redactor<'_> {
        Redactor { files: &self.files, secrets: &self.secrets }
    }

    pub(crate) fn redact_runs(&self, runs: &mut Runs) {
        runs::redact(runs, &self.files, &self.secrets);
    }
}
