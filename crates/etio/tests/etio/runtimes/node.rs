//! JavaScript and TypeScript, under each real runner.

use std::path::Path;
use std::sync::Mutex;

use etio_runs::Runs;
use serde_json::json;

use super::{calls, failure, lines, outcomes, test};
use crate::divergence::in_brief;
use crate::project::{Project, assert_blames, hunks, only_cause, script};

const ABSENT_NAMES: &str = include_str!("../fixtures/node/absent-names.js");
const CART: &str = include_str!("../fixtures/node/cart.js");
const KITCHEN: &str = include_str!("../fixtures/node/kitchen.js");

struct Runner {
    /// On a busy machine, starting a child can take longer than a runner's usual limit.
    command: &'static [&'static str],
    /// It gives the tests of [`KITCHEN`] their names.
    header: &'static str,
}

const JEST: Runner = Runner {
    command: &["jest", "--coverage", "--testTimeout=60000"],
    header: "const before = beforeAll, retried = it; jest.retryTimes(1);",
};
const VITEST: Runner = Runner {
    command: &["vitest", "--globals", "--testTimeout=60000"],
    header: "const before = beforeAll, retried = (title, body) => it(title, { retry: 1 }, body);",
};
const MOCHA: Runner = Runner {
    command: &["mocha", "--timeout=0"],
    header: "const retried = (title, body) => it(title, body).retries(1);",
};
/// It has no retries, and excuses a test that is still to do.
const NODE_TEST: Runner = Runner {
    command: &["node", "--test"],
    header: "const { describe, it, before } = require('node:test'), retried = it.todo;",
};

impl Project {
    /// With the `current`, the `old` or the `oldest` versions of Node and the runners.
    fn with_node(mut self, versions: &str) -> Self {
        static INSTALLING: Mutex<()> = Mutex::new(());
        let _alone = INSTALLING.lock();
        let modules = Path::new(&script("node-env", &[versions])).join("node_modules");
        std::os::unix::fs::symlink(&modules, self.root.join("node_modules")).unwrap();
        self.bin = modules.join(".bin");
        self
    }

    fn of_node(versions: &str, manifest: serde_json::Value) -> Self {
        let project = Self::on("3.12").with_node(versions);
        project.git(&["init", "-qb", "main"]);
        project.write(".gitignore", "node_modules\ndist\n");
        project.write("package.json", manifest.to_string());
        project
    }
}

fn kitchen(versions: &str, runner: &Runner) -> Project {
    let jest = json!({ "setupFilesAfterEnv": ["./jest.setup.js", "./polyfills.js"] });
    let project = Project::of_node(versions, json!({ "jest": jest }));
    project.write("jest.setup.js", "").write("polyfills.js", "");
    let body = KITCHEN.split_once('\n').unwrap().1;
    let tests = format!("{} const cart = require('../cart.js');\n{body}", runner.header);
    project.write("cart.js", CART).write("test/cart.test.js", tests);
    project
}

fn id(titles: &str) -> String {
    format!("test/cart.test.js > {titles}")
}

