//! Repeats a Meson build in a checkout.

use std::ffi::OsString;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::checkout::Checkout;
use crate::paths::on_path;

#[derive(Clone, Debug)]
pub(super) struct MesonBuild {
    pub(super) dir: PathBuf,
    setup: Vec<OsString>,
    /// The directory of the top `meson.build`, relative to the project's root.
    source: PathBuf,
    /// A digest of the default options that the user's build is assumed to have.
    defaults: String,
}

impl MesonBuild {
    /// Reads the build in this directory, if Meson builds the project at `root` there.
    pub(super) fn at(dir: &Path, root: &Path) -> Option<Self> {
        let introspect = |name: &str| -> Option<Value> {
            serde_json::from_slice(&fs::read(dir.join("meson-info").join(name)).ok()?).ok()
        };
        let info = introspect("meson-info.json")?;
        let source = Path::new(info["directories"]["source"].as_str()?).canonicalize().ok();
        let source = source.filter(|source| source.starts_with(root))?;

        let mut setup = vec![OsString::from("env")];
        let compilers = introspect("intro-compilers.json").unwrap_or_default();
        for (language, variable) in [("c", "CC"), ("cpp", "CXX")] {
            if let Some(argv) = compilers["host"][language]["exelist"].as_array() {
                let argv = Vec::from_iter(argv.iter().filter_map(Value::as_str));
                setup.push(format!("{variable}={}", argv.join(" ")).into());
            }
        }
        setup.extend(["meson".into(), "setup".into(), dir.into(), source.clone().into()]);
        let given = fs::read_to_string(dir.join("meson-private/cmd_line.txt"));
        setup.extend(given_options(&given.unwrap_or_default()).map(OsString::from));
        let defaults = digest_of_defaults(&source);
        let source = source.strip_prefix(root).ok()?.to_owned();
        Some(Self { dir: dir.to_owned(), setup, source, defaults })
    }

    /// The commands that build a checkout. A copy of the project needs `meson setup` once, and
    /// later builds reconfigure by themselves.
    pub(super) fn commands(&self, checkout: &Checkout) -> Vec<Vec<OsString>> {
        let is_configured = checkout.locate_file(&self.dir.join("build.ninja")).is_some();
        // Meson is slow to start, and would only call Ninja.
        let tool = if on_path("ninja").is_some() { &["ninja"][..] } else { &["meson", "compile"] };
        let mut build = Vec::from_iter(tool.iter().map(OsString::from));
        build.extend(["-C".into(), self.dir.clone().into()]);
        // The log directory is removed after each run, and `meson test` does not create it again.
        let logs = self.dir.join("meson-logs");
        let stamp = self.dir.join("meson-private/etio-defaults");
        let known = checkout.locate_file(&stamp).and_then(|file| fs::read_to_string(file).ok());
        let defaults = digest_of_defaults(&checkout.roots.versioned.join(&self.source));
        let mut commands = Vec::new();
        if !is_configured || *known.as_ref().unwrap_or(&self.defaults) != defaults {
            // Meson keeps the first value of each option until the build is wiped.
            let wipe = is_configured.then(|| "--wipe".into());
            commands.push(self.setup.iter().cloned().chain(wipe).collect());
            let write = ["/bin/sh", "-c", r#"printf %s "$1" >"$0""#].map(OsString::from);
            commands.push([&write[..], &[stamp.into(), defaults.into()]].concat());
        } else if checkout.roots.locate(checkout.workspace.path_of(&logs)).is_none() {
            commands.push(vec!["mkdir".into(), logs.into()]);
        }
        commands.push(build);
        commands
    }
}

/// A digest that changes with the default options of the project in this directory.
fn digest_of_defaults(source: &Path) -> String {
    static DEFAULT_OPTIONS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"default_options\s*:\s*(\[[^\]]*\]|\{[^}]*\}|'[^']*')")
            .expect("the pattern is valid")
    });
    let read = |name: &str| etio_text::read(&source.join(name)).unwrap_or_default();
    let build = read("meson.build");
    let set = Vec::from_iter(DEFAULT_OPTIONS.find_iter(&build).map(|found| found.as_str()));
    let texts = (set, read("meson.options"), read("meson_options.txt"));
    BuildHasherDefault::<DefaultHasher>::default().hash_one(texts).to_string()
}

/// Parses the file in which Meson keeps the options that `setup` and `configure` were given.
fn given_options(text: &str) -> impl Iterator<Item = String> {
    text.lines().filter_map(|line| line.split_once(" = ")).flat_map(|(key, value)| match key {
        "cross_file" | "native_file" => {
            let files = value.split('\'').skip(1).step_by(2);
            files.map(|file| format!("--{}={file}", key.replace('_', "-"))).collect()
        }
        _ => vec![format!("-D{key}={value}")],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_build_gets_the_options_of_the_old() {
        let text = "[options]\nbuildtype = release\nc_args = -DA=1\n\n\
                    [properties]\nnative_file = ['/a.ini', '/b.ini']\n";
        assert_eq!(
            Vec::from_iter(given_options(text)),
            [
                "-Dbuildtype=release",
                "-Dc_args=-DA=1",
                "--native-file=/a.ini",
                "--native-file=/b.ini"
            ]
        );
    }
}
