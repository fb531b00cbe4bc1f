//! HTML in a real browser, Markdown through GitHub's parser, and SARIF against its schema.

use serde_json::{Value, json};

use crate::project::*;

/// All that could pass for markup somewhere.
const HOSTILE: &str =
    "=1 </script><img src=x onerror=alert(1)> \u{1b}[2J ``` `@name #12 GH-12 [a](b) |{0}";
const MARKUP: &str = "</script><img src=x onerror=alert(1)>";

impl Project {
    #[track_caller]
    pub(crate) fn check(&self, program: &str, words: &[&str]) -> String {
        let program = format!("{}/{program}", script("browser-env", &[]));
        Ran::of(self.command(&program).args(words)).succeeded()
    }

    /// Saves the result as `../result.json`, and gives it in another format.
    #[track_caller]
    pub(crate) fn shown(&self, words: &[&str], format: &str) -> String {
        self.etio(&[&["--format=json", "-o", "../result.json"], words].concat()).succeeded();
        self.saved_fits_its_schema().succeeded();
        self.saved_as(format)
    }

    fn saved_fits_its_schema(&self) -> Ran {
        let saved: Value = serde_json::from_str(&self.read("../result.json")).unwrap();
        self.etio(&["schema", saved["kind"].as_str().unwrap(), "-o", "../schema.json"]).succeeded();
        let program = format!("{}/bin/check-jsonschema", script("browser-env", &[]));
        Ran::of(self.command(&program).args(["--schemafile", "../schema.json", "../result.json"]))
    }

    #[track_caller]
    pub(crate) fn saved_as(&self, format: &str) -> String {
        self.etio(&["report", "../result.json", "--format", format]).succeeded()
    }

    #[track_caller]
    pub(crate) fn browse(&self, html: &str, statements: &str) -> String {
        let browse = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/etio/fixtures/browse.py");
        self.write("../page.html", html).check("bin/python", &[browse, "../page.html", statements])
    }

    #[track_caller]
    pub(crate) fn valid_sarif(&self, text: &str) -> Value {
        let schema = format!("{}/sarif.json", script("browser-env", &[]));
        self.write("../log.json", text).check(
            "bin/check-jsonschema",
            &["--regex-variant=python", "--schemafile", &schema, "../log.json"],
        );
        serde_json::from_str::<Value>(text).unwrap()["runs"][0]["results"].clone()
    }

    fn as_github_shows(&self, markdown: &str) -> String {
        let render = "import cmarkgfm; print(cmarkgfm.github_flavored_markdown_to_html(open('../page.md').read(), 1 << 17))";
        self.write("../page.md", markdown).check("bin/python", &["-c", render])
    }
}

/// The subject, the path, the test's name and the source line are all hostile.
fn hostile_shop() -> Project {
    let project = Project::shop();
    let path = "shop/=<img src=x onerror=alert(1)>`@name.py";
    let test = format!(
        "import pytest, runpy\ntotal = runpy.run_path({path:?})['total']\n\
         @pytest.mark.parametrize('name', [{:?}])\ndef test_total(name): assert total([1, 2, 3]) == 6, name\n\
         def test_none(): assert total([]) == 0\n",
        HOSTILE.replace('\u{1b}', "")
    );
    project.write(path, GOOD).write("tests/test_cart.py", test).commit("Test");
    project.write(path, BAD.replace(")\n", &format!(")  # {HOSTILE}\n"))).commit(HOSTILE);
    project
}

