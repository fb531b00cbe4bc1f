//! The list of repositories. Whatever stands in it is data, and its credentials are set apart.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use etio_text::Key;
use regex::Regex;
use serde::Serialize;

/// In GitHub's exports, `url` is the API's.
const PLACE_COLUMNS: &[&str] =
    &["source", "clone_url", "html_url", "url", "path", "repository", "repo"];
const NAME_COLUMNS: &[&str] = &["repository", "repo", "full_name", "name"];
const COMMIT_COLUMNS: &[&str] = &["commit", "sha"];
const TRANSPORTS: [&str; 5] = ["https", "http", "ssh", "git", "file"];

static URL: LazyLock<Regex> = LazyLock::new(|| {
    fixed(
        r"^(?<transport>[^:/]+)://(?:(?<user>[^/]*)@)?(?<host>(?:\w[\w.-]*|\[[\w:.]+\])(?::\d+)?)?(?<path>/[^?#]*)$",
    )
});
/// As `git@example.org:team/project`.
static SHORT_SSH: LazyLock<Regex> =
    LazyLock::new(|| fixed(r"^(?:\w[\w.-]*@)?\w[\w.-]*:[^-:@][^@]*$"));
static MISTYPED_URL: LazyLock<Regex> = LazyLock::new(|| fixed(r"(:|//)[^/]*@|\?"));
/// In text that is no good URL, whatever might be a credential.
static SUSPECT: LazyLock<Regex> =
    LazyLock::new(|| fixed(r"(?s)(^|://|::)(?:.*://)?[^@]*@(?:.*@)?|[?#].*"));

#[derive(Debug, Serialize)]
pub(super) struct Source {
    /// What results call it. No two are equal.
    name: String,
    /// An absolute path, or a URL without credentials.
    place: String,
    is_url: bool,
    /// `user:password`, as in the URL.
    credentials: Option<String>,
    commit: Option<String>,
    refusal: Option<&'static str>,
}

/// With a warning for each entry that repeats an earlier one.
pub(super) fn read_list(list: &Path, dir: &Path) -> Result<(Vec<Source>, Vec<String>)> {
    let (mut sources, mut warnings) = (Vec::new(), Vec::new());
    let (mut seen, mut names) = (HashSet::new(), HashSet::new());
    let beside = dir.join(list).with_file_name("");
    for record in etio_text::read_records(list, Key::ColumnOrLines(PLACE_COLUMNS))? {
        let mut source = Source::of(record.get(PLACE_COLUMNS).unwrap_or_default(), [dir, &beside]);
        let written = source.name.clone();
        if let Some(name) = record.get(NAME_COLUMNS).map(|name| Source::of(name, [dir; 2])) {
            source.refusal = source.refusal.or(refusal_of(&name.name));
            // A manifest keeps spreadsheets from taking a name for a formula.
            source.name = name.name.trim_start_matches('\'').to_owned();
        }
        source.commit = record.get(COMMIT_COLUMNS).map(str::to_lowercase);
        if source.commit.take_if(|commit| !is_id(commit)).is_some() {
            source.refusal = Some("its `commit` is not a commit id");
        }
        if !seen.insert((source.place.clone(), source.commit.clone())) {
            warnings.push(format!("{}: {} repeats {written}", list.display(), record.place));
            continue;
        }
        let exact = format!("{}@{}", source.place, source.commit.as_deref().unwrap_or("HEAD"));
        let free = [source.name, written].into_iter().find(|name| !names.contains(name));
        source.name = free.unwrap_or(exact);
        names.insert(source.name.clone());
        sources.push(source);
    }
    Ok((sources, warnings))
}

