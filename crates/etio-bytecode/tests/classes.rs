//! Tests the reader on the classes of real JDKs, and on damaged class files.

use std::path::Path;
use std::process::Command;

use etio_bytecode::{Archive, ClassFile, Effect, Jdk};

fn jdk(release: &str) -> Jdk {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/jdk");
    let home = Command::new(script).arg(release).output().unwrap().stdout;
    Jdk::open(Path::new(String::from_utf8(home).unwrap().trim())).unwrap()
}

/// Compiles a small program with every kind of constant, and returns its class file.
fn compiled(dir: &Path) -> Vec<u8> {
    let source = "class Sample {
        @Deprecated(since = \"1\") static final String NAME = \"\\0\";
        Object field;
        Object choose(long number, String first, Integer second) {
            Object local = first;
            local = local.toString();
            try { if (number > 0) local = second; } catch (RuntimeException caught) { field = caught; }
            switch ((int) number) { case Integer.MAX_VALUE - 2, Integer.MAX_VALUE - 1, Integer.MAX_VALUE: number++; }
            Runnable task = () -> field = new int[0][1];
            synchronized (this) { return local; }
        }
    }";
    std::fs::write(dir.join("Sample.java"), source).unwrap();
    let javac =
        Command::new(jdk("17").home.join("bin/javac")).arg(dir.join("Sample.java")).status();
    assert!(javac.unwrap().success());
    std::fs::read(dir.join("Sample.class")).unwrap()
}

fn lower_all(class: &ClassFile) -> Result<usize, etio_bytecode::Malformed> {
    let bodies = (0..class.methods.len())
        .map(|method| class.with_body(method, |body| body.statements.len()));
    bodies.map(|statements| Ok(statements?.unwrap_or_default())).sum()
}

#[test]
fn every_method_of_the_jdk_s_core_is_lowered() {
    for release in ["8", "17", "25"] {
        let mut jdk = jdk(release);
        assert_eq!(jdk.release.to_string(), release);
        let core = jdk.class_names().into_iter().filter(|name| name.starts_with("java/util/"));
        let statements =
            core.map(|name| lower_all(&jdk.class(&name).unwrap().unwrap()).expect(&name));
        assert!(statements.sum::<usize>() > 50_000);
    }
}

#[test]
fn a_jdk_is_found_by_its_java_when_java_home_is_wrong() {
    let home = jdk("25").home.canonicalize().unwrap();
    let found = Jdk::find(Some("/no/such/directory".as_ref()), Some(home.join("bin").as_os_str()));
    assert_eq!(found, Some(home));
}

#[test]
fn only_the_definitions_that_reach_a_use_are_joined() {
    let dir = tempfile::tempdir().unwrap();
    compiled(dir.path());
    let mut opened = Archive::open(&dir.path().join("Sample.class"), 17).unwrap();
    let class = opened.own[0].class("Sample").unwrap().unwrap();
    assert_eq!(
        (class.fields[0].text.as_deref(), &*class.fields[0].annotations[0]),
        (Some("\0"), "java/lang/Deprecated")
    );
    assert_eq!(class.lines(1), Some((5, 10)));
    let check = |body: etio_bytecode::Body| {
        let effects = || body.statements.iter().map(|statement| &statement.effect);
        let text =
            effects().find_map(|it| if let Effect::Invoke { to, .. } = it { *to } else { None });
        let returned =
            effects().find_map(|it| if let Effect::Return(var) = it { Some(*var) } else { None });
        let joined = effects().filter_map(|effect| match effect {
            Effect::Copy { to, from } if Some(*to) == returned => Some(Some(*from)),
            _ => None,
        });
        assert_eq!(Vec::from_iter(joined), [body.parameters[3], text]);
        assert_eq!(effects().filter(|it| matches!(it, Effect::Catch { .. })).count(), 1);
    };
    class.with_body(1, check).unwrap().unwrap();
}

/// Set `ETIO_FUZZ_ROUNDS` to run more rounds.
#[test]
fn no_damage_makes_the_reader_panic() {
    let dir = tempfile::tempdir().unwrap();
    let whole = compiled(dir.path());
    assert!((0..whole.len()).all(|length| ClassFile::parse(whole[..length].to_vec()).is_err()));
    let rounds = std::env::var("ETIO_FUZZ_ROUNDS").map_or(20_000, |rounds| rounds.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(8);
    let mut outcomes = [0; 3];
    for _ in 0..rounds {
        let mut bytes = whole.clone();
        for _ in 0..random.usize(1..5) {
            let place = random.usize(..bytes.len());
            bytes[place] =
                [0, 0xff, random.u8(..), bytes[place].wrapping_add(1)][random.usize(..4)];
        }
        outcomes[ClassFile::parse(bytes).map_or(0, |class| lower_all(&class).map_or(1, |_| 2))] +=
            1;
    }
    assert!(outcomes.iter().all(|&count| count > rounds / 20), "{outcomes:?}");
}
