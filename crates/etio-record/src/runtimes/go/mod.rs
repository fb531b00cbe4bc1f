//! Go, under `go test`.

use std::ffi::OsString;
use std::path::Path;

use etio_sandbox::{Role, View};

use crate::Recording;
use crate::runtime::{Facts, Runtime};
use crate::words::{joined, program_name};

const FACTS: Facts = Facts {
    native_sources: &["go"],
    package_folders: &["pkg/mod"],
    load_errors: &[r"\[build failed\]"],
    ..Facts::named("go")
};

pub(super) struct Go;

impl Runtime for Go {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn download_step(&self, words: &[OsString], _: &Recording) -> Option<Vec<OsString>> {
        (program_name(words) == "go").then(|| joined(&words[..1], &["mod", "download"]))
    }

    fn role_of(&self, _: &Path, name: &str, _: &View) -> Option<Role> {
        (name == "go-build").then_some(Role::BuildOutput { is_relocatable: true })
    }
}
