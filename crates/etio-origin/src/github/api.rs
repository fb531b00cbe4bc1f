//! A client for GitHub's REST API that follows pages, waits at rate limits and caches responses.

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io, thread};

use etio_core::{Interrupted, Watcher};
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::Response;

use super::connection::{Connection, Server, is_dropped};

const CACHE_VERSION: &str = "github-1";
const MAX_ATTEMPTS: u32 = 5;
const MAX_PAGES: usize = 30;
/// The seconds that GitHub advises to wait at a secondary rate limit that gives no time.
const DEFAULT_WAIT_SECONDS: u64 = 60;
/// The primary rate limit is reset every hour, so no wait needs to be longer.
const MAX_WAIT_SECONDS: u64 = 3660;

#[derive(Debug, thiserror::Error)]
pub enum GitHubError {
    #[error("cannot fetch {url}: {cause}")]
    Unreachable { url: String, cause: String },
    #[error(
        "{url} responded with status {status}: {message}. Check the repository's name; {token_hint}"
    )]
    Refused { url: String, status: u16, message: String, token_hint: String },
    #[error("cannot cache GitHub's responses in {}: {cause}", path.display())]
    Cache { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}

pub(super) type Result<T> = std::result::Result<T, GitHubError>;

pub(super) struct Api {
    connection: Connection,
    /// The URL of the repository in the API.
    base: String,
    cache: PathBuf,
}

impl Api {
    /// `repository` has the form `owner/name`.
    pub(super) fn new(server: Server, repository: &str, cache: PathBuf) -> Self {
        let api = &server.api;
        let base = format!("{api}/repos/{repository}");
        let cache = cache.join(CACHE_VERSION).join(file_name(&format!("{api}/{repository}")));
        Self { connection: Connection::new(server), base, cache }
    }

    /// Fetches all pages of a resource under the repository. `lifetime` says how long a response
    /// stays valid in the cache.
    pub(super) fn list<T: DeserializeOwned>(
        &self,
        resource: &str,
        lifetime: impl Fn(&[T]) -> Duration,
        watcher: &dyn Watcher,
    ) -> Result<Vec<T>> {
        let path = self.cache.join(file_name(&format!("repository{resource}.json")));
        let cached =
            fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<Vec<T>>(&bytes).ok());
        let age = || path.metadata().ok()?.modified().ok()?.elapsed().ok();
        if let Some(cached) = cached.filter(|cached| age().unwrap_or_default() < lifetime(cached)) {
            return Ok(cached);
        }
        let first = format!("{}{resource}?per_page=100", self.base);
        let mut items = Vec::new();
        let mut next = Some(first.clone());
        for _ in 0..MAX_PAGES {
            let Some(url) = next.take() else { break };
            let Some(response) = self.get(&url, !resource.is_empty(), watcher)? else {
                return Ok(Vec::new());
            };
            next = next_page(&response);
            match serde_json::from_str(response.body()).map_err(|error| unreachable(&url, error))? {
                Value::Array(page) => items.extend(page),
                item => items.push(item),
            }
        }
        let bytes = Value::Array(items).to_string();
        let items: Vec<T> =
            serde_json::from_str(&bytes).map_err(|error| unreachable(&first, error))?;
        if !lifetime(&items).is_zero() {
            self.store(&bytes, &path).map_err(|cause| GitHubError::Cache { path, cause })?;
        }
        Ok(items)
    }

    fn store(&self, text: &str, path: &std::path::Path) -> io::Result<()> {
        etio_process::create_private_dir(&self.cache)?;
        let mut temporary = tempfile::NamedTempFile::new_in(&self.cache)?;
        temporary.write_all(text.as_bytes())?;
        Ok(temporary.persist(path).map(drop)?)
    }

    /// Fetches one URL, with retries. With `may_be_absent`, it returns `None` for a commit that was
    /// never pushed or a number that is not a pull request.
    fn get(
        &self,
        url: &str,
        may_be_absent: bool,
        watcher: &dyn Watcher,
    ) -> Result<Option<Response<String>>> {
        let token_hint = &self.connection.server.token_hint;
        let mut attempt = 0;
        loop {
            attempt += 1;
            let response = match self.connection.get(url) {
                Ok(response) => response,
                Err(error) if is_dropped(&error) && attempt < MAX_ATTEMPTS => {
                    wait(1 << (attempt - 1), "because the connection was lost", watcher)?;
                    continue;
                }
                Err(error) => return Err(unreachable(url, error)),
            };
            match (response.status().as_u16(), retry_delay(&response, attempt)) {
                (200, _) => return Ok(Some(response)),
                (404 | 410 | 422, _) if may_be_absent => return Ok(None),
                (_, Some(seconds)) if attempt < MAX_ATTEMPTS => {
                    wait(seconds, &format!("as GitHub asks; {token_hint}"), watcher)?;
                }
                (status, _) => {
                    let body: Value = serde_json::from_str(response.body()).unwrap_or_default();
                    let message = body["message"].as_str().unwrap_or("no reason given").to_owned();
                    return Err(GitHubError::Refused {
                        url: url.to_owned(),
                        status,
                        message,
                        token_hint: token_hint.clone(),
                    });
                }
            }
        }
    }
}

/// The seconds to wait before another attempt, or `None` if retrying would not help.
fn retry_delay(response: &Response<String>, attempt: u32) -> Option<u64> {
    let number = |name: &str| response.headers().get(name)?.to_str().ok()?.parse::<u64>().ok();
    let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs());
    let reset =
        || number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
    let seconds = match response.status().as_u16() {
        403 | 429 => {
            number("retry-after").or_else(|| Some(reset()?.saturating_sub(now) + 1)).or_else(|| {
                response
                    .body()
                    .contains("rate limit")
                    .then_some(DEFAULT_WAIT_SECONDS << (attempt - 1))
            })
        }
        500..=599 => Some(1 << (attempt - 1)),
        _ => None,
    };
    seconds.filter(|&seconds| seconds <= MAX_WAIT_SECONDS)
}

fn wait(seconds: u64, reason: &str, watcher: &dyn Watcher) -> Result<()> {
    watcher.stage(&format!("Waiting {seconds} s, {reason}"));
    let end = Instant::now() + Duration::from_secs(seconds);
    while Instant::now() < end {
        watcher.check()?;
        thread::sleep(Duration::from_millis(100));
    }
    watcher.stage("Asking GitHub");
    Ok(())
}

fn next_page(response: &Response<String>) -> Option<String> {
    let link = response
        .headers()
        .get("link")?
        .to_str()
        .ok()?
        .split(',')
        .find(|link| link.contains("rel=\"next\""))?;
    Some(link.split_once('<')?.1.split_once('>')?.0.to_owned())
}

fn unreachable(url: &str, cause: impl ToString) -> GitHubError {
    GitHubError::Unreachable { url: url.to_owned(), cause: cause.to_string() }
}

fn file_name(text: &str) -> String {
    text.replace(['/', ':'], "+")
}
