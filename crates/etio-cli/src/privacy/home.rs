//! The files in which well-known tools keep the user's credentials.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::files::{MAX_FILE_BYTES, searchable_text};

/// The paths are relative to the home directory.
const CREDENTIAL_FILES: [&str; 23] = [
    ".aws/config",
    ".aws/credentials",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".config/gcloud/application_default_credentials.json",
    ".config/gh/hosts.yml",
    ".config/pip/pip.conf",
    ".config/pypoetry/auth.toml",
    ".docker/config.json",
    ".gem/credentials",
    ".git-credentials",
    ".gradle/gradle.properties",
    ".kube/config",
    ".m2/settings.xml",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".s3cfg",
    ".vault-token",
    ".yarnrc.yml",
];

/// Returns the relative path and the text of each credential file that exists.
pub(super) fn credential_files() -> Vec<(PathBuf, String)> {
    let Some(home) = env::home_dir() else { return Vec::new() };
    let read = |name: &str| {
        let path = home.join(name);
        path.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_FILE_BYTES)?;
        let text = searchable_text(&fs::read(path).ok()?);
        Some((Path::new(name).to_owned(), text))
    };
    CREDENTIAL_FILES.into_iter().filter_map(read).collect()
}
