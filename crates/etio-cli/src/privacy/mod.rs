//! Keeps private files and secrets out of all that leaves the process.
//!
//! Engines work on the real text, so masking changes no verdict. A result or a recording passes
//! through [`Privacy`] before it is written, and the console masks all that it says.

mod files;
mod home;
mod results;
mod runs;

use std::env;

use etio_secrets::{MASK, Secrets};

use self::files::PrivateFiles;
use crate::context::Context;

pub(crate) struct Privacy {
    files: PrivateFiles,
    secrets: Secrets,
}

impl Privacy {
    /// As the project's files are now. From here on the console masks their secrets too.
    pub(crate) fn read(context: &Context) -> Self {
        let (files, warning) = PrivateFiles::around(&context.dir);
        context.console.warn(warning.as_slice());
        let mut secrets = context.console.secrets();
        let given =
            Vec::from_iter(context.common.given.iter().filter_map(|it| it.value.as_deref()));
        // Joined, `--password` meets its value. Alone, a word keeps the spaces in its value.
        secrets.add_command_line(&given.join(" "));
        for (name, value) in given.iter().filter_map(|word| word.split_once('=')) {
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
}

pub(crate) fn secrets_in_environment() -> Secrets {
    let mut secrets = Secrets::default();
    for (name, value) in env::vars_os() {
        secrets.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
    }
    secrets
}

/// A mutant's description quotes code in backticks, and the code may have backticks of its own.
fn without_quoted_code(text: &str) -> String {
    match text.find('`').zip(text.rfind('`')) {
        Some((first, last)) if first < last => {
            format!("{}{MASK}{}", &text[..=first], &text[last..])
        }
        _ => text.to_owned(),
    }
}
