//! `etio callgraph` on compiled programs, and beside what they really do.

use serde_json::{Value, json};

use crate::project::*;

const PROGRAMS: [&str; 8] =
    ["Containers", "Escape", "Lambdas", "Memory", "Platform", "Slides", "Texts", "Threads"];

impl Project {
    /// The programs that `etio-callgraph` is tested on, in `out`, with their JDK on the path.
    fn of_classes(names: &[&str]) -> Self {
        let mut project = Self::on("3.12");
        project.bin = format!("{}/bin", script("jdk", &["17"])).into();
        let dir = format!("{WORKSPACE}/crates/etio-callgraph/tests/callgraph/java/8");
        let sources = Vec::from_iter(names.iter().map(|name| format!("{name}.java")));
        for source in &sources {
            project.write(source, std::fs::read(format!("{dir}/{source}")).unwrap());
        }
        Ran::of(project.command("javac").args(["-nowarn", "-d", "out"]).args(sources)).succeeded();
        project
    }

    fn callgraph(&self, words: &[&str]) -> Ran {
        self.etio(&[&["callgraph", "out"], words].concat())
    }

    fn record_main(&self, class: &str) {
        let case = json!({"name": class, "command": ["java", "-cp", "out", class]});
        self.write("cases", case.to_string());
        self.etio(&["record", "-o", "runs", "--cases", "cases"]).succeeded();
    }
}

#[test]
fn every_format_has_the_callbacks_of_the_slides() {
    let project = Project::of_classes(&["Slides"]);
    let text = project.callgraph(&[]).succeeded();
    assert!(text.contains("Slides.java:9\n  -> Slides$A.toString()  callback via"), "{text}");
    let edges =
        project.callgraph(&["--format=json", "--callers=B.toString"]).json()["edges"].take();
    assert_eq!(edges.as_array().unwrap().len(), 1);
    assert_eq!(edges[0]["from"], "Slides.appendB()Ljava/lang/StringBuffer;");
    assert_eq!(edges[0]["kind"], "callback");
    for (format, word) in [("--format=csv", ",callback,"), ("--format=dot", "label=callback")] {
        assert_eq!(project.callgraph(&[format]).succeeded().matches(word).count(), 2);
    }
    let whole = project.callgraph(&["--format=jcg"]).json();
    let is_library = |it: &Value| it["method"]["name"] == "valueOf";
    assert!(whole["reachableMethods"].as_array().unwrap().iter().any(is_library));
    project.callgraph(&["--callers=apendA"]).says(1, "did you mean");
    project.callgraph(&["--transitive"]).says(2, "needs --callers");
}

#[test]
fn the_page_opens_one_method_at_a_time() {
    let project = Project::of_classes(&["Slides"]);
    let statements = r#"
expect(page.locator(".explorer h3")).to_have_text("Slides.main(String[])")
page.get_by_label("Find a method").fill("appendb")
page.keyboard.press("Enter")
page.locator(".callees summary").press("Enter")
expect(page.locator(".callees .steps li").last).to_have_text("String.valueOf(Object)")
page.locator(".callees a").last.press("Enter")
expect(page.locator(".callers a")).to_have_text("Slides.appendB()")
page.evaluate("history.back()")
expect(page.locator(".explorer h3")).to_have_text("Slides.appendB()")
page.get_by_label("Find a method").fill("shop.Old.unused")
page.keyboard.press("Enter")
expect(page.locator(".explorer h3")).to_have_text("Old.unused()")
expect(page.locator(".explorer .note")).to_contain_text("It is unreachable")
"#;
    project.shown(&["callgraph", "out"], "html");
    let mut graph: serde_json::Value =
        serde_json::from_str(&project.read("../result.json")).unwrap();
    let mut unused = graph["methods"][0].clone();
    unused["name"] = "shop/Old.unused()V".into();
    unused["reachable"] = false.into();
    graph["methods"].as_array_mut().unwrap().push(unused);
    project
        .browse(&project.write("../result.json", graph.to_string()).saved_as("html"), statements);
}

#[test]
fn the_possibly_reachable_are_counted_beside_the_unreachable_and_listed_apart() {
    let project = Project::of_classes(&["Slides"]);
    project.write(
        "Shop.java",
        r#"public class Shop {
            public String toString() { return ""; }
            void unused() {}
            public static void main(String[] words) { new Shop(); }
        }"#,
    );
    Ran::of(project.command("javac").args(["-d", "shop", "Shop.java"])).succeeded();
    let ask = |words: &[&str]| project.etio(&[&["callgraph", "shop"], words].concat());
    let text = ask(&["--unreachable"]).succeeded();
    assert!(text.contains("Shop.unused()") && !text.contains("toString"), "{text}");
    assert!(text.contains("possibly reachable: 1 other method"), "{text}");
    let answer = ask(&["--unreachable", "--format=json"]).json();
    assert_eq!(answer["methods"].as_array().unwrap().len(), 1);
    assert_eq!(answer["possibly_reachable"][0]["reason"], "callback");
    for words in [
        &["--possibly-reachable"][..],
        &["--possibly-reachable", "--format=csv"],
        &["--callers=toString"],
    ] {
        let text = ask(words).succeeded();
        assert!(text.contains("overrides a method of java.lang.Object"), "{text}");
        assert!(!text.contains("unused"), "{text}");
    }
}

#[test]
fn what_runs_lies_within_the_graph() {
    let project = Project::of_classes(&PROGRAMS);
    let mut callbacks = 0;
    for class in PROGRAMS {
        project.record_main(class);
        let check =
            &project.callgraph(&["--main", class, "--runs=runs", "--format=json"]).json()["check"];
        assert_eq!(check["missed"], json!([]), "{class}");
        callbacks += check["callbacks"].as_u64().unwrap();
    }
    assert!(callbacks > 0, "the runs must have callbacks to check");
}

#[test]
fn reflection_that_no_constant_names_is_reported_and_can_be_taken_from_a_run() {
    let project = Project::of_classes(&["Slides"]);
    project.write(
        "Hidden.java",
        r#"public class Hidden {
            public static void secret() { Slides.main(null); }
            public static void main(String[] words) throws Exception {
                Class.forName(reverse("neddiH")).getMethod(reverse("terces")).invoke(null);
            }
            static String reverse(String text) { return new StringBuilder(text).reverse().toString(); }
        }"#,
    );
    Ran::of(project.command("javac").args(["-cp", "out", "-d", "out", "Hidden.java"])).succeeded();
    project.record_main("Hidden");
    let text = project.callgraph(&["--main=Hidden", "--runs=runs"]).succeeded();
    assert!(text.contains("not predicted: Hidden.main(String[]) -> Hidden.secret()"), "{text}");
    let words =
        ["--main=Hidden", "--runs=runs", "--trust-runs", "--path", "Hidden.main", "A.toString"];
    assert!(project.callgraph(&words).succeeded().contains("in 4 calls"));
}