#[test]
fn untrusted_text_stays_text_in_every_format() {
    let project = hostile_shop();
    let why = [&["why", "--"][..], &PYTEST].concat();
    let locate = [&["locate", "--"][..], &PYTEST].concat();
    for words in [&why[..], &locate, &["diff", "HEAD"], &["changes"], &["origin", "HEAD"]] {
        let (html, markdown) = (project.shown(words, "html"), project.saved_as("markdown"));
        let (text, on_github) = (project.browse(&html, ""), project.as_github_shows(&markdown));
        assert!(
            text.contains("<img src=x onerror=alert(1)>") && !html.contains('\u{1b}'),
            "{text}"
        );
        assert!(
            !["<img", "</script", "<a ", "\u{1b}"].iter().any(|it| on_github.contains(it)),
            "{on_github}"
        );
        // A forge finds mentions only outside code.
        let prose = on_github.split("</code>").map(|it| it.split("<code").next().unwrap());
        assert!(
            prose.clone().all(|it| !["@name", "#12", "GH-12"].iter().any(|link| it.contains(link))),
            "{on_github}"
        );
        assert!(!html.contains("<a href=\"http"), "{html}");
        project.valid_sarif(&project.saved_as("sarif"));
        assert!(!project.saved_as("text").contains('\u{1b}'));
        let annotations = project.saved_as("github");
        assert!(annotations.lines().all(|it| it.starts_with("::") && !it.contains('\u{1b}')));
        assert!(!project.etio(words).succeeded().contains('\u{1b}'));
    }
    let sarif = project.valid_sarif(&project.shown(&why, "sarif"));
    let text = sarif[0]["message"]["text"].as_str().unwrap();
    assert!(text.contains(MARKUP) && text.contains(r"\[a\](b) |{{0}}"), "{text}");
    assert_eq!(
        sarif[0]["locations"][0]["physicalLocation"],
        json!({
            "artifactLocation": {"uri": "shop/%3D%3Cimg%20src%3Dx%20onerror%3Dalert%281%29%3E%60%40name.py"},
            "region": {"startLine": 2},
        })
    );
    assert!(
        project
            .etio(&["origin", "HEAD", "--format=csv"])
            .succeeded()
            .lines()
            .all(|it| !it.contains(",="))
    );
}

#[test]
fn the_page_of_a_cause_has_its_verdict_first_and_works_by_keyboard() {
    let project = Project::shop();
    let culprit = project.chores(3).break_cart();
    let html = project.chores(2).shown(&[&["why", "--"][..], &UNITTEST].concat(), "html");
    let statements = r#"
ground = lambda: page.evaluate("getComputedStyle(document.body).backgroundColor")
light = ground()
page.keyboard.press("Tab")
page.keyboard.press("Enter")
assert ground() != light
expect(page.locator(".timeline .marked b")).to_have_text("fails")
expect(page.locator(".diff .new")).to_have_text("    return sum(prices[:2])")
expect(page.locator(".code .marked .keyword").first).to_have_text("return")
expect(page.locator(".graph text")).to_contain_text(["1 | 0"])
page.locator("summary").press("Enter")
expect(page.locator("pre")).to_be_visible()
page.locator("td a", has_text="total").press("Enter")
expect(page.locator(":target")).to_contain_text("return sum(prices[:2])")
old, new = (page.locator(f".diff .{side}").bounding_box() for side in ("old", "new"))
assert (old["x"] == new["x"] and old["y"] < new["y"]) if is_narrow else old["y"] == new["y"]
"#;
    assert!(project.browse(&html, statements).starts_with(&format!("Broken by {culprit:.7}")));
    assert!(project.saved_as("text").contains("Reverting this change fixes the test"));
    assert!(project.saved_as("markdown").starts_with(&format!("## Broken by `{culprit:.7}`")));
}

#[test]
fn commits_and_places_link_to_the_forge_and_the_culprit_in_a_merge_is_on_the_timeline() {
    let project = Project::shop();
    project.git(&["remote", "add", "origin", "https://me:hunter2hunter2@github.com/team/shop.git"]);
    project.chores(1).git(&["checkout", "-qb", "topic"]);
    let culprit = project.break_cart();
    project.chores(1).git(&["checkout", "-q", "main"]);
    project.merge("topic", "Merge pull request #7 from team/topic");
    let html = project.shown(&[&["why", "--"][..], &UNITTEST].concat(), "html");
    let statements = format!(
        r#"
expect(page.locator(".timeline .marked code")).to_have_text("{culprit:.7}")
assert copied(page.locator(".verdict h2 button")) == "{culprit}"
expect(page.locator("h1")).to_contain_text("in team/shop")
"#
    );
    project.browse(&html, &statements);
    let on_github = project.as_github_shows(&project.saved_as("markdown"));
    for page in ["pull/7", &format!("commit/{culprit}"), &format!("blob/{culprit}/shop/cart.py#L2")]
    {
        let link = format!("href=\"https://github.com/team/shop/{page}\"");
        assert!(html.contains(&link) && on_github.contains(&link), "{link} in {on_github}");
    }
    assert!(!project.read("../result.json").contains("hunter2"));
}

