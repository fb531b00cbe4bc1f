//! The packages in `node_modules`. Other versions are always fetched with npm, whichever tool
//! installed these.

mod installed;
mod lock_files;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde_json::{Map, Value, json};

use super::packages::manifest;
use crate::command::TestCommand;
use crate::packages::{
    ModuleImport, Package, PackageError, PackageManager, Pins, Replacement, Result, Shell, Version,
    imports_by, non_empty_releases, pattern, timestamp,
};
use crate::recording::Recording;

const REPLACER: &str = include_str!("../probe/replace-packages.cjs");

static IMPORTS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [
        r#"\b(?:import|export)\s+(?:(?<names>[\w$\s{},*]+?)\s*from\s*)?["'](?<module>[^"'\n]+)["']"#,
        concat!(
            r"(?:(?<names>\{[^{}]*\}|[\w$]+)\s*=\s*(?:await\s+)?)?",
            r#"\b(?:require|import)\(\s*["'](?<module>[^"'\n]+)["']"#,
        ),
    ]
    .map(pattern)
});

/// For each tool: its lock file, its name, its command for adding an exact version, and the key
/// that overrides an indirect dependency.
const TOOLS: [(&str, &str, &str, &str); 3] = [
    ("pnpm-lock.yaml", "pnpm", "add --save-exact", "pnpm.overrides"),
    ("yarn.lock", "yarn", "add --exact", "resolutions"),
    ("package-lock.json", "npm", "install --save-exact", "overrides"),
];

pub(super) struct Modules {
    /// The command's directory and its ancestors within the project.
    dirs: Vec<PathBuf>,
    /// Those directories, and the other packages of the project whose code has run.
    projects: Vec<PathBuf>,
    installed: OnceLock<Vec<Package>>,
}

impl Modules {
    pub(super) fn of(command: &TestCommand, recording: &Recording) -> Option<Self> {
        let dirs = Vec::from_iter(command.dirs_up_to_root().map(Path::to_owned));
        let above_files =
            recording.runs.files.iter().flat_map(|it| Path::new(&it.path).ancestors().skip(1));
        let members =
            BTreeSet::from_iter(above_files).into_iter().map(|it| command.root().join(it));
        let members = members.filter(|it| !dirs.contains(it) && it.join("package.json").is_file());
        let projects = Vec::from_iter(dirs.iter().cloned().chain(members));
        let has_packages = projects.iter().any(|dir| dir.join("node_modules").is_dir());
        has_packages.then(|| Self { dirs, projects, installed: OnceLock::new() })
    }

    /// The directories of the project whose manifests depend on this package.
    fn dependents_of(&self, package: &Package) -> Vec<&PathBuf> {
        let asks_for_it = |dir: &&PathBuf| {
            let manifest = manifest(dir).unwrap_or_default();
            installed::KINDS.iter().any(|kind| manifest[kind].get(&package.name).is_some())
                && installed::resolve(dir, &package.name)
                    .is_some_and(|it| package.paths.contains(&it))
        };
        self.projects.iter().filter(asks_for_it).collect()
    }

    /// Creates an empty project for npm to work in, with the user's npm settings.
    fn new_project(&self, manifest: &Value, shell: &mut Shell) -> Result<PathBuf> {
        let dir = shell.scratch_path("npm");
        let _: std::io::Result<()> = fs::remove_dir_all(&dir);
        fs::create_dir(&dir)?;
        fs::write(dir.join("package.json"), manifest.to_string())?;
        let settings = self.dirs.iter().rev().map(|it| fs::read(it.join(".npmrc")));
        fs::write(dir.join(".npmrc"), Vec::from_iter(settings.flatten()).join(&b'\n'))?;
        shell.set("npm_config_cache", shell.scratch_path("npm-cache"));
        for (name, value) in [
            ("npm_config_audit", "false"),
            ("npm_config_fetch_retries", "1"),
            ("npm_config_fetch_retry_mintimeout", "1000"),
            ("npm_config_fund", "false"),
            ("npm_config_legacy_peer_deps", "true"),
            ("npm_config_update_notifier", "false"),
        ] {
            shell.set(name, value);
        }
        Ok(dir)
    }

    /// Resolves version ranges, and downloads only lists of releases. The packages are optional
    /// dependencies, so that npm skips those that it cannot find.
    fn resolve(
        &self,
        ranges: Map<String, Value>,
        time: Option<i64>,
        shell: &mut Shell,
    ) -> Result<Pins> {
        let dir = self.new_project(&json!({"optionalDependencies": ranges}), shell)?;
        let before = time.map(|time| format!("--before={}", timestamp(time)));
        let argv = ["npm", "install", "--package-lock", "--package-lock-only", "--ignore-scripts"];
        shell.run_in(Some(&dir), &Vec::from_iter(argv.into_iter().chain(before.as_deref())))?;
        let lock = dir.join("package-lock.json");
        Ok(lock_files::read(&lock, &fs::read_to_string(&lock)?))
    }
}

