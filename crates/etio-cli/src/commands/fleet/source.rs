//! Reads the list of repositories. The list is untrusted: an entry that git could interpret as an
//! option or a command is refused. Credentials are separated from URLs, so that no result has them.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use etio_text::Key;
use regex::Regex;
use serde::Serialize;

/// In order of preference. `url` comes late because in GitHub's exports it is the URL of the API.
const LOCATION_COLUMNS: &[&str] =
    &["source", "clone_url", "html_url", "url", "path", "repository", "repo"];
const NAME_COLUMNS: &[&str] = &["repository", "repo", "full_name", "name"];
const COMMIT_COLUMNS: &[&str] = &["commit", "sha"];
const TRANSPORTS: [&str; 5] = ["https", "http", "ssh", "git", "file"];

static URL: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^(?<transport>[^:/]+)://(?:(?<user>[^/]*)@)?(?<host>(?:\w[\w.-]*|\[[\w:.]+\])(?::\d+)?)?(?<path>/[^?#]*)$",
    )
});
/// The short form of an SSH address, such as `git@example.org:team/project`.
static SHORT_SSH: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?:\w[\w.-]*@)?\w[\w.-]*:[^-:@][^@]*$"));
static MISTYPED_URL: LazyLock<Regex> = LazyLock::new(|| regex(r"(:|//)[^/]*@|\?"));
/// Matches whatever might be a credential in text that is not a valid URL.
static POSSIBLE_CREDENTIAL: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?s)(^|://|::)(?:.*://)?[^@]*@(?:.*@)?|[?#].*"));

#[derive(Debug, Serialize)]
pub(super) struct Source {
    /// The unique name of this repository in the results.
    name: String,
    /// An absolute path, or a URL without credentials.
    location: String,
    is_url: bool,
    /// `user:password`, as in the URL.
    credentials: Option<String>,
    commit: Option<String>,
    /// Why this entry is not analysed, if it is refused.
    refusal: Option<&'static str>,
}

/// Returns the repositories, and a warning for each entry that repeats an earlier one.
pub(super) fn read_list(list: &Path, dir: &Path) -> Result<(Vec<Source>, Vec<String>)> {
    let mut sources = Vec::new();
    let mut warnings = Vec::new();
    let mut seen = HashSet::new();
    let mut names = HashSet::new();
    let list_dir = dir.join(list).with_file_name("");
    for record in etio_text::read_records(list, Key::ColumnOrLines(LOCATION_COLUMNS))? {
        let mut source =
            Source::parse(record.get(LOCATION_COLUMNS).unwrap_or_default(), [dir, &list_dir]);
        let written = source.name.clone();
        if let Some(name) = record.get(NAME_COLUMNS).map(|name| Source::parse(name, [dir; 2])) {
            source.refusal = source.refusal.or(reason_to_refuse(&name.name));
            // A manifest puts a quote before a name that a spreadsheet would read as a formula.
            source.name = name.name.trim_start_matches('\'').to_owned();
        }
        source.commit = record.get(COMMIT_COLUMNS).map(str::to_lowercase);
        if source.commit.take_if(|commit| !is_commit_id(commit)).is_some() {
            source.refusal = Some("its `commit` is not a commit id");
        }
        if !seen.insert((source.location.clone(), source.commit.clone())) {
            warnings.push(format!("{}: {} repeats {written}", list.display(), record.place));
            continue;
        }
        // The name is the first of these that is unused: the one from the name column, the entry as
        // it was written, or the location with the commit.
        let exact = format!("{}@{}", source.location, source.commit.as_deref().unwrap_or("HEAD"));
        let free = [source.name, written].into_iter().find(|name| !names.contains(name));
        source.name = free.unwrap_or(exact);
        names.insert(source.name.clone());
        sources.push(source);
    }
    Ok((sources, warnings))
}

impl Source {
    /// A relative path is resolved against the first of `dirs` in which it exists.
    fn parse(text: &str, dirs: [&Path; 2]) -> Self {
        let source = |location: String, is_url| Self {
            name: location.clone(),
            location,
            is_url,
            credentials: None,
            commit: None,
            refusal: None,
        };
        // As in git, text with a colon before the first slash is not a path.
        let is_path = text.split('/').next().is_some_and(|first| !first.contains(':'));
        let refused = |reason| {
            let shown = POSSIBLE_CREDENTIAL.replace_all(text, "$1");
            Self { refusal: Some(reason), ..source(shown.into_owned(), !is_path) }
        };
        if let Some(reason) = reason_to_refuse(text) {
            return refused(reason);
        }
        if is_path && !text.contains("://") {
            let home = text.strip_prefix("~/").and_then(|it| Some(std::env::home_dir()?.join(it)));
            let found = dirs.iter().map(|dir| dir.join(text)).find(|path| path.exists());
            let path = home.or(found).unwrap_or_else(|| dirs[0].join(text));
            // A path that does not exist here is accepted, because it may exist on the workers.
            let path = match path.canonicalize() {
                Err(_) if MISTYPED_URL.is_match(text) => return refused(INVALID_URL),
                found => found.unwrap_or_else(|_| path.components().collect()),
            };
            return Self { name: text.to_owned(), ..source(path.display().to_string(), false) };
        }
        let Some(url) = URL.captures(text) else {
            let is_short_ssh = !text.contains("://") && SHORT_SSH.is_match(text);
            return if is_short_ssh { source(text.to_owned(), true) } else { refused(INVALID_URL) };
        };
        let transport = url["transport"].to_lowercase();
        let [user, host, path] =
            ["user", "host", "path"].map(|part| url.name(part).map_or("", |it| it.as_str()));
        let path = path.trim_end_matches('/');
        if !TRANSPORTS.contains(&&*transport) || host.is_empty() != (transport == "file") {
            return refused(INVALID_URL);
        }
        if transport.starts_with("http") {
            let credentials = (!user.is_empty()).then(|| user.to_owned());
            return Self { credentials, ..source(format!("{transport}://{host}{path}"), true) };
        }
        match user.split(':').next().filter(|name| !name.is_empty()) {
            Some(name) if name.starts_with(['-', '%']) => refused("its user name begins with `-`"),
            Some(name) => source(format!("{transport}://{name}@{host}{path}"), true),
            None => source(format!("{transport}://{host}{path}"), true),
        }
    }
}

const INVALID_URL: &str = "it is neither a path nor a plain https, http, ssh, git or file URL";

fn reason_to_refuse(text: &str) -> Option<&'static str> {
    if text.starts_with('-') {
        Some("it begins with `-`")
    } else if text.to_lowercase().replace("%2e", ".").contains("..") {
        Some("it contains `..`")
    } else {
        text.contains(char::is_control).then_some("it contains a control character")
    }
}

