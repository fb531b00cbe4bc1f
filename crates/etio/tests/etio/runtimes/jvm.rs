//! JUnit 4 and 5, under plain `java`, Maven and Gradle.

use super::{calls, failure, lines, outcomes, test};
use crate::divergence::in_brief;
use crate::project::{Project, Ran, only_cause, script};

pub(super) const FOUR: &str = "/usr/share/java/junit4.jar:/usr/share/java/hamcrest.jar";
pub(super) const FIVE: [&str; 12] = [
    "junit-jupiter-api",
    "junit-jupiter-engine",
    "junit-jupiter-params",
    "junit-platform-commons",
    "junit-platform-console",
    "junit-platform-engine",
    "junit-platform-launcher",
    "junit-platform-reporting",
    "apiguardian-api",
    "opentest4j",
    "picocli",
    "univocity-parsers",
];
pub(super) const CORE: &str = "org.junit.runner.JUnitCore";

/// The project, compiled into `out`, and the `java` of that JDK.
fn kitchen(version: &str, options: &str) -> (Project, String) {
    let (project, home) = (Project::of_fixtures("java"), script("jdk", &[version]));
    project.shell(&format!(
        "mkdir out; {home}/bin/javac -cp {FOUR} -d out {options} Kitchen.java FourTest.java"
    ));
    (project, format!("{home}/bin/java"))
}

#[test]
fn junit_4_gives_exact_counts_on_each_jdk() {
    for version in ["8", "17", "25"] {
        let ((project, java), path) = (kitchen(version, ""), format!("{FOUR}:out"));
        let runs = project
            .record(&[], &[&java, "-cp", &path, CORE, "shop.FourTest", "shop.FourTest$Prices"])
            .0;
        assert_eq!(
            outcomes(&runs).join(", ").replace("shop.FourTest", ""),
            "#assumes Skipped, #catches Passed, #fails Failed, #ignored Skipped, #lambdas Passed, \
             #recursion Passed, #threads Passed, $Prices#passes[0] Passed, $Prices#passes[1] Failed"
        );
        let own = |name: &str| calls(&runs, &format!("shop.FourTest#{name}"))[1..].join(", ");
        assert_eq!(own("recursion"), "recursion 1, recursion>fib 1, recursion>fib>fib 176");
        assert!(own("lambdas").ends_with(
            "price>leaf 1, lambdas>total 1, lambdas>total~<lambda> 3, lambdas>total~<lambda>>leaf 3"
        ));
        assert!(own("catches").ends_with("catches>lenient><init> 1, catches>lenient>leaf 1"));
        assert_eq!(own("threads").matches("fib>fib 14").count(), 2);
        let fails = "shop.FourTest#fails";
        assert_eq!(lines(&runs, fails, "Kitchen.checked"), [38, 39]);
        assert_eq!(
            failure(&runs, fails),
            "IllegalArgumentException at Kitchen.Strict.<init>:17: a price below zero"
        );
        assert_eq!((runs.loads().count(), test(&runs, fails).setups.len()), (1, 1));
    }
}

#[test]
fn junit_5_keeps_parallel_tests_apart() {
    let jars = FIVE.map(|name| format!("/usr/share/java/{name}.jar")).join(":");
    let ((project, java), path) =
        (kitchen("17", &format!("-cp {FOUR}:{jars} FiveTest.java")), format!("{jars}:out"));
    let parallel = ["enabled=true", "mode.default=concurrent"]
        .map(|it| format!("--config=junit.jupiter.execution.parallel.{it}"));
    let launcher = [
        &java,
        "-cp",
        &path,
        "org.junit.platform.console.ConsoleLauncher",
        "-c",
        "shop.FiveTest",
        &parallel[0],
        &parallel[1],
    ];
    let runs = project.record(&[], &launcher).0;
    for (number, count) in [(1, 21_890), (2, 35_420), (3, 57_312)] {
        assert!(
            calls(&runs, &format!("shop.FiveTest#recursion[{number}]"))
                .contains(&format!("recursion>fib>fib {count}"))
        );
    }
    assert!(
        calls(&runs, "shop.FiveTest#throwsThroughALibrary")
            .contains(&"throwsThroughALibrary>fib 1".to_owned())
    );
    assert!(
        failure(&runs, "shop.FiveTest$Inner#fails").ends_with(":33: expected: <2> but was: <1>")
    );
    assert!(outcomes(&runs).contains(&"shop.FiveTest#disabled Skipped".to_owned()));
}

#[test]
fn jacoco_sees_the_same_beside_the_probe() {
    let ((project, java), path) = (kitchen("8", ""), format!("{FOUR}:out"));
    project.shell(&format!(
        "{}/bin/jar xf /usr/share/java/org.jacoco.agent.jar jacocoagent.jar",
        script("jdk", &["8"])
    ));
    let agent = |file: &str| {
        format!("-javaagent:jacocoagent.jar=includes=shop.*,sessionid=s,destfile={file}")
    };
    Ran::of(project.command(&java).args([&agent("alone"), "-cp", &path, CORE, "shop.FourTest"]));
    let runs =
        project.record(&[], &[&java, &agent("beside"), "-cp", &path, CORE, "shop.FourTest"]).0;
    assert!(calls(&runs, "shop.FourTest#recursion").contains(&"recursion>fib>fib 176".to_owned()));
    // The file starts with a header and the session's times. The checksums of the classes follow.
    let [alone, beside] = ["alone", "beside"]
        .map(|file| std::fs::read(project.root.join(file)).unwrap().split_off(25));
    assert!(alone.len() > 50 && alone == beside);
}

