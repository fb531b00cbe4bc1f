//! Sends HTTP requests, and gives the token only to the configured server.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use super::certificates;
use ureq::http::{Response, Uri};
use ureq::tls::TlsConfig;

const API_VERSION: &str = "2022-11-28";
const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 10;

/// GitHub itself, or a GitHub Enterprise server.
#[derive(Clone, PartialEq, Eq)]
pub struct Server {
    /// The URL of the server's REST API, without a final slash.
    pub api: String,
    pub token: Option<String>,
    /// Tells the user how to give this server a token.
    pub token_hint: String,
}

pub(super) struct Connection {
    agent: ureq::Agent,
    pub(super) server: Server,
}

impl Connection {
    pub(super) fn new(server: Server) -> Self {
        #[expect(deprecated, reason = "the other provider takes minutes to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(provider)
            .root_certs(certificates::trusted());
        let settings = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            .timeout_global(Some(TIMEOUT))
            // Redirects are followed in `get`, because ureq would pass the token on to another port
            // of the same host.
            .max_redirects(0)
            .user_agent(concat!("etio/", env!("CARGO_PKG_VERSION")));
        Self { agent: settings.build().into(), server }
    }

    /// Sends a GET request and follows redirects, which GitHub sends for a renamed repository.
    pub(super) fn get(&self, url: &str) -> Result<Response<String>, ureq::Error> {
        let mut url = url.to_owned();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.get_once(&url)?;
            let location = response.headers().get("location").and_then(|it| it.to_str().ok());
            match location.filter(|_| response.status().is_redirection()) {
                Some(path) if path.starts_with('/') => {
                    url = origin(&url).ok_or(ureq::Error::RedirectFailed)? + path;
                }
                Some(absolute) => url = absolute.to_owned(),
                None => return Ok(response),
            }
        }
        Err(ureq::Error::TooManyRedirects)
    }

    fn get_once(&self, url: &str) -> Result<Response<String>, ureq::Error> {
        let mut request = self
            .agent
            .get(url)
            .header("Accept", "application/vnd.github+json")
            .header("X-GitHub-Api-Version", API_VERSION);
        // The token is sent only to the configured server, because a redirect or the link to the
        // next page may lead to any server.
        let is_own = origin(url).is_some_and(|it| Some(it) == origin(&self.server.api));
        if let Some(token) = self.server.token.as_ref().filter(|_| is_own) {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let (head, mut body) = request.call()?.into_parts();
        Ok(Response::from_parts(head, body.read_to_string()?))
    }
}

/// Whether the connection was lost, which is worth a retry. A wrong address or certificate would
/// only fail again.
pub(super) fn is_dropped(error: &ureq::Error) -> bool {
    match error {
        ureq::Error::Timeout(_) => true,
        ureq::Error::Io(error) => matches!(
            error.kind(),
            ErrorKind::BrokenPipe
                | ErrorKind::ConnectionAborted
                | ErrorKind::ConnectionReset
                | ErrorKind::TimedOut
                | ErrorKind::UnexpectedEof
        ),
        _ => false,
    }
}

/// The scheme, host and port of a URL, in a normalized form.
fn origin(url: &str) -> Option<String> {
    let url: Uri = url.parse().ok()?;
    let scheme = url.scheme_str()?;
    let port = url.port_u16().unwrap_or(if scheme == "http" { 80 } else { 443 });
    Some(format!("{scheme}://{}:{port}", url.host()?.to_lowercase()))
}