#[test]
fn the_patch_applies_from_the_page_and_from_the_markdown() {
    for ending in ["\n", "\r\n"] {
        let source = |text: &str| text.trim_end().replace("    ", "\t").replace('\n', ending);
        let project = Project::shop();
        project.write("shop/cart.py", source(GOOD)).commit("Use tabs");
        project.write("shop/cart.py", source(BAD)).commit("Add only two");
        let html = project.shown(&[&["why", "--"][..], &UNITTEST].concat(), "html");
        let applies = |script: &str| {
            project.sh(script);
            assert_eq!(project.read("shop/cart.py"), source(GOOD), "{script}");
            project.git(&["checkout", "-q", "."]);
        };
        let statements = r#"
import subprocess
patch = copied(page.get_by_role("button", name="Copy the patch")).encode()
subprocess.run(["git", "apply", "--check"], input=patch, check=True)
open("../copied.patch", "wb").write(patch)
"#;
        project.browse(&html, statements);
        applies("git apply ../copied.patch");

        let markdown = project.saved_as("markdown");
        let fenced = markdown.rsplit("```diff\n").next().unwrap().split("```").next().unwrap();
        project.write("../raw.patch", fenced);
        applies("git apply ../raw.patch");

        // What a reader copies from the rendered comment: the patch, or for CRLF its command.
        let rendered = project.as_github_shows(&markdown);
        let block = |start: &str| {
            let rest = &rendered[rendered.find(start)?..];
            Some(rest.split("</code>").next()?.to_owned())
        };
        match block("echo ") {
            Some(command) => applies(&command),
            None => {
                project.write("../rendered.patch", block("diff --git").unwrap());
                applies("git apply ../rendered.patch");
            }
        }
    }
}

#[test]
fn a_bar_leads_to_exactly_its_rows_and_none_is_left_out() {
    let project = Project::shop();
    project.break_cart();
    let mut result = project.etio(&["changes", "--format=json"]).json();
    let names = Vec::from_iter((0..25).map(|number| format!("add-if{}", "-x".repeat(number))));
    let with = |template: &Value, key: &str, name: &String| {
        let mut item = template.clone();
        item[key] = json!(name);
        item
    };
    let total = json!({"instances": 1});
    result["instances"] =
        names.iter().map(|it| with(&result["instances"][0], "pattern", it)).collect();
    result["patterns"] = names.iter().map(|it| with(&total, "name", it)).collect();
    project.write("../result.json", result.to_string());
    let statements = format!(
        r#"
rows, box = page.locator("tbody tr"), page.get_by_role("searchbox")
expect(page.locator(".chart dt a")).to_have_count(25)
expect(page.get_by_text("5 more")).to_be_visible()
page.locator(".chart dt a").first.click()
expect(rows).to_have_count(1)
page.evaluate("history.back()")
expect(box).to_have_value("")
expect(rows).to_have_count(20)
box.fill("{}")
expect(page.get_by_role("status")).to_have_text("20 of 25")
"#,
        project.head()
    );
    project.browse(&project.saved_as("html"), &statements);
}

#[test]
fn a_selection_in_a_diff_stays_on_its_side() {
    let project = Project::shop();
    project
        .write("shop/cart.py", "def total(items):\n    count = 1\n    return count\n")
        .commit("Count");
    let statements = r#"
lines = page.locator(".diff .new")
selected = page.evaluate("""([first, last]) => {
  getSelection().setBaseAndExtent(first, 0, last, 1);
  return getSelection().toString();
}""", [lines.first.element_handle(), lines.last.element_handle()])
assert selected.split() == "def total(items): count = 1 return count".split(), selected
expect(page.get_by_text("Marked code is")).to_be_visible()
"#;
    project.browse(&project.shown(&["diff", "HEAD"], "html"), statements);
}

