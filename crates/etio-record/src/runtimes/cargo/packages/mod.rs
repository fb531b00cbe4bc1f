//! The dependencies of a Cargo workspace. Cargo builds what `Cargo.lock` pins, so installing
//! another version means editing that file.

mod lock_file;
mod registry;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use regex::Regex;

use self::registry::CargoRegistry;
use super::info::INFO;
use super::subcommand::cargo_command;
use super::workspace::Workspace;
use crate::argv::joined;
use crate::command::TestCommand;
use crate::packages::{
    ModuleImport, Package, PackageError, PackageManager, Pins, Replacement, Result, Shell, Version,
    imports_by, non_empty_releases, pattern, timestamp,
};
use crate::recording::Recording;

static IMPORTS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [
        r"\buse\s+(?:::)?(?<module>\w+)(?<names>[^;]*);",
        r"(?:^|[^\w:])(?<module>(?<names>[a-z]\w*))::",
    ]
    .map(pattern)
});

pub(super) struct Crates {
    /// The test command if it starts Cargo, or else just `cargo`.
    argv: Vec<OsString>,
    workspace: Workspace,
    installed: OnceLock<Vec<Package>>,
}

impl Crates {
    pub(super) fn of(command: &TestCommand, recording: &Recording) -> Option<Self> {
        let workspace = recording.runtime_state.get::<Workspace>()?.clone();
        let argv =
            if command.belongs_to(&INFO) { command.argv.clone() } else { vec!["cargo".into()] };
        Some(Self { argv, workspace, installed: OnceLock::new() })
    }

    fn lock_file(&self) -> PathBuf {
        self.workspace.root().join("Cargo.lock")
    }

    /// One version of each crate, preferring the one that the workspace depends on directly.
    pub(super) fn versions(&self) -> Vec<(String, String)> {
        let pins = lock_file::pins(&std::fs::read_to_string(self.lock_file()).unwrap_or_default());
        pins.names().map(|name| (name.to_owned(), pins.versions(name)[0].clone())).collect()
    }

    fn cargo(&self, arguments: &[&str], shell: &mut Shell) -> Result<String> {
        shell.set("CARGO_NET_RETRY", "1");
        shell.run(&joined(&cargo_command(&self.argv, &arguments[..1]), &arguments[1..]))
    }

    fn pins_now(&self, shell: &Shell) -> Pins {
        lock_file::pins(&etio_text::decode(&shell.read(&self.lock_file()).unwrap_or_default()))
    }

    /// Replaces one version. If a manifest does not allow the new version, its requirement is
    /// rewritten.
    fn replace(&self, name: &str, from: &str, to: &str, shell: &mut Shell) -> Result<()> {
        let refusal =
            match self.cargo(&["update", &format!("{name}@{from}"), "--precise", to], shell) {
                Err(refusal @ PackageError::Refused(_)) => refusal,
                result => return result.map(drop),
            };
        let requirements = self.workspace.options_to_add(name);
        if requirements.is_empty() || Version::of(from).has_major_of(&Version::of(to)) {
            return Err(refusal);
        }
        for options in requirements {
            let arguments = ["add".to_owned(), format!("{name}@={to}")].into_iter().chain(options);
            let arguments = Vec::from_iter(arguments);
            self.cargo(&Vec::from_iter(arguments.iter().map(String::as_str)), shell)?;
        }
        self.cargo(&["update", "--workspace"], shell).map(drop)
    }
}

impl PackageManager for Crates {
    fn installed(&self) -> &[Package] {
        self.installed.get_or_init(|| {
            let text = std::fs::read_to_string(self.lock_file()).unwrap_or_default();
            let mut packages = lock_file::packages(&text);
            CargoRegistry::at_home().describe(&mut packages);
            packages
        })
    }

    fn paths_to_change(&self) -> Vec<PathBuf> {
        self.workspace.manifests().chain([self.lock_file()]).collect()
    }

