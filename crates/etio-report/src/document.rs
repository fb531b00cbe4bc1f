//! A JSON document of any command, read back to be shown in another format.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::findings::{self, Finding};
use crate::page::Page;
use crate::views::SavedOrigins;
use crate::{
    Repository, annotations, html, isolate, json, locate, markdown, origin, sarif, text, views, why,
};

const SHOWN_SUSPECTS: usize = 5;

/// A saved result. Only its header is parsed until a format is asked for.
pub struct Document<'a> {
    kind: String,
    warnings: Vec<String>,
    repository: Option<Repository>,
    text: &'a str,
}

#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    #[error("it is not a complete result of --format json ({0}); jsonl cannot be read back")]
    Malformed(#[from] serde_json::Error),
    #[error("it has schema {0}, and this etio reads up to {max}; upgrade etio", max = json::SCHEMA)]
    Newer(u32),
    #[error("a result of the kind `{kind}` has no {format}; use --format html or markdown")]
    NoSuchFormat { kind: String, format: &'static str },
    #[error("it is a result of `etio {found}`, and not of `etio {wanted}`")]
    OtherKind { found: String, wanted: &'static str },
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

type Result<T> = std::result::Result<T, DocumentError>;

#[derive(Deserialize)]
struct Header {
    schema: u32,
    kind: String,
    warnings: Vec<String>,
    repository: Option<Repository>,
}

impl<'a> Document<'a> {
    pub fn read(text: &'a str) -> Result<Self> {
        match serde_json::from_str(text)? {
            Header { schema, .. } if schema > json::SCHEMA => Err(DocumentError::Newer(schema)),
            Header { kind, warnings, repository, .. } => {
                Ok(Self { kind, warnings, repository, text })
            }
        }
    }

    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// Parses the result itself. It is an error if its kind is not the `wanted` one.
    pub fn result<T: DeserializeOwned>(&self, wanted: &'static str) -> Result<T> {
        if self.kind != wanted {
            return Err(DocumentError::OtherKind { found: self.kind.clone(), wanted });
        }
        self.body()
    }

    fn body<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_str(self.text)?)
    }

    fn lacks(&self, format: &'static str) -> DocumentError {
        DocumentError::NoSuchFormat { kind: self.kind.clone(), format }
    }

    /// A self-contained page, which needs no server and no network.
    pub fn html(&self) -> Result<String> {
        Ok(html::render(&self.page()?))
    }

    /// Markdown that is short enough for a comment on a pull request.
    pub fn markdown(&self) -> Result<String> {
        Ok(markdown::render(&self.page()?))
    }

    pub fn sarif(&self) -> Result<String> {
        Ok(sarif::render(&self.kind, self.findings("SARIF")?, self.warnings.clone())?)
    }

    /// Workflow commands, which make GitHub Actions annotate lines.
    pub fn github(&self) -> Result<String> {
        Ok(annotations::for_github(&self.findings("annotations")?))
    }

    /// A Code Quality report, which GitLab shows in a merge request.
    pub fn gitlab(&self) -> Result<String> {
        Ok(annotations::for_gitlab(&self.findings("annotations")?)?)
    }

    /// JSON of under 8 kB, for a coding agent.
    pub fn compact(&self) -> Result<String> {
        match &*self.kind {
            "why" => Ok(why::compact::render(&self.body()?)?),
            _ => Err(self.lacks("compact form")),
        }
    }

    /// Text for a terminal. `now` is in seconds since 1970, and gives the commits their ages.
    pub fn text(&self, now: i64) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        match &*self.kind {
            "why" => why::text(&self.body()?, None, now, &mut out)?,
            "locate" => locate::text(&self.body()?, SHOWN_SUSPECTS, &mut out)?,
            "isolate" => isolate::text(&self.body()?, SHOWN_SUSPECTS, &mut out)?,
            "origin" => match self.body()? {
                SavedOrigins { fixes, totals: None } => {
                    for (index, fix) in fixes.iter().enumerate() {
                        origin::text(fix, index == 0, &mut out)?;
                    }
                }
                _ => text::render(&self.page()?, &mut out)?,
            },
            _ => text::render(&self.page()?, &mut out)?,
        }
        Ok(out)
    }

    /// The error for a kind of result that has no findings names the requested `format`.
    fn findings(&self, format: &'static str) -> Result<Vec<Finding>> {
        Ok(match &*self.kind {
            "why" => findings::of_why(&self.body()?),
            "locate" => findings::of_locate(&self.body()?),
            "isolate" => findings::of_isolate(&self.body()?),
            "origin" => findings::of_origin(&self.body()?),
            "diff" => findings::of_diff(&self.body()?),
            "changes" => findings::of_changes(&self.body()?),
            _ => return Err(self.lacks(format)),
        })
    }

    fn page(&self) -> Result<Page> {
        let mut page = Page::new(&self.kind, self.repository.clone());
        match &*self.kind {
            "why" => views::why(&self.body()?, &mut page),
            "locate" => views::locate(&self.body()?, &mut page),
            "origin" => views::origin(&self.body()?, &mut page),
            "diff" => views::diff(&self.body()?, &mut page),
            "changes" => views::changes(&self.body()?, &mut page),
            "isolate" => views::isolate(&self.body()?, &mut page),
            "callgraph" => views::callgraph(&self.body()?, &mut page),
            "subgraphs" => views::subgraphs(&self.body()?, &mut page),
            _ => views::tables(&self.body()?, &mut page),
        }
        page.warnings(&self.warnings);
        Ok(page)
    }
}
