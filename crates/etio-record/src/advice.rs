//! What a project most likely needs for its tests to run, by the files that it has.

use std::path::Path;

use etio_runs::TestRun;

use crate::TestCommand;

/// A file, words in it, and the command that builds such a project. The first that fits stands.
const BUILDS: [(&str, &str, &str); 7] = [
    ("pom.xml", "", "mvn install -DskipTests"),
    ("pyproject.toml", "maturin", "maturin develop"),
    ("setup.py", "ext_modules", "python setup.py build_ext --inplace"),
    ("Makefile", "", "make"),
    ("pyproject.toml", "", "pip install -e ."),
    ("setup.py", "", "pip install -e ."),
    ("CMakeLists.txt", "", "cmake -B build && cmake --build build"),
];

/// A file that pins packages, and the command that installs just those.
const LOCKS: [(&str, &str); 7] = [
    ("uv.lock", "uv sync --active"),
    ("poetry.lock", "poetry install"),
    ("pdm.lock", "pdm sync"),
    ("Pipfile.lock", "pipenv sync"),
    ("package-lock.json", "npm ci"),
    ("yarn.lock", "yarn install --frozen-lockfile"),
    ("Gemfile.lock", "bundle install"),
];

impl TestCommand {
    /// What would build the project in a checkout.
    pub fn likely_build(&self) -> Option<String> {
        let folders = self.folder.ancestors().take_while(|it| it.starts_with(self.root()));
        let mut found = folders.enumerate().filter_map(|(depth, folder)| {
            let fits = |(name, words, _): &&(&str, &str, &str)| {
                std::fs::read(folder.join(name))
                    .is_ok_and(|it| etio_text::decode(&it).contains(words))
            };
            Some((depth, BUILDS.iter().find(fits)?))
        });
        let nearest = found.next()?;
        // Only the outermost of Maven's modules builds their siblings.
        let is_same_kind =
            |other: &(usize, &(&str, _, _))| [other.1.0, nearest.1.0] == ["pom.xml"; 2];
        let (depth, (_, _, build)) = found.filter(is_same_kind).last().unwrap_or(nearest);
        Some(match depth {
            0 => (*build).to_owned(),
            _ => format!("cd {} && {build}", vec![".."; depth].join("/")),
        })
    }

    /// If the test fails because it cannot import the project at all, a sentence on that.
    pub fn import_hint(&self, test: &TestRun) -> Option<String> {
        let failure = test.failure.as_ref().filter(|it| it.kind == "ModuleNotFoundError")?;
        let module = failure.message.split('\'').nth(1)?;
        let is_in = |folder: &Path| {
            folder.join(module).join("__init__.py").exists()
                || folder.join(format!("{module}.py")).exists()
        };
        let other_way = if is_in(&self.folder) {
            "run `python -m pytest`".to_owned()
        } else {
            let folder = ["src", "lib"].into_iter().find(|it| is_in(&self.folder.join(it)))?;
            format!("set PYTHONPATH={folder}")
        };
        Some(format!(
            "The tests cannot import `{module}`, the project's own code. Install it with \
             `pip install -e .`, or {other_way}."
        ))
    }

    /// If this file of the project pins packages and the command does not heed it, what would.
    pub fn likely_install(&self, path: &Path) -> Option<String> {
        let name = path.file_name()?.to_str()?;
        let pins = ["requirements", "constraints"].iter().any(|word| name.contains(word));
        if pins && name.ends_with(".txt") {
            let absolute = self.root().join(path);
            let path = absolute.strip_prefix(&self.folder).ok()?;
            return Some(format!("pip install -r {}", path.display()));
        }
        let is_heeded = name == "uv.lock" && Path::new(&self.words[0]).ends_with("uv");
        LOCKS.iter().find(|lock| lock.0 == name && !is_heeded).map(|lock| lock.1.to_owned())
    }
}