#[track_caller]
fn assert_kitchen_is_recorded(runs: &Runs, runner: &Runner) {
    let late = if runner.header.contains("todo") { "Skipped" } else { "Passed" };
    let expected = [
        "cart > adds Passed",
        "cart > differs Failed",
        "cart > hides the probes Passed",
        "cart > skips Skipped",
        "cart > starts a child Passed",
        "cart > throws Failed",
        "cart > twice #2 Failed",
        "cart > twice Passed",
        "cart > waits Passed",
        "hook > is never reached Failed",
        &format!("luck > comes late {late}"),
    ];
    assert_eq!(outcomes(runs), expected.map(id), "{:?}: {:?}", runner.command, runs.warnings);
    assert_eq!(calls(runs, &id("cart > adds")), ["total 1", "total>price 2"]);
    assert_eq!(calls(runs, &id("cart > waits")), ["later 1", "later>price 1"]);
    assert_eq!(calls(runs, &id("cart > twice")), ["fib 1", "fib>fib 8"]);
    assert_eq!(calls(runs, &id("cart > starts a child")), ["price 1"]);
    // The line after the call that throws has not run.
    assert_eq!(lines(runs, &id("cart > throws"), "total"), [11]);
    for titles in ["cart > throws", "hook > is never reached"] {
        assert_eq!(failure(runs, &id(titles)), "RangeError at price:5: a price below zero");
    }
    let differs = failure(runs, &id("cart > differs"));
    assert!(differs.starts_with("AssertionError at differs:12"), "{differs}");
    assert!(differs.contains("4 !== 5"), "{differs}");
    let adds = test(runs, &id("cart > adds"));
    assert_eq!(adds.definition.map(|span| (span.first, span.last)), Some((6, 8)));
    let mut served = runs.traces(adds).flat_map(|trace| &trace.lines);
    assert!(served.any(|line| runs.function(line.function).name == "fib"));
    let is_test_code = |path| runs.files.iter().any(|file| file.path == path && file.holds_tests);
    assert_eq!(is_test_code("jest.setup.js"), runner.command[0] == "jest");
    assert!(!is_test_code("polyfills.js"));
    assert!(runs.versions.contains_key("node") && runs.versions.contains_key("@vitest/spy"));
}

#[test]
fn each_runner_is_recorded_in_its_current_version() {
    for runner in [JEST, VITEST, MOCHA, NODE_TEST] {
        let runs = kitchen("current", &runner).record(&[], runner.command).0;
        assert_kitchen_is_recorded(&runs, &runner);
    }
}

#[test]
fn each_runner_is_recorded_in_an_old_version() {
    for runner in [JEST, VITEST, MOCHA, NODE_TEST] {
        let runs = kitchen("old", &runner).record(&[], runner.command).0;
        assert_kitchen_is_recorded(&runs, &runner);
    }
}

#[test]
fn vitest_is_recorded_before_its_first_major_version() {
    let header =
        "const before = beforeAll, retried = (title, body) => it(title, body, { retry: 1 });";
    let runner = Runner { header, ..VITEST };
    let runs = kitchen("oldest", &runner).record(&[], runner.command).0;
    assert_kitchen_is_recorded(&runs, &runner);
}

/// Its test fails unless the rate is 2.
fn rates(header: &str) -> Project {
    let project = Project::of_node("current", json!({}));
    project.write(".gitignore", "node_modules\ncoverage\n");
    project.write("rate.js", "exports.rate = () => 3;\n");
    let test = "it('is two', () => require('assert').equal(require('../rate.js').rate(), 2));";
    project.write("test/rate.test.js", format!("{header}{test}")).commit("Open");
    project
}

#[test]
fn the_users_coverage_is_as_without_etio_and_lines_are_still_recorded() {
    let vitest =
        "vitest run --globals --coverage --coverage.reportOnFailure --coverage.reporter=lcovonly";
    let node = "mkdir -p coverage; node --test --experimental-test-coverage --test-reporter=lcov \
        --test-reporter-destination=coverage/lcov.info";
    for (header, script) in [
        ("", "jest --coverage --coverageProvider=v8 --coverageReporters=lcovonly"),
        ("", "c8 -r lcovonly mocha"),
        ("", vitest),
        (NODE_TEST.header, node),
    ] {
        let project = rates(header);
        project.sh(&format!("{script} || true"));
        let report = project.read("coverage/lcov.info");
        assert!(report.contains("SF:rate.js"), "{script}: {report}");
        project.sh("rm -r coverage");
        let runs = project.record(&[], &["sh", "-c", script]).0;
        assert_eq!(project.read("coverage/lcov.info"), report, "{script}");
        let called = calls(&runs, "test/rate.test.js > is two");
        assert!(called.contains(&"rate 1".to_owned()), "{script}: {called:?} {:?}", runs.warnings);
    }
}

#[test]
fn a_threshold_of_coverage_that_is_missed_fails_the_command() {
    let project = rates("");
    project.replace("rate.js", "3;", "2;\nexports.tax = () => 1;");
    let runs = project.record(&[], &["c8", "--100", "mocha"]).0;
    assert_eq!(outcomes(&runs), ["c8 --100 mocha Failed", "test/rate.test.js > is two Passed"]);
}