fn is_commit_id(text: &str) -> bool {
    (4..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a valid constant")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Source {
        Source::parse(text, [Path::new("/home"); 2])
    }

    #[test]
    fn ordinary_entries_are_accepted() {
        for (text, location) in [
            ("./my repos/a/", "/home/my repos/a"),
            ("/srv/a@b:c", "/srv/a@b:c"),
            ("HTTPS://example.org:8443/@team/a.git", "https://example.org:8443/@team/a.git"),
            ("git@example.org:team/a", "git@example.org:team/a"),
            ("ssh://git@[::1]:22/a", "ssh://git@[::1]:22/a"),
            ("file:///srv/a/", "file:///srv/a"),
        ] {
            assert_eq!((&*parse(text).location, parse(text).refusal), (location, None));
        }
    }

    #[test]
    fn entries_that_git_could_execute_are_refused() {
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
            assert!(parse(text).refusal.is_some(), "{text}");
        }
    }

    #[test]
    fn credentials_appear_in_neither_name_nor_location() {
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
            let Source { name, location, .. } = parse(text);
            assert!(!format!("{name} {location}").contains("hunter2"), "{text}: {name} {location}");
        }
        assert_eq!(parse("https://me:a%2Fb@example.org/a").credentials.unwrap(), "me:a%2Fb");
    }
}