impl Source {
    /// A relative path starts from the first of the directories that has it.
    fn of(text: &str, dirs: [&Path; 2]) -> Self {
        let source = |place: String, is_url| Self {
            name: place.clone(),
            place,
            is_url,
            credentials: None,
            commit: None,
            refusal: None,
        };
        // Git's own rule: with a colon before any slash, it is no path.
        let is_path = text.split('/').next().is_some_and(|first| !first.contains(':'));
        let refused = |reason| {
            let shown = SUSPECT.replace_all(text, "$1");
            Self { refusal: Some(reason), ..source(shown.into_owned(), !is_path) }
        };
        if let Some(reason) = refusal_of(text) {
            return refused(reason);
        }
        if is_path && !text.contains("://") {
            let home = text.strip_prefix("~/").and_then(|it| Some(std::env::home_dir()?.join(it)));
            let found = dirs.iter().map(|dir| dir.join(text)).find(|path| path.exists());
            let path = home.or(found).unwrap_or_else(|| dirs[0].join(text));
            // Only the workers may be able to see it.
            let path = match path.canonicalize() {
                Err(_) if MISTYPED_URL.is_match(text) => return refused(NO_URL),
                found => found.unwrap_or_else(|_| path.components().collect()),
            };
            return Self { name: text.to_owned(), ..source(path.display().to_string(), false) };
        }
        let Some(url) = URL.captures(text) else {
            return match !text.contains("://") && SHORT_SSH.is_match(text) {
                true => source(text.to_owned(), true),
                false => refused(NO_URL),
            };
        };
        let transport = url["transport"].to_lowercase();
        let [user, host, path] =
            ["user", "host", "path"].map(|part| url.name(part).map_or("", |it| it.as_str()));
        let path = path.trim_end_matches('/');
        if !TRANSPORTS.contains(&&*transport) || host.is_empty() != (transport == "file") {
            return refused(NO_URL);
        }
        if transport.starts_with("http") {
            let credentials = (!user.is_empty()).then(|| user.to_owned());
            return Self { credentials, ..source(format!("{transport}://{host}{path}"), true) };
        }
        match user.split(':').next().filter(|name| !name.is_empty()) {
            Some(name) if name.starts_with(['-', '%']) => refused("its user begins with `-`"),
            Some(name) => source(format!("{transport}://{name}@{host}{path}"), true),
            None => source(format!("{transport}://{host}{path}"), true),
        }
    }
}

const NO_URL: &str = "it is neither a path nor a plain https, http, ssh, git or file URL";

fn refusal_of(text: &str) -> Option<&'static str> {
    if text.starts_with('-') {
        Some("it begins with `-`")
    } else if text.to_lowercase().replace("%2e", ".").contains("..") {
        Some("it holds `..`")
    } else {
        text.contains(char::is_control).then_some("it holds a control character")
    }
}

fn is_id(text: &str) -> bool {
    (4..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn fixed(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(text: &str) -> Source {
        Source::of(text, [Path::new("/home"); 2])
    }

    #[test]
    fn usual_entries_pass() {
        for (text, place) in [
            ("./my repos/a/", "/home/my repos/a"),
            ("/srv/a@b:c", "/srv/a@b:c"),
            ("HTTPS://example.org:8443/@team/a.git", "https://example.org:8443/@team/a.git"),
            ("git@example.org:team/a", "git@example.org:team/a"),
            ("ssh://git@[::1]:22/a", "ssh://git@[::1]:22/a"),
            ("file:///srv/a/", "file:///srv/a"),
        ] {
            assert_eq!((&*of(text).place, of(text).refusal), (place, None));
        }
    }

    #[test]
    fn what_git_could_take_for_an_order_is_refused() {
        for text in [
            "--upload-pack=touch x",
            "ext::sh -c touch% x",
            "fd::3",
            "hg::https://example.org/a",
            "helper://example.org/a",
            "ssh://-oProxyCommand=x/a",
            "ssh://-oProxyCommand=x@example.org/a",
            "git@-oProxyCommand=x:a",
            "example.org:-a",
            "a/../b",
            "https://example.org/%2E%2e/a",
            "a\nb",
        ] {
            assert!(of(text).refusal.is_some(), "{text}");
        }
    }

    #[test]
    fn credentials_are_in_no_name_and_no_place() {
        for text in [
            "https://me:hunter2@example.org/a",
            "https://hunter2@example.org/a",
            "https://me:x@hunter2@example.org/a",
            "https://me:hunter2/x@example.org/a",
            "https://me:hunter2..@example.org/a",
            "https://example.org/a?token=hunter2",
            "https//me:hunter2@example.org/a",
            "example.org/a?token=hunter2",
            "ssh://me:hunter2@example.org/a",
            "me:hunter2@example.org:a",
            "-https://me:hunter2@example.org/a",
            "ext::helper https://me:hunter2@example.org/a",
            "a/b https://me:hunter2@example.org/a",
        ] {
            let Source { name, place, .. } = of(text);
            assert!(!format!("{name} {place}").contains("hunter2"), "{text}: {name} {place}");
        }
        assert_eq!(of("https://me:a%2Fb@example.org/a").credentials.unwrap(), "me:a%2Fb");
    }
}