#[test]
fn in_a_rerun_a_test_does_not_pass_because_a_name_is_missing() {
    let project = Project::of_node("old", json!({}));
    project.write("cart.js", "exports.add = () => null.push(); exports.cart = {};");
    project.write("test/cart.test.js", ABSENT_NAMES);
    let case =
        "<testcase classname='test/cart.test.js' name='test/cart.test.js'><failure/></testcase>";
    project.write("report.xml", format!("<testsuite>{case}</testsuite>"));
    // A whole search would take ten times as long as this one launch.
    let as_rerun =
        r#"sed -i 's/"isRerun":false/"isRerun":true/' "$ETIO_PROBE"/*/etio/settings.json"#;
    for runner in ["jest", "mocha"] {
        let script = format!("{as_rerun}; {runner}");
        let runs = project.record(&["--junit=report.xml"], &["sh", "-c", &script]).0;
        let failures = runs.failing().filter_map(|test| test.failure.as_ref());
        let absent = failures.filter(|failure| failure.kind == "AbsentAtThisRevision");
        let messages = Vec::from_iter(absent.map(|failure| failure.message.clone()));
        let names = ["remove", "clear", "save", "load", "Full"];
        assert_eq!(messages, names.map(|name| format!("there is no {name} yet")), "{runner}");
        assert_eq!(runs.failing().count(), names.len() + 1, "{runner}");
    }
}

#[test]
fn a_report_chooses_the_tests_by_their_titles() {
    let project = kitchen("current", &MOCHA);
    let report = "<testsuite><testcase classname='cart' name='differs'><failure/></testcase>\
        <testcase classname='cart adds' name='cart adds'/></testsuite>";
    project.write("report.xml", report);
    let runs = project.record(&["--junit=report.xml"], MOCHA.command).0;
    assert_eq!(outcomes(&runs), ["cart > adds Passed", "cart > differs Failed"].map(id));
}

#[test]
fn a_chosen_test_runs_whatever_the_shard_and_loads_no_other_file() {
    let project = kitchen("current", &VITEST);
    project.write("test/other.test.js", "require('fs').writeFileSync('loaded', '');");
    let case = |name| {
        format!(
            "<testcase classname='test/cart.test.js' name='cart > {name}'><failure/></testcase>"
        )
    };
    let report = format!("<testsuite>{}{}</testsuite>", case("throws"), case("differs"));
    project.write("report.xml", report);
    let command = ["vitest", "run", "test", "--globals", "--shard", "2/2", "--bail=1"];
    let runs = project.record(&["--junit=report.xml"], &command).0;
    assert_eq!(outcomes(&runs), ["cart > differs Failed", "cart > throws Failed"].map(id));
    assert!(!project.root.join("loaded").exists());
}

#[test]
fn a_hang_an_exit_and_a_broken_file_each_count_in_their_worker() {
    let project = Project::of_node("current", json!({}));
    project.write("cart.js", CART).write("test/broken.js", "require('../nowhere');");
    project.write(
        "test/spin.js",
        "it('spins', () => require('../cart').spin());\nit('follows', () => {});",
    );
    let runs = project.record(&["--timeout=1"], &["mocha", "--parallel", "test/spin.js"]).0;
    assert_eq!(outcomes(&runs), ["test/spin.js > follows Passed", "test/spin.js > spins TimedOut"]);
    assert!(failure(&runs, "test/spin.js > spins").starts_with("Timeout at spin:23"));

    project.write("test/spin.js", "require('node:test')('quits', () => process.exit(0));");
    let runs = project.record(&[], NODE_TEST.command).0;
    assert_eq!(outcomes(&runs), ["test/broken.js Failed", "test/spin.js > quits Crashed"]);
    assert!(failure(&runs, "test/broken.js").contains("Cannot find module '../nowhere'"));
}

const TYPED_CART: &str = "\
interface Item {
  price: number;
}

export class Cart {
  total(items: Item[]): number {
    if (items.length > 2) {
      throw new RangeError('too many');
    }
    const count = items.length as number
    return items.map((item: Item) => item.price as number).length + count;
  }
}
";

