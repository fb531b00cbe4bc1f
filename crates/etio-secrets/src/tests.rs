//! Tests of the masking rules.

use std::path::Path;

use crate::{Secrets, is_private_path};

fn of_variable(name: &str, value: &str) -> Secrets {
    let mut secrets = Secrets::default();
    secrets.add_variable(name, value);
    secrets
}

fn of_file(path: &str, text: &str) -> Secrets {
    let mut secrets = Secrets::default();
    secrets.add_file(Path::new(path), text);
    secrets
}

#[test]
fn a_variable_is_secret_by_its_name() {
    let secret = "GITHUB_TOKEN PGPASSWORD MYSQL_PWD DB_PASS AWS_SECRET_ACCESS_KEY STRIPE_KEY apiKey \
                  npm_config__authToken SECRET_KEY_BASE SLACK_WEBHOOK_URL PASSWORD2";
    for name in secret.split(' ') {
        assert_eq!(of_variable(name, "hunter2").mask("got hunter2."), "got ***.", "{name}");
    }
    let ordinary = "TOKENIZERS_PARALLELISM PWD OLDPWD SSH_AUTH_SOCK GIT_AUTHOR_NAME KEYBOARD PATH \
                    TOKEN_FILE CACHE_KEY GIT_CONFIG_KEY_0 MAX_TOKENS AUTH_USER BYPASS";
    for name in ordinary.split(' ') {
        assert_eq!(of_variable(name, "hunter2").mask("hunter2"), "hunter2", "{name}");
    }
}

#[test]
fn short_and_common_values_and_paths_stay() {
    for value in
        ["", "1", "false", "test", "Password", "postgres", "360000", "/run/key.json", "******"]
    {
        let text = format!("it is {value} here");
        assert_eq!(of_variable("DB_PASSWORD", value).mask(&text), text);
    }
}

#[test]
fn a_password_that_is_a_word_stays_inside_names() {
    let secrets = of_variable("DB_PASSWORD", "basket");
    let names = "tests/basket/test_basket.py shop.basket.Cart baskets basket.py";
    assert_eq!(secrets.mask(names), names);
    assert_eq!(secrets.mask("'basket' is not basket."), "'***' is not ***.");
}

