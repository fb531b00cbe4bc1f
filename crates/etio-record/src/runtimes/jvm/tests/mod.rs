//! Checks with real JVMs that real classes still pass the verifier after they are rewritten.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use etio_process::ScratchDir;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use walkdir::WalkDir;

use super::catalog::ClassCatalog;
use super::class::Class;
use crate::sources::Roots;

const DEBIAN_JARS: [&str; 5] = ["junit4", "guava", "commons-lang3", "commons-io", "ant"];

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}: {text}");
    text
}

fn jdk(version: &str) -> PathBuf {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/jdk");
    Path::new(run(Command::new(script).arg(version)).lines().next().unwrap()).join("bin")
}

fn catalog() -> ClassCatalog {
    ClassCatalog::new(Roots::at(&PathBuf::new(), crate::runtimes::registry()), true)
}

/// Rewrites each class under a directory, and returns the warnings.
fn rewrite_all(dir: &Path, adds_steps: bool) -> Vec<String> {
    let mut catalog = catalog();
    catalog.adds_steps = adds_steps;
    let files = WalkDir::new(dir).into_iter().map(|entry| entry.unwrap().into_path());
    for path in files.filter(|path| path.extension().is_some_and(|it| it == "class")) {
        let bytes = fs::read(&path).unwrap();
        let mut class = Class::parse(&bytes).unwrap();
        assert_eq!(class.to_bytes(), bytes);
        catalog.add_probes(&mut class, "").unwrap();
        fs::write(&path, class.to_bytes()).unwrap();
    }
    catalog.diagnostics.warnings.into_iter().collect()
}

/// Returns how many classes under a directory the JVM links, and the verifier's errors for the
/// others.
fn verify(jdk: &Path, classes: &Path, is_base: bool) -> (usize, Vec<String>) {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/runtimes/jvm/tests");
    let sources =
        ["Verify.java", "Probe.java", "ThreadRecorder.java"].map(|name| sources.join(name));
    let helpers = classes.with_file_name("helpers");
    run(Command::new(jdk.join("javac")).arg("-d").arg(&helpers).args(sources));
    let mut java = Command::new(jdk.join("java"));
    java.args([
        "-XX:+UnlockDiagnosticVMOptions",
        "-XX:+BytecodeVerificationLocal",
        "-XX:TieredStopAtLevel=1",
    ]);
    if is_base {
        fs::rename(helpers.join("etio"), classes.join("etio")).unwrap();
        java.arg(format!("--patch-module=java.base={}", classes.display()));
    }
    let path = format!("{}:{}", helpers.display(), classes.display());
    let said = run(java.args(["-cp", &path, "Verify"]).arg(classes));
    let (faults, count) = said.trim().rsplit_once('\n').unwrap_or(("", said.trim()));
    (count.parse().unwrap(), faults.lines().map(str::to_owned).collect())
}

#[test]
#[ignore = "needs Java tools; `scripts/test jvm` runs it"]
fn every_class_of_java_base_passes_the_verifier() {
    let scratch = ScratchDir::new().unwrap();
    let jdk = jdk("17");
    let mut extract = Command::new(jdk.join("jimage"));
    extract.args(["extract", "--include", "glob:/java.base/**", "--dir"]).arg(scratch.path());
    run(extract.arg(jdk.with_file_name("lib/modules")));
    let classes = scratch.path().join("java.base");
    let warnings = rewrite_all(&classes, false);
    assert!(
        warnings.iter().all(|it| it.contains("too large")) && warnings.len() < 5,
        "{warnings:?}"
    );
    // The probe cannot instrument `Object`, being an object itself. The JVM never verifies that
    // class anyway.
    for name in ["java/lang/Object.class", "module-info.class"] {
        fs::remove_file(classes.join(name)).unwrap();
    }
    let (linked, faults) = verify(&jdk, &classes, true);
    assert!(linked > 6000 && faults.is_empty(), "{linked} {faults:?}");
}

#[test]
#[ignore = "needs Java tools; `scripts/test jvm` runs it"]
fn every_class_of_some_libraries_passes_the_verifier_with_its_steps() {
    let scratch = ScratchDir::new().unwrap();
    let jdk = jdk("17");
    let classes = scratch.path().join("classes");
    fs::create_dir(&classes).unwrap();
    for name in DEBIAN_JARS {
        let jar = format!("/usr/share/java/{name}.jar");
        run(Command::new(jdk.join("jar")).args(["xf", &jar]).current_dir(&classes));
    }
    let (before, _) = verify(&jdk, &classes, false);
    assert_eq!(rewrite_all(&classes, true), [""; 0]);
    assert_eq!(verify(&jdk, &classes, false), (before, vec![]));
    assert!(before > 3000, "{before}");
}

fn sample() -> &'static [u8] {
    static SAMPLE: std::sync::OnceLock<Vec<u8>> = std::sync::OnceLock::new();
    SAMPLE.get_or_init(|| {
        let scratch = ScratchDir::new().unwrap();
        let name = "org/junit/runners/ParentRunner.class";
        let mut jar = Command::new(jdk("17").join("jar"));
        run(jar.args(["xf", "/usr/share/java/junit4.jar", name]).current_dir(scratch.path()));
        fs::read(scratch.path().join(name)).unwrap()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    #[ignore = "needs Java tools; `scripts/test jvm` runs it"]
    fn a_damaged_class_is_refused_or_still_reads(damage: [(prop::sample::Index, u8); 3]) {
        let mut bytes = sample().to_vec();
        damage.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        if let Ok(mut class) = Class::parse(&bytes) && catalog().add_probes(&mut class, "").is_ok() {
            prop_assert!(Class::parse(&class.to_bytes()).is_ok());
        }
    }
}
