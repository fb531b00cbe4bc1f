//! A JSON document of any command, read back to be shown in another format.

use etio_origin::Origin;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::page::Page;
use crate::{
    Repository, annotations, html, isolate, json, locate, markdown, origin, sarif, text, views, why,
};

const SHOWN_SUSPECTS: usize = 5;

pub struct Document<'a> {
    pub(crate) kind: String,
    pub(crate) warnings: Vec<String>,
    repository: Option<Repository>,
    text: &'a str,
}

#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    #[error("it is no whole result of --format json, which is one document, unlike jsonl ({0})")]
    Malformed(#[from] serde_json::Error),
    #[error("it has schema {0}, and this etio reads up to {max}; upgrade etio", max = json::SCHEMA)]
    Newer(u32),
    #[error("a result of the kind `{kind}` has no {format}; --format html or markdown shows it")]
    NoSuchFormat { kind: String, format: &'static str },
    #[error("it is a result of `etio {found}`, and not of `etio {wanted}`")]
    OtherKind { found: String, wanted: &'static str },
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

pub(crate) type Result<T> = std::result::Result<T, DocumentError>;

#[derive(Deserialize)]
struct Head {
    schema: u32,
    kind: String,
    warnings: Vec<String>,
    repository: Option<Repository>,
}

#[derive(Deserialize)]
pub(crate) struct Fixes {
    pub(crate) fixes: Vec<Origin>,
    pub(crate) totals: Option<views::FixTotals>,
}

impl<'a> Document<'a> {
    pub fn read(text: &'a str) -> Result<Self> {
        match serde_json::from_str(text)? {
            Head { schema, .. } if schema > json::SCHEMA => Err(DocumentError::Newer(schema)),
            Head { kind, warnings, repository, .. } => {
                Ok(Self { kind, warnings, repository, text })
            }
        }
    }

    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The result itself, which must be of this kind.
    pub fn result<T: DeserializeOwned>(&self, wanted: &'static str) -> Result<T> {
        if self.kind != wanted {
            return Err(DocumentError::OtherKind { found: self.kind.clone(), wanted });
        }
        self.body()
    }

    pub(crate) fn body<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_str(self.text)?)
    }

    pub(crate) fn lacks(&self, format: &'static str) -> DocumentError {
        DocumentError::NoSuchFormat { kind: self.kind.clone(), format }
    }

    /// One file, which needs no server and no network.
    pub fn html(&self) -> Result<String> {
        Ok(html::render(&self.page()?))
    }

    /// Short enough for a comment on a pull request.
    pub fn markdown(&self) -> Result<String> {
        Ok(markdown::render(&self.page()?))
    }

    pub fn sarif(&self) -> Result<String> {
        sarif::render(self)
    }

    /// Workflow commands, which make GitHub Actions annotate lines.
    pub fn github(&self) -> Result<String> {
        annotations::for_github(self)
    }

    /// A Code Quality report, which GitLab shows in a merge request.
    pub fn gitlab(&self) -> Result<String> {
        annotations::for_gitlab(self)
    }

    /// JSON of under 8 kB, for a coding agent.
    pub fn compact(&self) -> Result<String> {
        match &*self.kind {
            "why" => Ok(why::compact::render(&self.body()?)?),
            _ => Err(self.lacks("compact form")),
        }
    }

    /// For a terminal. `now` is in seconds since 1970.
    pub fn text(&self, now: i64) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        match &*self.kind {
            "why" => why::text(&self.body()?, None, now, &mut out)?,
            "locate" => locate::text(&self.body()?, SHOWN_SUSPECTS, &mut out)?,
            "isolate" => isolate::text(&self.body()?, SHOWN_SUSPECTS, &mut out)?,
            "origin" => match self.body()? {
                Fixes { fixes, totals: None } => {
                    for (place, fix) in fixes.iter().enumerate() {
                        origin::text(fix, place == 0, &mut out)?;
                    }
                }
                _ => text::render(&self.page()?, &mut out)?,
            },
            _ => text::render(&self.page()?, &mut out)?,
        }
        Ok(out)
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