fn typed_tests(runner: &str) -> String {
    format!(
        "import {{ it }} from '{runner}';\nimport {{ Cart }} from '../src/cart.js';\n\n\
         it('takes three', () => {{\n  new Cart().total([1, 2, 3].map((price) => ({{ price }})));\n\
         }});\n"
    )
}

fn typescript_settings() -> String {
    let options = json!({
        "module": "nodenext", "target": "es2022", "types": [], "isolatedModules": true,
        "noCheck": true, "noResolve": true, "sourceMap": true, "outDir": "dist",
    });
    json!({ "compilerOptions": options }).to_string()
}

#[test]
fn typescript_is_recorded_by_its_own_lines() {
    let jest = json!({ "preset": "ts-jest", "moduleNameMapper": { r"^(\..*)\.js$": "$1" } });
    for (runner, manifest, script) in [
        ("@jest/globals", json!({ "jest": jest }), "jest"),
        ("vitest", json!({ "type": "module" }), "vitest run --pool=threads --environment=jsdom"),
        ("node:test", json!({ "type": "module" }), "NODE_OPTIONS= tsx --test test/*.ts"),
        (
            "node:test",
            json!({ "type": "module" }),
            "sed -i s/cart.js/cart.ts/ test/*.ts; node --test",
        ),
    ] {
        let project = Project::of_node("current", manifest);
        project.write("tsconfig.json", typescript_settings()).write("src/cart.ts", TYPED_CART);
        project.write("test/cart.test.ts", typed_tests(runner));
        let runs = project.record(&[], &["sh", "-c", script]).0;
        let id = "test/cart.test.ts > takes three";
        assert_eq!(failure(&runs, id), "RangeError at Cart.total:8: too many", "{script}");
        assert_eq!(lines(&runs, id, "Cart.total"), [7, 8], "{script}");
        assert_eq!(test(&runs, id).definition.map(|it| (it.first, it.last)), Some((4, 6)));
    }
}

#[test]
fn an_ignored_build_is_made_again_for_each_revision() {
    let project = Project::of_node("current", json!({ "scripts": { "build": "node build.js" } }));
    // This stands for a compiler, at a tenth of the cost of tsc. The map is of one line.
    project.write(
        "build.js",
        "const fs = require('fs');
         fs.mkdirSync('dist', { recursive: true });
         const map = { version: 3, sources: ['../src/rate.js'], mappings: 'AAAA' };
         fs.writeFileSync('dist/rate.js.map', JSON.stringify(map));
         const comment = '//# sourceMapping' + 'URL=rate.js.map';
         fs.writeFileSync('dist/rate.js', fs.readFileSync('src/rate.js') + comment);",
    );
    project.write(
        "test/rate.js",
        "it('is two', () => require('assert').equal(require('../dist/rate').rate, 2));",
    );
    project.write("src/rate.js", "exports.rate = 2;\n").commit("Open");
    let culprit = project.replace("src/rate.js", "2", "3").commit("Raise");
    project.chores(1).sh("node build.js");
    let cause = only_cause(&mut project.why_command(&[], MOCHA.command));
    assert_blames(&cause, &culprit);
    assert_eq!(hunks(&cause), ["src/rate.js:1"]);
}

#[test]
fn an_installed_copy_of_the_projects_own_package_follows_each_revision() {
    let manifest = json!({ "dependencies": { "rate": "file:../rate" } });
    // The older script also starts a linter that is not installed.
    let scripts = json!({ "scripts": { "test": "standard && mocha shop/test.js" } });
    let project = Project::of_node("current", scripts);
    project.write("shop/package.json", manifest.to_string());
    project
        .write("shop/test.js", "it('is two', () => require('assert').equal(require('rate'), 2));");
    project.write("rate/index.js", "module.exports = 2;\n").commit("Open");
    let culprit = project.replace("rate/index.js", "2", "3").commit("Raise");
    project.replace("package.json", "standard && ", "").commit("Drop the linter");
    project.sh("mkdir shop/node_modules && cp -R rate shop/node_modules");
    let cause = only_cause(&mut project.why_command(&[], &["npm", "test"]));
    assert_blames(&cause, &culprit);
    assert_eq!(project.read("shop/node_modules/rate/index.js"), "module.exports = 3;\n");
}

