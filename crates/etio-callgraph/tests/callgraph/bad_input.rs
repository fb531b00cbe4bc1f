//! Tests that damaged or unusual input gives a warning or an error that names the input.

use std::fs;

use etio_callgraph::{Algorithm, Request, analyse};
use etio_core::Unwatched;

use crate::java::{Java, error_message, graph, reaches};

const SOURCE: &str = "class Aa extends Bb {} class Bb extends Cc {} class Cc { void work() {} }
    class Main { public static void main(String[] words) { new Aa().work(); } }";

fn replaced(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let start = bytes.windows(old.len()).position(|window| window == old).unwrap();
    [&bytes[..start], new, &bytes[start + old.len()..]].concat()
}

#[test]
fn one_bad_class_is_a_warning() {
    let java = Java::on(17);
    java.compile("", &[("Main.java", SOURCE)]);
    let class = fs::read(java.path("out/Bb.class")).unwrap();
    let warning = |bytes: &[u8]| {
        java.write("out/Bb.class", bytes);
        let graph = graph(&java.request(&["out"]));
        assert!(reaches(&graph, "Aa.<init>"));
        (graph.warnings[0].replace(java.path("").to_str().unwrap(), ""), graph.is_complete)
    };
    assert_eq!(warning(&class[..40]), ("cannot read out/Bb.class: it is cut off".into(), false));
    assert_eq!(
        warning(b"<html>"),
        ("cannot read out/Bb.class: it is not a class file".into(), false)
    );
    let cyclic = warning(&replaced(&class, b"\0\x02Cc", b"\0\x02Aa"));
    assert_eq!(
        cyclic,
        (
            "Bb is analysed without its supertype Aa, since it would inherit from itself".into(),
            false
        )
    );
    let (newer, is_complete) = warning(&[&class[..7], &[99], &class[8..]].concat());
    assert!(is_complete && newer.starts_with("Bb is compiled for Java 55, but the JDK in"));

    java.write("out/Bb.class", &class);
    java.shell("jar cf again.jar -C out Bb.class -C out Cc.class");
    let twice = graph(&java.request(&["out", "again.jar"]));
    assert!(
        twice.warnings[0].contains("again.jar!/Bb.class is a duplicate")
            && twice.warnings.len() == 1
    );
}

#[test]
fn an_array_of_any_depth_does_not_overflow_the_stack() {
    let java = Java::on(17);
    let source =
        "@interface Mark {} @Mark class Main { public static void main(String[] words) {} }";
    java.compile("", &[("Main.java", source)]);
    let class = fs::read(java.path("out/Main.class")).unwrap();
    let longest_text = [&u16::MAX.to_be_bytes()[..], &b"[".repeat(u16::MAX.into())].concat();
    java.write("out/Main.class", replaced(&class, b"\0\x06LMark;", &longest_text));
    assert!(reaches(&graph(&java.request(&["out"])), "Main.main"));
}

#[test]
fn a_bad_archive_is_named() {
    let java = Java::on(17);
    java.compile("", &[("Main.java", SOURCE)]);
    java.shell(
        "jar cf whole.jar -C out .; head -c 600 whole.jar > cut.jar; mkdir empty
         truncate -s 17M out/Zeros1.class; truncate -s 16M out/Zeros2.class
         for name in 3 4 5 6; do cp out/Zeros2.class out/Zeros$name.class; done
         jar cf bomb.jar -C out .",
    );
    assert!(
        error_message(&java.request(&["cut.jar"]))
            .contains("cut.jar: it is not a jar, or it is cut off")
    );
    assert!(error_message(&java.request(&["gone.jar"])).contains("gone.jar: No such file"));
    assert!(
        error_message(&java.request(&["empty"])).starts_with("there are no classes to analyse")
    );
    assert!(
        error_message(&Request { jdk: java.path("empty"), ..java.request(&["out"]) })
            .contains("neither lib/modules nor rt.jar")
    );
    let graph = graph(&java.request(&["bomb.jar"]));
    assert!(graph.warnings[0].ends_with("bomb.jar!/Zeros1.class: it has over 16 MiB"));
    let spent = "Zeros5.class: the archive unpacks to over 50 times its size";
    assert!(graph.warnings[4].contains(spent), "{:?}", graph.warnings);
    assert!(graph.warnings.len() == 5 && reaches(&graph, "Cc.work"));
    let entries = vec![etio_callgraph::Entries::MainOf("Zeros6".to_owned())];
    assert!(error_message(&Request { entries, ..java.request(&["bomb.jar"]) }).contains(spent));
}

/// For Java 1.4, the Eclipse compiler compiles a `finally` block to a `jsr` subroutine.
#[test]
fn subroutines_are_followed() {
    let java = Java::on(8);
    java.write(
        "Main.java",
        "class Main {
            void inside() {} void after() {}
            public static void main(String[] words) {
                Main made = null;
                try { if (words.length > 0) return; } finally { made = new Main(); made.inside(); }
                made.after();
            }
        }",
    );
    let compiler =
        "-cp /usr/share/java/eclipse-jdt-core.jar org.eclipse.jdt.internal.compiler.batch.Main";
    java.shell(&format!(
        "{}/bin/java {compiler} -bootclasspath {}/jre/lib/rt.jar -1.4 -d out Main.java; javap -c out/Main.class | grep jsr",
        Java::on(17).home.display(),
        java.home.display()
    ));
    let graph = graph(&java.request(&["out"]));
    assert!(graph.warnings.is_empty() && reaches(&graph, "inside") && reaches(&graph, "after"));
}

/// Set `ETIO_FUZZ_ROUNDS` to run more rounds.
#[test]
fn no_damage_to_classes_makes_the_analysis_panic() {
    let java = Java::on(17);
    let sources = [
        ("Modern.java", include_str!("java/17/Modern.java")),
        ("Reflection.java", include_str!("java/8/Reflection.java")),
    ];
    java.compile("", &sources);
    let mut paths =
        Vec::from_iter(fs::read_dir(java.path("out")).unwrap().map(|it| it.unwrap().path()));
    paths.sort();
    let classes = Vec::from_iter(paths.iter().map(|path| fs::read(path).unwrap()));
    let rounds = std::env::var("ETIO_FUZZ_ROUNDS").map_or(20, |rounds| rounds.parse().unwrap());
    let mut warned = 0;
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        for (path, class) in paths.iter().zip(&classes) {
            let mut bytes = class.clone();
            for _ in 0..random.usize(..3) {
                let place = random.usize(..bytes.len());
                bytes[place] = bytes[place].wrapping_add_signed(random.i8(-3..4));
            }
            fs::write(path, bytes).unwrap();
        }
        let algorithm = if seed % 4 == 0 { Algorithm::Rta } else { Algorithm::Refined };
        let graph = analyse(
            &Request { algorithm, keeps_whole: true, ..java.request(&["out"]) },
            &Unwatched,
        );
        warned += u64::from(graph.is_ok_and(|graph| !graph.is_complete));
    }
    assert!(warned > rounds / 2);
}