    fn is_lock_file(&self, path: &Path) -> bool {
        // A manifest pins nothing itself, but editing it changes the lock file.
        path.ends_with("Cargo.lock") || path.ends_with("Cargo.toml")
    }

    fn read_lock_file(&self, _: &Path, text: &str) -> Pins {
        lock_file::pins(text)
    }

    fn imports(&self, source: &str) -> Vec<ModuleImport> {
        imports_by(&*IMPORTS, source)
    }

    fn installs_from_lock_file(&self) -> bool {
        true
    }

    fn pin_command(&self, replacements: &[Replacement]) -> String {
        let command = |Replacement { name, from, to, .. }: &Replacement| {
            let from = from.as_deref().unwrap_or(to);
            let add = |options: Vec<String>| {
                let options = shlex::try_join(options.iter().map(String::as_str));
                format!("cargo add {name}@={to} {}", options.unwrap_or_default()).trim().to_owned()
            };
            let adds = Vec::from_iter(self.workspace.options_to_add(name).into_iter().map(add));
            if adds.is_empty() || Version::of(from).has_major_of(&Version::of(to)) {
                format!("cargo update {name}@{from} --precise {to}")
            } else {
                adds.join(" && ")
            }
        };
        Vec::from_iter(replacements.iter().map(command)).join(" && ")
    }

    /// `--publish-time` is not stable yet, so this needs `RUSTC_BOOTSTRAP`.
    fn pins_as_of(&self, time: i64, _: &[&Package], shell: &mut Shell) -> Result<Pins> {
        shell.set("RUSTC_BOOTSTRAP", "1");
        let time = format!("--publish-time={}", timestamp(time));
        match self.cargo(&["generate-lockfile", "-Zunstable-options", &time], shell) {
            Err(PackageError::Refused(reason)) if reason.contains("--publish-time") => {
                Err(PackageError::NoClient(
                    "resolving versions as of a date needs a newer Cargo".to_owned(),
                ))
            }
            result => result.map(|_| self.pins_now(shell)),
        }
    }

    fn releases(&self, name: &str, _: [&Version; 2], shell: &mut Shell) -> Result<Vec<String>> {
        // This makes Cargo refresh its copy of the index.
        self.cargo(&["update"], shell)?;
        let files = CargoRegistry::at_home().index_files(name);
        let entries = files.iter().filter_map(|file| shell.read(file));
        let releases = entries.flat_map(|bytes| registry::releases(&bytes));
        non_empty_releases(releases.filter(|it| !it.yanked).map(|it| it.vers).collect())
    }

    /// One replacement may be possible only after another, so refused ones are tried again.
    fn install(&self, replacements: &[Replacement], shell: &mut Shell) -> Result<Vec<Replacement>> {
        let mut pending = Vec::from_iter(replacements);
        pending.sort_by_key(|it| it.is_forced);
        loop {
            let count = pending.len();
            for replacement in std::mem::take(&mut pending) {
                let Replacement { name, to, .. } = replacement;
                let Some(package) = self.target_of(replacement) else { continue };
                let now = self.pins_now(shell);
                let Some(version) = now.counterpart(package).filter(|it| it != to) else {
                    continue;
                };
                match self.replace(name, version, to, shell) {
                    Err(PackageError::Refused(_)) => pending.push(replacement),
                    result => result?,
                }
            }
            if pending.is_empty() || pending.len() == count {
                break;
            }
        }
        self.cargo(&["fetch"], shell)?;
        Ok(self.pins_now(shell).replacing(self.installed()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crate_is_used_by_a_declaration_or_by_a_path() {
        let found = imports_by(&*IMPORTS, "use a::{B, c as d};\nfn f() { e_f::g::h() }");
        let found = Vec::from_iter(found.iter().map(|it| (&*it.module, it.names.join(" "))));
        assert_eq!(found, [("a", "B c d".into()), ("a", "a".into()), ("e_f", "e_f".into())]);
    }
}