#[test]
fn a_revision_whose_script_no_longer_works_runs_with_the_current_script() {
    let scripts = json!({ "scripts": { "test": "mocha --opts old.opts test.js" } });
    let project = Project::of_node("current", scripts);
    project.write("test.js", "it('is two', () => require('assert').equal(require('./rate'), 2));");
    project.write("rate.js", "module.exports = 2;\n").commit("Open");
    let culprit = project.replace("rate.js", "2", "3").commit("Raise");
    project.replace("package.json", "--opts old.opts ", "").commit("Upgrade Mocha");
    let cause = only_cause(&mut project.why_command(&[], &["npm", "test"]));
    assert_blames(&cause, &culprit);
    assert_eq!(hunks(&cause), ["rate.js:1"]);
}

#[test]
fn the_node_example_is_solved_although_its_tests_import_a_newer_name() {
    let project = Project::of_example("slugs").with_node("current");
    let cause = only_cause(&mut project.why_command(&[], &["npm", "test"]));
    let test = "test/slug.test.js > slug > keeps digits";
    project.assert_example_is_solved(&cause, test, "words", "src/slug.js:2");
    let words = r#"words("Top 10 tips"): ["top", "10", "tips"] -> ["top", "tips"]"#;
    assert_eq!(in_brief(&cause), format!("src/slug.js:2 {words}"));
}

#[test]
fn a_divergence_is_followed_through_promises_without_touching_getters_or_proxies() {
    let cart = "const touch = () => process.abort();
        const held = [new Proxy({}, { get: touch, ownKeys: touch, getPrototypeOf: touch }),
          { get lazy() { touch(); }, toString: touch, toJSON: touch, [Symbol.iterator]: touch }];
        class Cart {
          #sum = 0;
          *prices(list) { for (const price of list) yield price; }
          async total(list) {
            const [proxy, object] = held;
            if (!list) return proxy.a + object.lazy;
            for (const price of this.prices(list)) this.#sum += price;
            try { JSON.parse('{'); } catch { await null; }
            return this.#sum;
          }
        }
        exports.total = (list) => new Cart().total(list);";
    for Runner { command, header } in [JEST, MOCHA] {
        let project = Project::of_node("current", json!({}));
        let test = "it('sums', async () => {
              const sum = await require('../cart.js').total([1, 2]);
              require('node:assert').equal(sum, 3);
            });";
        project.write("test/cart.test.js", format!("{header}\n{test}"));
        project.write("cart.js", cart).commit("Open");
        project.replace("cart.js", "yield price", "yield -price");
        let cause = only_cause(&mut project.why_command(&[], &command[..1]));
        assert_eq!(in_brief(&cause), "cart.js:6 Cart.prices([1, 2]): 1 -> -1");
    }
}

#[test]
fn a_revision_that_lacks_a_snapshot_does_not_pass_by_writing_it() {
    let project = Project::of_node("old", json!({ "jest": { "snapshotResolver": "./where.js" } }));
    // Outside the tests' directories, the current snapshots are not backported to an old revision.
    project.write(
        "where.js",
        "exports.resolveSnapshotPath = (path) => path.replace('/test/', '/saved/');
         exports.resolveTestPath = (path) => path.replace('/saved/', '/test/');
         exports.testPathForConsistencyCheck = '/test/a.js';",
    );
    project.write("rate.js", "exports.rate = 3;");
    project.write(
        "test/rate.test.js",
        "it('is saved', () => expect(require('../rate').rate).toMatchSnapshot());",
    );
    project.commit("Open");
    let snapshot = "// Jest Snapshot v1, https://goo.gl/fbAQLP\n\nexports[`is saved 1`] = `2`;\n";
    project.write("saved/rate.test.js", snapshot).commit("Save what is right");
    let cause = only_cause(&mut project.why_command(&[], &["jest", "/test/"]));
    assert_ne!(cause["verdict"], "confirmed", "{cause:#}");
}
