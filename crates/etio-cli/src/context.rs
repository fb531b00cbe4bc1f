//! What every verb starts from.

use std::env;
use std::io::{self, Write};
use std::path::PathBuf;

use anstream::{AutoStream, ColorChoice, StripStream};
use anyhow::{Context as _, Result};
use etio_report::Document;

use crate::arguments::{Common, Format};
use crate::console::Console;
use crate::files::{self, Named};
use crate::settings::Settings;
use crate::status::Usage;

pub(crate) struct Context<'a> {
    pub(crate) common: Common,
    pub(crate) console: &'a Console,
    /// The working directory, absolute and free of symbolic links.
    pub(crate) dir: PathBuf,
    pub(crate) settings: Settings,
    /// An interpreter that has etio's package.
    pub(crate) python: Option<PathBuf>,
}

impl<'a> Context<'a> {
    /// For a command that has the process to itself.
    pub(crate) fn enter(common: Common, console: &'a Console) -> Result<Self> {
        for dir in &common.dirs {
            env::set_current_dir(dir)
                .with_context(|| format!("cannot work in {}", dir.display()))?;
        }
        if let Some(jobs) = common.jobs {
            rayon::ThreadPoolBuilder::new().num_threads(jobs.get()).build_global()?;
        }
        let dir = env::current_dir().context("cannot find the working directory")?;
        Self::at(dir, common, console)
    }

    pub(crate) fn at(dir: PathBuf, common: Common, console: &'a Console) -> Result<Self> {
        let settings = if common.no_config { Settings::default() } else { Settings::find(&dir)? };
        Ok(Self { common, console, dir, settings, python: None })
    }

    /// The format to render. The first of those offered is the default. Whatever has a JSON document
    /// also has a page, and whatever has SARIF also has annotations. For all of those the command
    /// renders that document.
    pub(crate) fn format(&self, offered: &[Format]) -> Result<Format> {
        let pages = [Format::Markdown, Format::Html]
            .into_iter()
            .filter(|_| offered.contains(&Format::Json));
        let annotations = [Format::Github, Format::Gitlab]
            .into_iter()
            .filter(|_| offered.contains(&Format::Sarif));
        let offered = Vec::from_iter(offered.iter().copied().chain(pages).chain(annotations));
        let format = self.common.format.unwrap_or(offered[0]);
        if !offered.contains(&format) {
            let names: Vec<_> = offered.iter().map(|format| format.name()).collect();
            let (asked, names) = (format.name(), names.join(", "));
            return Err(
                Usage(format!("this command has no --format {asked}; it has {names}")).into()
            );
        }
        Ok(if format.is_derived() { Format::Json } else { format })
    }

    /// Writes a result where the user wants it. `render` may stream for as long as the work lasts.
    pub(crate) fn deliver<T>(
        &self,
        format: Format,
        render: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> Result<T> {
        self.console.clear();
        let Some(path) = &self.common.output else { return self.print(format, render) };
        files::write_whole(path, |file| {
            colored(file, format, self.common.colors(), self.derived(render))
        })
    }

    /// As [`Self::deliver`], for a result that says itself whether the work was stopped.
    pub(crate) fn deliver_even_if_interrupted<T>(
        &self,
        format: Format,
        render: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> Result<T> {
        self.console.clear();
        let Some(path) = &self.common.output else { return self.print(format, render) };
        files::write_even_if_interrupted(path, |file| {
            colored(file, format, self.common.colors(), self.derived(render))
        })
    }

    pub(crate) fn print<T>(
        &self,
        format: Format,
        render: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> Result<T> {
        self.console.clear();
        if let Some(caller) = self.console.caller() {
            return caller.deliver(render);
        }
        let colors = AutoStream::new(io::stdout(), self.common.colors()).current_choice();
        let mut out = io::BufWriter::new(Named::new(io::stdout(), "the result".to_owned()));
        let rendered = colored(&mut out, format, colors, self.derived(render))?;
        out.flush()?;
        Ok(rendered)
    }

    fn derived<T>(
        &self,
        render: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> impl FnOnce(&mut dyn Write) -> Result<T> {
        let asked = self.common.format;
        move |out| {
            let show = match asked {
                Some(Format::Html) => Document::html,
                Some(Format::Markdown) => Document::markdown,
                Some(Format::Sarif) => Document::sarif,
                Some(Format::Compact) => Document::compact,
                Some(Format::Github) => Document::github,
                Some(Format::Gitlab) => Document::gitlab,
                _ => return render(out),
            };
            let mut json = Vec::new();
            let rendered = render(&mut json)?;
            out.write_all(show(&Document::read(str::from_utf8(&json)?)?)?.as_bytes())?;
            Ok(rendered)
        }
    }
}

/// Text loses its colours unless they are wanted. Data has none, and must pass untouched.
fn colored<T>(
    out: &mut (dyn Write + 'static),
    format: Format,
    colors: ColorChoice,
    render: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    if format == Format::Text && matches!(colors, ColorChoice::Auto | ColorChoice::Never) {
        render(&mut StripStream::new(out))
    } else {
        render(out)
    }
}
