//! TestNG, JUnit's class templates, and the settings of Surefire.

use std::fs;

use serde_json::json;

use super::jvm::{CORE, FOUR};
use super::{calls, failure, outcomes, test};
use crate::project::{Project, Ran, assert_blames, only_cause, script};

const QUICK_START: &str = "-XX:TieredStopAtLevel=1";
const CALC: &str = "src/main/java/a/Calc.java";
const TEST_NG: [&str; 3] = ["testng", "jcommander", "slf4j-api"];

/// A class path of the recent jars whose names begin so.
fn recent_jars(names: &[&str]) -> String {
    let files = fs::read_dir(script("java-runners", &[])).unwrap().map(Result::unwrap);
    let files = files.filter(|file| {
        names.iter().any(|name| file.file_name().to_string_lossy().starts_with(name))
    });
    Vec::from_iter(files.map(|file| file.path().display().to_string())).join(":")
}

fn java() -> String {
    format!("{}/bin/java", script("jdk", &["17"]))
}

/// The second commit breaks `Calc.add`, and is returned.
fn calculator(files: &[(&str, &str)]) -> (Project, String) {
    let project = Project::on("3.12");
    project.git(&["init", "-q"]);
    project.write(".gitignore", "target\n");
    project
        .write(CALC, "package a;\nclass Calc { static int add(int a, int b) { return a + b; } }");
    for (path, text) in files {
        project.write(path, text);
    }
    project.commit("Add");
    let culprit = project.replace(CALC, "a + b", "a - b").commit("Subtract");
    (project, culprit)
}

/// The cause that is found with `java`, where each revision is compiled by itself.
fn why_with_java(project: &Project, jars: &str, words: &[&str]) -> serde_json::Value {
    let java = java();
    let build = format!("{java}c -J{QUICK_START} -nowarn -cp {jars} -d target src/*/java/a/*.java");
    project.sh(&build);
    let path = format!("{jars}:target");
    let runner = [&[&java, QUICK_START, "-cp", &path], words].concat();
    let options = ["--no-callers", "--reruns=0", "--setup", &build];
    only_cause(&mut project.why_command(&options, &runner))
}

#[test]
fn testng_6_and_7_are_followed_test_by_test() {
    let project = Project::of_fixtures("java");
    let java = java();
    let debian = "/usr/share/java/testng.jar:/usr/share/java/jcommander.jar";
    project.sh(&format!("{java}c -J{QUICK_START} -cp {debian} -d out Kitchen.java SuiteNg.java"));
    for jars in [debian, &recent_jars(&TEST_NG)] {
        let path = format!("{jars}:out");
        let start = [&java, QUICK_START, "-cp", &path, "org.testng.TestNG"];
        let classes =
            ["-usedefaultlisteners", "false", "-testclass", "shop.SuiteNg,shop.SuiteNg$Closed"];
        let policy = ["-configfailurepolicy", "continue"];
        let runs = project.record(&[], &[&start[..], &classes, &policy].concat()).0;
        assert_eq!(
            outcomes(&runs).join(", ").replace("shop.SuiteNg", ""),
            "#compares[0] Passed, #compares[1] Failed, #expects Passed, #prepares Passed, \
             #repeats Failed, #repeats[1] Passed, #retries Passed, $Closed Failed, \
             $Closed#waits Skipped",
            "{jars}"
        );
        let compares = "shop.SuiteNg#compares[1]";
        assert!(failure(&runs, compares).ends_with("compares:32: expected [3] but found [2]"));
        assert_eq!(calls(&runs, "shop.SuiteNg#expects"), ["expects 1"]);
        assert_eq!(test(&runs, compares).setups.len(), 1);
    }
}

#[test]
fn a_testng_test_runs_again_with_those_that_it_depends_on() {
    let tests = r#"package a;
        import org.testng.annotations.Test;
        public class CalcTest {
            int two;
            @Test public void prepares() { two = 2; }
            @Test(dependsOnMethods = "prepares")
            public void adds() { org.testng.Assert.assertEquals(Calc.add(1, two), 3); }
            @Test public void isForToday() { if (Calc.add(1, 2) == 3) Runtime.getRuntime().halt(1); }
        }"#;
    let (project, culprit) = calculator(&[("src/test/java/a/CalcTest.java", tests)]);
    let words = ["org.testng.TestNG", "-usedefaultlisteners", "false", "-testclass", "a.CalcTest"];
    let cause = why_with_java(&project, &recent_jars(&TEST_NG), &words);
    assert_blames(&cause, &culprit);
    assert_eq!(cause["suspects"][0]["function"], "Calc.add");
}

