//! Credentials in URLs.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::names::is_secret_name;
use crate::regex;

/// A user name of at least this length with no password is assumed to be a token.
const MIN_TOKEN_LENGTH: usize = 12;

/// The password ends at the last `@` before the path, or where a runner cut the URL short.
static USER_AND_PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#":(?:\\?/){2}(?<user>[^\s/:"<>\[]*):(?:(?<whole>[^\s@"]+(?:@[^\s/@"',;]*)*)@|(?<cut>[^\s/@"']+?)(?:\.\.\.|…|\[\d+ chars\]))"#,
    )
});
/// Matches a port, since what follows the colon in `http://host:80/@scope` is not a password.
static PORT: LazyLock<Regex> = LazyLock::new(|| regex(r"^\d{1,5}(?:[/\\,;'?#)\]]|$)"));
static USER_ALONE: LazyLock<Regex> = LazyLock::new(|| regex(r"https?://([\w.~%+=-]+)@"));
static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"[?&;](?<name>[\w.-]+)=(?<value>[^\s&;#"'<>\])]+)"#));

pub(crate) struct Credential {
    /// The range to mask. It includes the user name, which some services use for the token.
    pub(crate) whole: Range<usize>,
    pub(crate) secret: Range<usize>,
}

pub(crate) fn credentials(text: &str) -> Vec<Credential> {
    let mut found = Vec::new();
    if text.contains(":/") || text.contains(r":\/") {
        found.extend(passwords(text));
        let users = USER_ALONE.captures_iter(text).filter_map(|it| it.get(1));
        let tokens = users.filter(|user| user.len() >= MIN_TOKEN_LENGTH);
        found.extend(tokens.map(|it| Credential { whole: it.range(), secret: it.range() }));
    }
    // An error often quotes only the path and the query.
    if text.contains('=') && (text.contains('?') || text.contains("://")) {
        let parameters = PARAMETER.captures_iter(text);
        let secret = parameters.filter(|it| &it["name"] == "key" || is_secret_name(&it["name"]));
        let values = secret.filter_map(|it| it.name("value"));
        found.extend(values.map(|it| Credential { whole: it.range(), secret: it.range() }));
    }
    found
}

fn passwords(text: &str) -> Vec<Credential> {
    let mut found = Vec::new();
    let mut position = 0;
    while let Some(parts) = USER_AND_PASSWORD.captures_at(text, position) {
        let password = parts.name("whole").or(parts.name("cut"));
        let Some((user, password)) = parts.name("user").zip(password) else { break };
        let is_whole_number =
            parts.name("whole").is_some() && password.as_str().parse::<u32>().is_ok();
        if PORT.is_match(password.as_str()) && !is_whole_number {
            // The match may have extended into the next URL, so search again from the port.
            position = password.start();
        } else {
            found
                .push(Credential { whole: user.start()..password.end(), secret: password.range() });
            position = password.end();
        }
    }
    found
}