#[test]
fn an_escaped_value_is_masked() {
    let secrets = of_variable("TOKEN", r#"a\b'c"d é/&"#);
    for spelling in [
        r#"a\\b\'c"d é/&"#,
        r#"a\\b'c\"d \u00e9/&"#,
        r#"a\\b\'c"d \xc3\xa9/&"#,
        r#"a\\b'c"d \xe9/&"#,
        r#"a\b'\''c"d é/&"#,
        r"a\b&#x27;c&quot;d é/&amp;",
        "a%5Cb%27c%22d+%C3%A9%2F%26",
    ] {
        assert_eq!(secrets.mask(&format!("<{spelling}>")), "<***>", "{spelling}");
    }
}

#[test]
fn a_value_in_mixed_shell_quotes_is_masked() {
    let secrets = of_variable("TOKEN", "it's$mine");
    let masked = secrets.mask(&shlex::try_quote("it's$mine").unwrap()).into_owned();
    assert_eq!(masked.trim_matches(['\'', '"']), "***");
}

#[test]
fn a_value_that_is_cut_short_is_masked() {
    let secrets = of_variable("TOKEN", "testing-Zq81xKw0-mPv7Ld93-end");
    for (text, masked) in [
        ("'testing-Z...93-end' == 1", "'***...***' == 1"),
        ("'x[9 chars]1xKw0[9 chars]-end'", "'x[9 chars]***[9 chars]***'"),
        ("got \"testing-Zq81\"", "got \"***\""),
        ("and 81xKw0-mPv7Ld too", "and *** too"),
        ("testing... the end of test...", "testing... the end of test..."),
    ] {
        assert_eq!(secrets.mask(text), masked);
    }
    let long = " ".repeat(300);
    assert_eq!(secrets.mask(&format!("{long}testing-Z")), format!("{long}***"));
}

#[test]
fn a_key_is_masked_line_by_line_and_source_keeps_its_line_numbers() {
    let key = "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\n-----END KEY-----";
    let secrets = of_variable("DEPLOY_KEY", key);
    assert_eq!(secrets.mask("| MIIEvQIBADANBgkqhkiG9w0B"), "| ***");
    assert_eq!(secrets.mask_source(&format!("a = '''{key}'''")), "a = '''***\n\n'''");
}

#[test]
fn credentials_in_any_url_are_masked() {
    for (text, masked) in [
        ("bad postgres://me:pw@db/x", "bad postgres://***@db/x"),
        ("redis://:1234@db:6379 a@b", "redis://***@db:6379 a@b"),
        ("amqp://me:p@s@db/a@b", "amqp://***@db/a@b"),
        ("amqp://me@corp:p/s@db", "amqp://***@db"),
        (r"ftp:\/\/me:pw@host", r"ftp:\/\/***@host"),
        ("https://0123456789abcdef@host/", "https://***@host/"),
        ("'mysql://me:hunt...db/x'", "'mysql://***...db/x'"),
        ("GET /a?page=2&api_key=abc&b=1", "GET /a?page=2&api_key=***&b=1"),
        ("http://a:80,ftp://me:pw@b", "http://a:80,ftp://***@b"),
    ] {
        assert_eq!(Secrets::default().mask(text), masked);
        assert_eq!(Secrets::default().mask(masked), masked);
        assert_eq!(Secrets::default().mask_source(text), text);
    }
    for text in
        ["ssh://git@host/a", "http://host:80/@scope/a", "http://[::1]:80/a@b", "http://a:80..."]
    {
        assert_eq!(Secrets::default().mask(text), text);
    }
}

#[test]
fn a_password_inside_a_variable_or_a_command_line_is_masked_by_itself() {
    for text in [
        "postgres://admin:hunter%32x@db/prod",
        "Server=db;Password=hunter2x;Port=1",
        "env API_TOKEN=hunter2x ./test",
        "./test --password hunter2x -v",
        "mvn -Ddb.password='hunter2x' test",
    ] {
        assert_eq!(of_variable("ANY", text).mask("hunter2x on prod"), "*** on prod", "{text}");
    }
}

#[test]
fn the_secrets_of_a_file_are_found_in_its_format() {
    for (path, text) in [
        (".env", "RATE=11\r\nexport DB_PASSWORD=hunter2x # old\r\n"),
        (".env", "URL=mysql://me:hunter2x@db"),
        ("local_settings.py", "DB = {'NAME': 'shop', 'PASSWORD': 'hunter2x'}"),
        ("dev.py", "SECRET_KEY: str = \"hunter2x\""),
        ("dev.py", "KEY = os.environ.get('API_KEY', 'hunter2x')"),
        ("keys.h", "#define API_TOKEN \"hunter2x\""),
        ("dev.json", r#"{"a":1,"apiKey":"hunter2x"}"#),
        ("dev.yml", "db:\n  password: hunter2x\n"),
        ("settings.xml", "<password>hunter2x</password>"),
        (".netrc", "machine db login me password hunter2x"),
        (".pgpass", "db:5432:shop:me:hunter2x"),
        ("secrets/db", "hunter2x\n"),
    ] {
        assert_eq!(of_file(path, text).mask("11 shop hunter2x"), "11 shop ***", "{text}");
    }
}

#[test]
fn other_content_of_a_file_is_masked_in_messages_only() {
    let text = "import os\nSTRIPE = 'Zq81xKw0'\nTOKEN = read_token()\nREGION = 'us-east-1'\n";
    let secrets = of_file("local_settings.py", text);
    assert_eq!(secrets.mask("Zq81xKw0 in\n  TOKEN = read_token()"), "*** in\n  ***");
    let ordinary = "import os; read_token() in us-east-1";
    assert_eq!(secrets.mask(ordinary), ordinary);
    assert_eq!(secrets.mask_source(text), text);
}

#[test]
fn the_cells_of_a_table_are_masked_unless_they_are_ordinary() {
    let table = "name,mail,card,state,sum,password,test\n\
                 \"Roe, Jane\",jane@corp.example,4111-1111-1111,shipped,19.99,tulips,a.py::TestSum2\n";
    for (path, text) in [
        ("users.csv", table.to_owned()),
        ("users.csv", table.replace(',', ";").replace("; ", ", ")),
        ("users.tsv", table.replace(',', "\t").replace("\t ", ", ")),
    ] {
        let secrets = of_file(path, &text);
        let row = "['Roe, Jane', 'jane@corp.example', '4111-1111-1111', 'tulips']";
        assert_eq!(secrets.mask(row), "['***', '***', '***', '***']", "{text}");
        let ordinary = "a.py::TestSum2: the state is shipped, the password wrong and the sum 19.99";
        assert_eq!(secrets.mask(ordinary), ordinary);
    }
}

#[test]
fn a_secret_column_is_found_below_a_title() {
    for title in ["sep=;\n", "#TYPE System.Object\n", "Accounts;;\n;;\n", "Exported, 2024\n"] {
        let table = format!("{title}user;password;state\nann;tulips;shipped\n");
        assert_eq!(of_file("users.csv", &table).mask("tulips shipped"), "*** shipped", "{title}");
    }
    let prices = "Exported, 2024\nuser;password;price\nann;tulips;1,50\nbob;roses;2,50\n";
    assert_eq!(of_file("users.csv", prices).mask("tulips"), "***");
    for results in [
        "test,state\ntest_auth,passed\ntest_cart,failed\n",
        ",test,state\n0,test_auth,passed\n1,test_cart,failed\n",
    ] {
        assert_eq!(of_file("results.csv", results).mask("test_cart"), "test_cart");
    }
}

#[test]
fn values_of_yaml_are_masked_whatever_lines_they_stand_on() {
    let text = "base: &base {mode: relaxed}\ncopy: *base\npassphrase: >\n  correct horse\n  battery\n\
                api_token:\n  - tulips\nnote: |\n  Jane Roe owes us\n  nothing\n\
                tls: |\n  -----BEGIN PRIVATE KEY-----\n  MIIEvQIBADANBgkqhkiG9w0B\n  AQEF==\n\
                broken: [";
    let secrets = of_file("dev.yml", text);
    for (text, masked) in [
        ("'correct horse battery' or tulips", "'***' or ***"),
        (r"'Jane Roe owes us\nnothing'", r"'***\nnothing'"),
        (r"'-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\nAQEF==\n'", r"'***\n'"),
        ("'...BgkqhkiG9w0B'", "'...***'"),
        ("nothing is relaxed", "nothing is relaxed"),
    ] {
        assert_eq!(secrets.mask(text), masked);
    }
}

#[test]
fn a_tools_credentials_are_masked_and_its_other_settings_stay() {
    for (path, text) in [
        (".aws/credentials", "[default]\nregion = eu-west-1\naws_secret_access_key = hunter2x"),
        (".docker/config.json", r#"{"auths": {"eu-west-1": {"auth": "hunter2x"}}}"#),
        (".git-credentials", "https://me:hunter2x@eu-west-1"),
        (".kube/config", "users:\n- name: eu-west-1\n  user:\n    token: hunter2x"),
        (".netrc", "machine eu-west-1\n  login me\n  password hunter2x"),
        (".npmrc", "//eu-west-1/:_authToken=hunter2x"),
        (".pypirc", "[distutils]\nindex-servers =\n  eu-west-1\n[pypi]\npassword = hunter2x"),
        (".vault-token", "hunter2x"),
    ] {
        let mut secrets = Secrets::default();
        secrets.add_credentials(Path::new(path), text);
        assert_eq!(
            secrets.mask("region = eu-west-1: hunter2x"),
            "region = eu-west-1: ***",
            "{path}"
        );
    }
}

#[test]
fn a_secret_is_masked_in_base64_at_each_alignment() {
    let secrets = of_variable("TOKEN", "hunter2?>~x");
    for (text, masked) in [
        ("Basic bWU6aHVudGVyMj8+fng=", "Basic bWU6***g="),
        ("Basic Ym9iOmh1bnRlcjI/Pn54", "Basic Ym9iOm***"),
        ("Basic amFuZTpodW50ZXIyPz5+eA==", "Basic amFuZTp***A=="),
        ("bWU6aHVudGVyMj8-fng", "bWU6***g"),
    ] {
        assert_eq!(secrets.mask(text), masked);
    }
}

#[test]
fn ids_in_a_saved_report_or_a_script_stay() {
    for (path, id) in [("old.txt", "tests/test_cart.py::TestSum2"), ("run.sh", "./run-tests --all")]
    {
        assert_eq!(of_file(path, &format!("first\n{id}\n")).mask(id), id);
    }
}

#[test]
fn a_file_looks_private_by_its_name() {
    let private = ".env .env.local .envrc a/prod.env tls/a.PEM id_rsa.old credentials .netrc \
                   .git-credentials client_secret.json token.txt secrets.py local_settings.py \
                   app.local.yml .aws/config secrets/db";
    for path in private.split(' ') {
        assert!(is_private_path(Path::new(path)), "{path}");
    }
    let ordinary = "environment.py token.rs reset_password.py test_credentials.py keys.py \
                    settings.py auth/views.py tokenizer.json password.html";
    for path in ordinary.split(' ') {
        assert!(!is_private_path(Path::new(path)), "{path}");
    }
}