#[test]
fn a_whole_history_is_shown_with_its_repository_and_range() {
    let project = Project::shop();
    project.break_cart();
    project.write("shop/cart.py", GOOD).commit("Fix the total");
    let html = project.shown(&["origin", "--all", "main"], "html");
    let text =
        project.browse(&html, r#"expect(page.locator("h1")).to_contain_text("the shop, main")"#);
    for shown in [text, project.saved_as("text")] {
        assert!(shown.contains("Files behind the most fixes"), "{shown}");
    }
}

#[test]
fn a_saved_result_gives_the_same_page_as_the_run_did() {
    let project = Project::shop();
    project.break_cart();
    project.write("../graphs", "t # 1\nv 0 a\nv 1 b\ne 0 1 x\ne 1 1 y\n").record(&[], &UNITTEST);
    for words in [
        &[&["why", "--"][..], &UNITTEST].concat()[..],
        &["locate", "../runs"],
        &["diff", "HEAD"],
        &["changes"],
        &["origin", "--all"],
        &["subgraphs", "../graphs", "--support=1"],
        &["flags", "c"],
    ] {
        let first = project.etio(&[&["--format=html"], words].concat()).succeeded();
        assert_eq!(project.shown(words, "html"), first, "{words:?}");
        assert!(!project.saved_as("text").trim().is_empty(), "{words:?}");
    }
    project.etio(&["report", "../result.json", "--format=sarif"]).says(1, "`flags` has no SARIF");
    project.etio(&["flags", "c", "--format=sarif"]).says(2, "it has text, json, markdown, html");
    project.write("../result.json", r#"{"schema": 2, "kind": "why", "warnings": []}"#);
    project.etio(&["report", "../result.json"]).says(1, "upgrade etio");
    project.etio(&["report", "shop/cart.py"]).says(1, "not a complete result of");
}

#[test]
fn a_schema_takes_real_results_and_refuses_others() {
    let project = Project::shop();
    let culprit = project.break_cart();
    let fix = project.write("shop/cart.py", GOOD).commit("Repair");
    project.write("../truth.csv", format!("fix,inducing\n{fix},{culprit}\n"));
    let record = [&["record", "--format=json", "-o", "../runs", "--"][..], &UNITTEST].concat();
    for words in [
        &record[..],
        &["doctor", "--format=json"],
        &["eval", "origin", "--truth=../truth.csv", "--format=json"],
    ] {
        project.write("../result.json", project.etio(words).succeeded());
        project.saved_fits_its_schema().succeeded();
    }
    let mut result = project.etio(&["origin", "HEAD", "--format=json"]).json();
    result["fixes"][0]["verdict"] = json!("perhaps");
    let refusal = project.write("../result.json", result.to_string()).saved_fits_its_schema();
    assert!(refusal.out.contains("$.fixes[0].verdict"), "{}", refusal.out);
}

#[test]
fn ten_thousand_rows_are_filtered_and_sorted_and_cut_to_each_forges_limit() {
    let project = Project::shop();
    project.break_cart();
    let mut result = project.etio(&["changes", "--format=json"]).json();
    let instance = |line| {
        let mut instance = result["instances"][0].clone();
        instance["line"] = json!(line);
        instance
    };
    result["instances"] = (1..=10_000).map(instance).collect();
    project.write("../result.json", result.to_string());
    let statements = r#"
rows = page.locator("tbody tr")
expect(rows).to_have_count(20)
page.get_by_text("Show more").click()
expect(rows).to_have_count(220)
for _ in "up", "down":
    page.get_by_role("button", name="Place").press("Enter")
expect(rows.first).to_contain_text("cart.py:10000")
page.get_by_role("searchbox").fill("cart.py:777")
expect(page.get_by_role("status")).to_have_text("11 of 11")
"#;
    project.browse(&project.saved_as("html"), statements);
    assert!(project.saved_as("markdown").contains("And 9990 more."));
    let sarif: Value = serde_json::from_str(&project.saved_as("sarif")).unwrap();
    assert_eq!(sarif["runs"][0]["results"].as_array().unwrap().len(), 5000);
}

#[test]
fn completions_and_manual_pages_know_the_flags() {
    let project = Project::on("3.12");
    project.write("etio.bash", project.etio(&["completions", "bash"]).succeeded());
    let complete = ". ./etio.bash; COMP_WORDS=(etio why --bud); COMP_CWORD=2; _etio etio --bud why; echo $COMPREPLY";
    assert_eq!(Ran::of(project.command("bash").args(["-c", complete])).succeeded(), "--budget\n");
    project.etio(&["manual", "man"]).succeeded();
    assert!(project.read("man/etio-why.1").contains(r"\-\-budget"));
}