impl PackageManager for Modules {
    fn installed(&self) -> &[Package] {
        self.installed.get_or_init(|| installed::read(&self.projects))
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

    fn pin_command(&self, replacements: &[Replacement]) -> String {
        let is_used = |lock: &str| self.dirs.iter().any(|dir| dir.join(lock).exists());
        let (_, tool, add, overrides) = TOOLS.iter().find(|it| is_used(it.0)).unwrap_or(&TOOLS[2]);
        let command = |replacement @ Replacement { name, to, .. }: &Replacement| {
            let add = format!("{tool} {add} {name}@{to}");
            let Some(package) = self.target_of(replacement) else { return add };
            let add_in = |dir: &PathBuf| match dir.strip_prefix(&self.dirs[0]) {
                Ok(inner) if inner != Path::new("") => {
                    let inner = inner.to_string_lossy();
                    format!("(cd {} && {add})", shlex::try_quote(&inner).unwrap_or_default())
                }
                _ => add.clone(),
            };
            let adds = Vec::from_iter(self.dependents_of(package).into_iter().map(add_in));
            let has_other_version =
                self.installed().iter().any(|it| it.name == *name && it != package);
            let key = if has_other_version {
                format!("{name}@{}", package.version)
            } else {
                name.clone()
            };
            if adds.is_empty() {
                format!("npm pkg set '{overrides}[{key}]={to}' && {tool} install")
            } else {
                adds.join(" && ")
            }
        };
        Vec::from_iter(replacements.iter().map(command)).join(" && ")
    }

    /// This works in a new directory, because npm would keep the versions of an existing lock file.
    fn pins_as_of(&self, time: i64, packages: &[&Package], shell: &mut Shell) -> Result<Pins> {
        let mut direct = Vec::from_iter(packages.iter().filter(|package| package.is_direct));
        let ranges = |packages: &[&&Package], operator: &str| {
            let range =
                |it: &&&Package| (it.name.clone(), json!(format!("{operator}{}", it.version)));
            Map::from_iter(packages.iter().map(range))
        };
        // npm skips an optional package even if the registry is unreachable, so that is checked
        // first.
        if let Some(package) = direct.first()
            && let Err(error @ PackageError::Unreachable(_)) =
                self.releases(&package.name, [&Version::of(""); 2], shell)
        {
            return Err(error);
        }
        let published = self.resolve(ranges(&direct, "="), None, shell)?;
        direct.retain(|package| published.has(package));
        self.resolve(ranges(&direct, "<="), Some(time), shell)
    }

    fn releases(&self, name: &str, _: [&Version; 2], shell: &mut Shell) -> Result<Vec<String>> {
        let dir = self.new_project(&json!({}), shell)?;
        let printed = shell.run_in(Some(&dir), &["npm", "view", name, "versions", "--json"])?;
        non_empty_releases(serde_json::from_str(&printed).unwrap_or_default())
    }

    fn install(&self, replacements: &[Replacement], shell: &mut Shell) -> Result<Vec<Replacement>> {
        let mut roots = self.projects.iter().map(|dir| dir.join("node_modules"));
        let root = roots.find(|dir| dir.is_dir()).unwrap_or_default();
        let job = |replacement @ Replacement { name, to, .. }: &Replacement| {
            let package = self.target_of(replacement);
            let dirs = package.map_or_else(|| vec![root.join(name)], |it| it.paths.clone());
            let dirs = Vec::from_iter(dirs.iter().map(|dir| shell.path_of(dir)));
            json!({"name": name, "version": to, "directories": dirs})
        };
        let jobs = Value::from_iter(replacements.iter().map(job));
        let manifest = json!({"scripts": {"replace": "node replace-packages.cjs"}});
        let dir = self.new_project(&manifest, shell)?;
        fs::write(dir.join("jobs.json"), jobs.to_string())?;
        fs::write(dir.join("replace-packages.cjs"), REPLACER)?;
        let printed = shell.run_in(Some(&dir), &["npm", "run", "--silent", "replace"])?;
        let errors: Vec<Option<String>> = serde_json::from_str(&printed).unwrap_or_default();
        for error_output in errors.iter().flatten() {
            if let error @ PackageError::Unreachable(_) = shell.error_in(error_output) {
                return Err(error);
            }
        }
        let done = replacements.iter().zip(errors).filter(|(_, error)| error.is_none());
        let changes = done.map(|(it, _)| Replacement { is_forced: false, ..it.clone() });
        Ok(changes.filter(|it| !it.changes_nothing()).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_gives_its_module_and_the_names_that_it_binds() {
        let source = "import a, {b as c} from '@d/e/f'\nimport 'g'\nconst {h} = require(\"i\");\n\
                      let j = await import('k')";
        let found = imports_by(&*IMPORTS, source);
        let found = Vec::from_iter(found.iter().map(|it| (&*it.module, it.names.join(" "))));
        let expected = [("@d/e/f", "a b c"), ("g", ""), ("i", "h"), ("k", "j")];
        assert_eq!(found, expected.map(|(module, names)| (module, names.to_owned())));
    }
}
