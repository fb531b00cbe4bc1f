//! Private files and secrets reach no result, runs file, patch or cache.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::project::*;

const SECRET: &str = "hunter2-Zq81xKw0";
const CART: &str = "shop/cart.py";

fn cache(project: &Project) -> PathBuf {
    project.home.path().join("cache/etio")
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

/// etio with a cache of its own, and a token in its environment.
fn etio(project: &Project, words: &[&str], runner: &[&str]) -> Command {
    let dashes = if runner.is_empty() { &[][..] } else { &["--"] };
    let mut command = project.etio_command(&[words, dashes, runner].concat());
    command.env("XDG_CACHE_HOME", project.home.path().join("cache"));
    command.env("API_TOKEN", "token-4f9a7c1e");
    command
}

#[track_caller]
fn assert_hidden(text: &str) {
    for secret in ["hunter2", "Zq81xKw0", "4f9a7c1e"] {
        assert!(!text.contains(secret), "{text}");
    }
}

/// Checks all that the command prints and caches, and gives its standard output.
#[track_caller]
fn run(project: &Project, words: &[&str], runner: &[&str]) -> String {
    let ran = Ran::of(&mut etio(project, words, runner));
    assert_hidden(&ran.err);
    assert_hidden(&ran.out);
    if cache(project).exists() {
        files(&cache(project)).values().for_each(|it| assert_hidden(&String::from_utf8_lossy(it)));
    }
    ran.succeeded()
}

#[track_caller]
fn why(project: &Project, options: &[&str], runner: &[&str]) -> Value {
    let answer = run(project, &[&["why", "-v", "--format=json"], options].concat(), runner);
    serde_json::from_str::<Value>(&answer).unwrap()["failures"][0].take()
}

#[track_caller]
fn stored_runs(project: &Project) -> String {
    let bytes = zstd::decode_all(&*fs::read(project.root.join("../runs")).unwrap()).unwrap();
    let text = String::from_utf8(bytes).unwrap();
    assert_hidden(&text);
    text
}

#[test]
fn an_ignored_source_file_is_named_and_not_quoted() {
    let project = Project::shop();
    let local = format!(
        "def limit(prices):\n    if len(prices) > 2 and '{SECRET}':\n        return 2\n    return 9\n"
    );
    project.write(".gitignore", "shop/mine.py\n").write("shop/mine.py", local).commit("Ignore");
    let limited =
        "from . import mine\ndef total(prices):\n    return sum(prices[:mine.limit(prices)])\n";
    project.write(CART, limited.replace("limit(prices)", "limit([])")).commit("Ask for a limit");
    let culprit = project.write(CART, limited).commit("Limit");

    let cause = why(&project, &[], &UNITTEST);
    assert_blames(&cause, &culprit);
    let suspects = cause["suspects"].as_array().unwrap();
    let suspect = suspects.iter().find(|it| it["file"] == "shop/mine.py").unwrap();
    assert_eq!(suspect["source"], json!([]));
    assert!(cause["listings"].to_string().contains("mine.limit"));
    assert!(
        project.read(cause["culprit"]["patch"]["file"].as_str().unwrap()).contains("limit([])")
    );

    run(&project, &["record", "-o", "../runs", "--experiments=20"], &UNITTEST);
    assert!(stored_runs(&project).contains("mine.limit"));
    let ranking = run(&project, &["locate", "../runs"], &[]);
    assert!(ranking.contains("shop/mine.py") && ranking.contains("`***`"), "{ranking}");
    run(&project, &["locate", "--format=html"], &UNITTEST);
}

#[test]
fn a_private_file_that_causes_the_failure_is_named_and_gets_no_patch() {
    for (name, permissions) in [(".env", 0o644), ("mine.txt", 0o600)] {
        let project = Project::shop();
        let cart = format!(
            "import os\ndef total(prices):\n    if prices and os.path.exists('{name}'):\n        \
             raise ValueError(open('{name}').read().split()[0].split('=')[1])\n    return sum(prices)\n"
        );
        project.write(CART, cart).commit("Read settings");
        project.write(name, format!("DB_PASSWORD={SECRET}\nRATE=11\n"));
        fs::set_permissions(project.root.join(name), Permissions::from_mode(permissions)).unwrap();

        let cause = why(&project, &["--patch=../patch"], &UNITTEST);
        assert_notes(&cause, "uncommitted", &format!("no revert patch: {name}"));
        assert_eq!(hunks(&cause), [format!("{name}:1")]);
        assert_eq!(cause["failure"]["message"], "***");
        assert!(!cause.to_string().contains("RATE") && !project.root.join("../patch").exists());
    }
}

#[test]
fn a_saved_result_loses_what_is_private_when_it_is_shown() {
    let project = Project::shop();
    project.write(CART, format!("{BAD}# {SECRET}\n")).commit("Add up faster");
    project.etio(&[&["why", "--format=json", "-o../why.json", "--"][..], &UNITTEST].concat());
    assert!(project.read("../why.json").contains(SECRET));
    project.git(&["rm", "--cached", CART]);
    project.write(".gitignore", CART).commit("Ignore the cart");
    for format in ["text", "json", "html", "markdown", "sarif", "compact"] {
        assert!(run(&project, &["report", "../why.json", "--format", format], &[]).contains(CART));
    }
}

#[test]
fn masked_verdicts_in_a_private_cache_give_the_same_answer() {
    let project = Project::shop();
    project.chores(3);
    let cart = format!(
        "import os\ndef total(prices):\n    if prices:\n        \
         raise ValueError(os.environ['API_TOKEN'] + ' at db://me:' + '{}'[::-1] + '@host')\n    return 0\n",
        String::from_iter(SECRET.chars().rev())
    );
    let culprit = project.write(CART, cart).commit("Connect");
    project.chores(3);
    fs::create_dir_all(cache(&project).join("verdicts")).unwrap();

    // Under a budget the second call takes every run from the cache.
    let [first, second] = [0, 1].map(|_| why(&project, &["--budget=10m"], &UNITTEST));
    assert_blames(&first, &culprit);
    assert_eq!(first["failure"]["message"], "*** at db://***@host");
    assert_eq!(first, second);
    why(&project, &[], &UNITTEST);
    for dir in ["", "verdicts", "patches"] {
        assert_eq!(mode(&cache(&project).join(dir)), 0o700);
    }
    assert!(files(&cache(&project)).keys().all(|file| mode(file) == 0o600));
}

#[test]
fn tests_with_masked_ids_stay_apart_and_can_be_selected() {
    let project = Project::shop();
    let tests = "import os, pytest\nfrom shop import cart\n\
                 @pytest.mark.parametrize('key', [os.environ['API_TOKEN'], 'a://u:x@h', 'a://u:hunter2@h'])\n\
                 def test_key(key):\n    assert key == 'a://u:x@h' or cart.total([1, 2, 3]) == 6\n";
    // Tracked source is shown as it is, so it must not spell the password out.
    let tests = tests.replace("hunter2@", "hunt' 'er2@");
    project.write("tests/test_cart.py", tests).commit("Keys");
    let culprit = project.break_cart();

    let id = "tests/test_cart.py::test_key[a://***@h]";
    let cause = why(&project, &["--test", id], &PYTEST);
    assert_blames(&cause, &culprit);
    assert_eq!(cause["tests"], json!([id]));

    run(&project, &["record", "-o", "../runs"], &PYTEST);
    assert!(stored_runs(&project).contains("test_key[a://****@h]"));
    let words = ["locate", "../runs", "--format=json", "--test=test_key[token-4f9a7c1e]"];
    assert!(run(&project, &words, &[]).contains("test_key[***]"));
}

#[test]
fn ignored_data_and_the_home_directories_credentials_are_masked() {
    let project = Project::shop();
    let rows = format!("mail,state\nhunter2@corp.example,open\n{}", "a,b\n".repeat(40_000));
    project.write(".gitignore", "data\ndev.yml\n").write("data/users.csv", rows);
    project.write("dev.yml", "tls: |\n  MIIEZq81xKw0\n");
    project.write("../.aws/credentials", "[default]\naws_secret_access_key = aws/4f9a7c1e\n");
    let check = "key=$(sed -n 's/.*= //p' ~/.aws/credentials)\n\
                 echo error: $(sed -n 2p data/users.csv) $(tail -1 dev.yml) $key $(printf me:$key | base64)\n\
                 ! grep -q :2 shop/cart.py\n";
    project.write("check.sh", check).commit("Check");
    let culprit = project.break_cart();
    let cause = why(&project, &[], &["sh", "check.sh"]);
    assert_blames(&cause, &culprit);
    let failure = cause["failure"].to_string();
    assert!(failure.contains("***,open *** *** bWU6***"), "{failure}");
}

#[test]
fn a_command_line_and_quoted_output_are_masked() {
    let project = Project::shop();
    project.write("check.sh", "echo \"error: $API_TOKEN $PASSWORD\"; ! grep -q :2 shop/cart.py\n");
    project.commit("Check");
    let culprit = project.break_cart();
    let cause = why(&project, &[], &["env", &format!("PASSWORD={SECRET}"), "sh", "check.sh"]);
    assert_blames(&cause, &culprit);
    assert_eq!(cause["tests"], json!(["env PASSWORD=*** sh check.sh"]));

    let broken = ["sh", "-c", "echo no $API_TOKEN; exit 127"];
    assert_hidden(&Ran::of(&mut etio(&project, &["why"], &broken)).says(1, "no ***").err);
}

#[test]
fn a_dotenv_file_is_masked_however_it_was_saved() {
    let project = Project::shop();
    let failure = "<testcase name='one'><failure message='got tulips'/></testcase>";
    project.write("../junit.xml", format!("<testsuite>{failure}</testsuite>"));
    project.write("../one.info", "TN:one\nSF:shop/cart.py\nFN:1,total\nDA:2,1\nend_of_record\n");
    let import = |dotenv: &[u8]| {
        let words = ["import", "-o", "../runs", "../one.info", "../junit.xml"];
        let ran = project.write(".env", dotenv).etio(&words);
        assert!(stored_runs(&project).contains("got ***"));
        ran
    };
    import(b"DB_PASSWORD=tulips\rDEBUG=1\r").succeeded();
    // In Windows PowerShell, `>>` appends UTF-16.
    let utf16 = |line: &str| Vec::from_iter(line.encode_utf16().flat_map(u16::to_le_bytes));
    import(&[b"DB_PASSWORD=tulips\r\n".to_vec(), utf16("DEBUG=1\r\n")].concat()).succeeded();
    import(&[b"DEBUG=1\r\n".to_vec(), utf16("DB_PASSWORD=tulips\r\n")].concat()).succeeded();
}
