//! Manages the packages of a Python environment through pip or uv.

mod names;

mod client;
mod installed;
mod lock_files;
mod pin_command;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use regex::Regex;

use self::client::Client;
use self::installed::Installed;
use crate::argv::program_name;
use crate::command::TestCommand;
use crate::packages::{
    ModuleImport, Package, PackageError, PackageManager, Pins, Replacement, Result, Shell, Version,
    imports_by, pattern, skipping_refused,
};
use crate::paths::on_path;
use crate::recording::Recording;

static IMPORTS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r"(?m)^\s*from\s+(?<module>\w[\w.]*)\s+import\s+(?<names>\([^)]*\)|[\w, ]+)",
        r"(?m)^\s*import\s+(?<module>[\w.]+)\s+as\s+(?<names>\w+)",
        r"(?m)^\s*import\s+(?:[\w.]+\s*,\s*)*?(?<module>(?<names>\w+)[\w.]*)\s*(?:[,#;]|$)",
    ]
    .map(pattern)
});

pub(super) struct Environment {
    interpreter: PathBuf,
    /// The directories from which the interpreter imports, in its order.
    dirs: Vec<PathBuf>,
    /// The command's directory and its ancestors within the project.
    project_dirs: Vec<PathBuf>,
    is_run_by_uv: bool,
    installed: OnceLock<Installed>,
    client: OnceLock<Client>,
    /// The installed versions that are known to exist in the registry.
    published: Mutex<Pins>,
}

impl Environment {
    pub(super) fn of(command: &TestCommand, recording: &Recording) -> Option<Self> {
        let has = |name: &str| command.dirs_up_to_root().any(|it| it.join(name).exists());
        Some(Self {
            interpreter: recording.metadata.interpreter.clone()?,
            dirs: recording.metadata.import_dirs.clone(),
            project_dirs: command.dirs_up_to_root().map(Path::to_owned).collect(),
            is_run_by_uv: program_name(&command.argv) == "uv" && has("uv.lock"),
            installed: OnceLock::new(),
            client: OnceLock::new(),
            published: Mutex::default(),
        })
    }

    fn contents(&self) -> &Installed {
        self.installed.get_or_init(|| Installed::read(&self.dirs))
    }

    /// The install command to show to the user. It names the interpreter, unless the client finds
    /// that by itself.
    fn install_command(&self) -> String {
        let is_active =
            on_path("python").is_some_and(|it| it.parent() == self.interpreter.parent());
        let path =
            self.interpreter.strip_prefix(&self.project_dirs[0]).unwrap_or(&self.interpreter);
        let python = path.to_string_lossy();
        let python = shlex::try_quote(&python).unwrap_or_default();
        match self.contents().is_from_uv {
            true if is_active || path.starts_with(".venv") => "uv pip install".to_owned(),
            true => format!("uv pip install --python {python}"),
            false if is_active => "pip install".to_owned(),
            false => format!("{python} -m pip install"),
        }
    }

    fn client(&self, shell: &mut Shell) -> Result<&Client> {
        client::configure(shell);
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let client = Client::find(&self.interpreter, self.contents(), shell)?;
        Ok(self.client.get_or_init(|| client))
    }
}

impl PackageManager for Environment {
    fn installed(&self) -> &[Package] {
        &self.contents().packages
    }

    fn paths_to_change(&self) -> Vec<PathBuf> {
        let dirs = self.installed().iter().flat_map(|it| &it.paths).filter_map(|it| it.parent());
        BTreeSet::from_iter(dirs).into_iter().map(Path::to_owned).collect()
    }

    fn is_lock_file(&self, path: &Path) -> bool {
        lock_files::is_lock_file(path)
    }

    fn read_lock_file(&self, path: &Path, text: &str) -> Pins {
        lock_files::read(path, text)
    }

    fn imports(&self, source: &str) -> Vec<ModuleImport> {
        imports_by(&*IMPORTS, source)
    }

    fn respects_lock_file(&self) -> bool {
        self.is_run_by_uv
    }

    fn pin_command(&self, replacements: &[Replacement]) -> String {
        let name = replacements.first().map_or("", |it| &it.name);
        let of_tool = self.project_dirs.iter().find_map(|it| pin_command::in_dir(it, name));
        let pins = Vec::from_iter(replacements.iter().map(requirement));
        format!("{} {}", of_tool.unwrap_or_else(|| self.install_command()), pins.join(" "))
    }

    /// The project's own version constraints are unknown, but the installed versions satisfy them.
    /// So no package is resolved to a later version than the installed one.
    fn pins_as_of(&self, time: i64, packages: &[&Package], shell: &mut Shell) -> Result<Pins> {
        let client = self.client(shell)?;
        let with = |operator: &str, package: &Package| {
            let public = package.version.split('+').next().unwrap_or_default();
            format!("{}{operator}{public}", package.name)
        };
        let mut published = self.published.lock().unwrap_or_else(PoisonError::into_inner);
        let unknown = packages.iter().filter(|it| published.versions(&it.name).is_empty());
        skipping_refused(&Vec::from_iter(unknown.map(|it| with("==", it))), &mut |some| {
            published.fill_from(client.resolve(some, None, false, shell)?);
            Ok(())
        })?;
        let packages = packages.iter().filter(|it| !published.versions(&it.name).is_empty());
        let requirements = Vec::from_iter(packages.map(|it| with("<=", it)));
        let time = Some(time);
        match client.resolve(&requirements, time, true, shell) {
            Err(PackageError::Refused(_)) => {}
            result => return result,
        }
        // Some packages did not exist at that time, or have no wheel for this interpreter.
        let mut pins = Pins::default();
        skipping_refused(&requirements, &mut |some| {
            pins.fill_from(client.resolve(some, time, false, shell)?);
            Ok(())
        })?;
        Ok(pins)
    }

    fn releases(&self, name: &str, range: [&Version; 2], shell: &mut Shell) -> Result<Vec<String>> {
        self.client(shell)?.releases(name, range, shell)
    }

    fn install(&self, replacements: &[Replacement], shell: &mut Shell) -> Result<Vec<Replacement>> {
        let client = self.client(shell)?;
        // `uv run` would put the locked versions back.
        shell.set_for_tests("UV_NO_SYNC", "1");
        for is_forced in [false, true] {
            let selected = replacements.iter().filter(|it| it.is_forced == is_forced);
            let requirements = Vec::from_iter(selected.map(requirement));
            skipping_refused(&requirements, &mut |some| client.install(some, is_forced, shell))?;
        }
        let now = client.list(shell)?;
        let mut replaced = now.replacing(self.installed());
        replaced.extend(now.adding_to(&self.contents().all));
        Ok(replaced)
    }
}

fn requirement(replacement: &Replacement) -> String {
    format!("{}=={}", replacement.name, replacement.to)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_gives_its_module_and_the_names_that_it_binds() {
        let source = "import a.b\nimport c as d\nfrom e.f import (g,\n  h as i)\nfrom . import j\n";
        let found = imports_by(&*IMPORTS, source);
        let found = Vec::from_iter(found.iter().map(|it| (&*it.module, it.names.join(" "))));
        assert_eq!(found, [("e.f", "g h i".into()), ("c", "d".into()), ("a.b", "a".into())]);
    }
}