#[test]
fn a_test_of_a_class_template_runs_again_alone() {
    let tests = r#"package a;
        import java.util.stream.Stream;
        import org.junit.jupiter.api.*;
        import org.junit.jupiter.api.extension.*;
        import org.junit.platform.engine.discovery.DiscoverySelectors;
        import org.junit.platform.launcher.core.*;
        @ClassTemplate @ExtendWith(CalcTest.Twice.class)
        @TestMethodOrder(MethodOrderer.MethodName.class)
        public class CalcTest {
            @Test void aForToday() { if (Calc.add(1, 2) == 3) Runtime.getRuntime().halt(1); }
            @Test void adds() { Assertions.assertEquals(3, Calc.add(1, 2)); }
            static class Twice implements ClassTemplateInvocationContextProvider {
                public boolean supportsClassTemplate(ExtensionContext it) { return true; }
                public Stream<ClassTemplateInvocationContext>
                        provideClassTemplateInvocationContexts(ExtensionContext it) {
                    return Stream.of(1, 2).map(number -> new ClassTemplateInvocationContext() {});
                }
            }
            public static void main(String[] words) {
                var request = LauncherDiscoveryRequestBuilder.request();
                request.selectors(DiscoverySelectors.selectClass(CalcTest.class));
                LauncherFactory.create().execute(request.build());
            }
        }"#;
    let (project, culprit) = calculator(&[("src/test/java/a/CalcTest.java", tests)]);
    let jars = recent_jars(&["junit-jupiter", "junit-platform", "opentest4j"]);
    let cause = why_with_java(&project, &jars, &["a.CalcTest"]);
    assert_blames(&cause, &culprit);
    assert_eq!(cause["tests"], json!(["a.CalcTest#adds[1]", "a.CalcTest#adds[2]"]));
}

#[test]
fn the_tests_after_one_that_ends_the_jvm_get_a_further_launch() {
    let tests = "package a;
        import org.junit.*;
        @FixMethodOrder(org.junit.runners.MethodSorters.NAME_ASCENDING)
        public class CalcTest {
            @Test public void first() { Calc.add(1, 2); }
            @Test public void second() { System.exit(1); }
            @Test public void third() { Assert.assertEquals(3, Calc.add(1, 2)); }
        }";
    let project = calculator(&[("src/test/java/a/CalcTest.java", tests)]).0;
    let java = java();
    project.sh(&format!("{java}c -J{QUICK_START} -cp {FOUR} -d target src/*/java/a/*.java"));
    let runner = [&java, QUICK_START, "-cp", &format!("{FOUR}:target"), CORE, "a.CalcTest"];
    let runs = project.record(&["--experiments=1"], &runner).0;
    assert_eq!(
        outcomes(&runs).join(", ").replace("a.CalcTest#", ""),
        "first Passed, second Crashed, third Failed"
    );
}

const POM: &str = "<project>
  <modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
  </properties>
  <dependencies><dependency>
    <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
  </dependency></dependencies>
  <build><plugins><plugin>
    <artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version>
    <configuration>
      <rerunFailingTestsCount>1</rerunFailingTestsCount><forkCount>0</forkCount>
    </configuration>
    <executions><execution>
      <id>later</id><goals><goal>test</goal></goals>
      <configuration>
        <includes><include>**/*IT.java</include></includes>
        <systemPropertyVariables><two>2</two></systemPropertyVariables>
      </configuration>
    </execution></executions>
  </plugin></plugins></build>
</project>";

#[test]
fn surefire_excuses_a_flake_and_runs_a_test_again_in_its_own_execution() {
    let flake = "package a; public class FlakeTest {
        static int runs;
        @org.junit.Test public void warmsUp() { org.junit.Assert.assertTrue(runs++ > 0); }
    }";
    let integration = r#"package a; public class CalcIT {
        @org.junit.Test public void adds() {
            org.junit.Assert.assertEquals(3, Calc.add(1, Integer.getInteger("two")));
        }
    }"#;
    let (project, culprit) = calculator(&[
        ("pom.xml", POM),
        ("src/test/java/a/FlakeTest.java", flake),
        ("src/test/java/a/CalcIT.java", integration),
    ]);
    project.sh("cp -rL /usr/share/maven-repo ../repository 2>/dev/null || true");
    let repository = format!("-Dmaven.repo.local={}/repository", project.home.path().display());
    let options = ["--no-callers", "--reruns=0", "--experiments=0"];
    let mut why = project.why_command(&options, &["mvn", "--offline", &repository, "test"]);
    why.env("JAVA_HOME", script("jdk", &["17"])).env("MAVEN_OPTS", QUICK_START);
    let answer = Ran::of(&mut why).json();
    assert_eq!(answer["failures"].as_array().unwrap().len(), 1, "{answer:#}");
    assert_eq!(answer["failures"][0]["tests"], json!(["a.CalcIT#adds"]));
    assert_blames(&answer["failures"][0], &culprit);
}