#[test]
fn a_test_that_hangs_or_exits_keeps_its_lines() {
    let ((project, java), path) = (kitchen("17", ""), format!("{FOUR}:out"));
    for (body, outcome) in
        [("for (;;) Kitchen.leaf(1);", "TimedOut"), ("System.exit(Kitchen.leaf(1));", "Crashed")]
    {
        project.write(
            "T.java",
            format!(
                "package shop; public class T {{ @org.junit.Test public void t() {{ {body} }} }}"
            ),
        );
        project.shell(&format!("{java}c -cp {path} -d out T.java"));
        let (runs, ran) = project.record(&["--timeout=3"], &[&java, "-cp", &path, CORE, "shop.T"]);
        assert_eq!(outcomes(&runs), [format!("shop.T#t {outcome}")]);
        assert_eq!(lines(&runs, "shop.T#t", "Kitchen.leaf"), [30]);
        ran.says(3, "the process died in shop.T#t");
    }
}

#[test]
fn what_cannot_take_probes_runs_as_it_is() {
    let ((project, java), path) = (kitchen("17", "-g:none"), format!("{FOUR}:out"));
    project
        .etio(&["locate", "--", &java, "-cp", &path, CORE, "shop.FourTest"])
        .says(1, "no line tables");
    let huge = "n += n;\n".repeat(9000);
    project.write("T.java", format!("public class T {{ @org.junit.Test public void t() {{ huge(1); }}\nvoid huge(int n) {{ {huge} }} }}"));
    project.shell(&format!("{java}c -cp {path} -d out T.java"));
    let (runs, ran) = project.record(&[], &[&java, "-cp", &path, CORE, "T"]);
    assert_eq!(outcomes(&runs), ["T#t Passed"]);
    ran.says(0, "T.huge gets no coverage, since with instrumentation it would be too large");
}

#[test]
fn the_java_example_is_solved_under_maven() {
    let project = Project::of_example("durations");
    // Debian's packages make a repository of their own. Maven writes to it, so it gets a copy.
    project.shell("cp -rL /usr/share/maven-repo ../repository 2>/dev/null || true");
    let repository = format!("-Dmaven.repo.local={}/repository", project.home.path().display());
    let mut why = project.why_command(&[], &["mvn", "--offline", &repository, "test"]);
    let cause = only_cause(
        why.env("JAVA_HOME", script("jdk", &["17"])).env("MAVEN_OPTS", "-XX:TieredStopAtLevel=1"),
    );
    let hunk = "src/main/java/durations/Durations.java:33";
    project.assert_example_is_solved(
        &cause,
        "durations.DurationsTest#readsDays",
        "Durations.secondsIn",
        hunk,
    );
    assert_eq!(in_brief(&cause), format!(r#"{hunk} Durations.secondsIn("d"): 86400 -> 1440"#));
}

#[test]
fn a_divergence_has_values_that_were_read_without_the_projects_code() {
    let (project, home) = (Project::on("3.12"), script("jdk", &["17"]));
    project.git(&["init", "-qb", "main"]);
    project.write(".gitignore", "*.class\n").write(
        "Cart.java",
        "public class Cart extends java.util.ArrayList<Long> {
            final java.util.List<Long> prices = new java.util.ArrayList<>();
            void put(long price, int count) {
                for (int i = 0; i < count; i++) {
                    prices.add(price * 2);
                }
            }
            long total() { return prices.stream().mapToLong(it -> it).sum(); }
            public int size() { System.exit(3); return 0; }
            public int hashCode() { return size(); }
            public String toString() { return \"\" + size(); }
            public java.util.Iterator<Long> iterator() { size(); return null; }
        }",
    );
    project.write(
        "CartTest.java",
        "public class CartTest {
            @org.junit.Test public void sums() {
                Cart cart = new Cart();
                cart.put(5, 2);
                org.junit.Assert.assertEquals(20, cart.total());
            }
        }",
    );
    project.commit("Open");
    project.replace("Cart.java", "price * 2", "price * 3");
    let build = format!("{home}/bin/javac -J-XX:TieredStopAtLevel=1 -g -cp {FOUR} *.java");
    project.shell(&build);
    let (java, path) = (format!("{home}/bin/java"), format!("{FOUR}:."));
    let runner = [&java, "-cp", &path, CORE, "CartTest"];
    let cause = only_cause(&mut project.why_command(&["--no-callers", "--setup", &build], &runner));
    assert_eq!(in_brief(&cause), "Cart.java:5 Cart.prices: [10] -> [15]");
}

#[test]
fn gradle_runs_tests_again_that_it_takes_for_up_to_date() {
    let project = Project::of_fixtures("java");
    project.shell("mkdir -p src/main/java src/test/java; mv Kitchen.java src/main/java; mv FourTest.java src/test/java; rm FiveTest.java");
    project.write("settings.gradle", "").write(
        "build.gradle",
        format!("apply plugin: 'java'\ndependencies {{ testImplementation files('{FOUR}'.split(':')) }}\ntest {{ maxParallelForks = 2; ignoreFailures = true }}"),
    );
    let gradle = format!("{}/bin/gradle", script("gradle-home", &[]));
    let home = format!("--gradle-user-home={}/gradle", project.home.path().display());
    for _ in 0..2 {
        let runs = project.record(&[], &[&gradle, "--offline", "--no-daemon", &home, "test"]).0;
        assert!(
            calls(&runs, "shop.FourTest#recursion").contains(&"recursion>fib>fib 176".to_owned())
        );
        assert!(outcomes(&runs).contains(&"shop.FourTest$Prices#passes[1] Failed".to_owned()));
    }
}
