//! What every command gets: the global options, the settings, the console and the output.

use std::env;
use std::io::{self, Write};
use std::path::PathBuf;

use anstream::{AutoStream, ColorChoice, StripStream};
use anyhow::{Context as _, Result};
use etio_report::Document;
use etio_sandbox::Policy;

use crate::command_line::GlobalOptions;
use crate::console::Console;
use crate::files::{self, NamedWriter};
use crate::format::Format;
use crate::sandbox;
use crate::settings::Settings;
use crate::status::bail_usage;

pub(crate) struct Context<'a> {
    pub(crate) global: GlobalOptions,
    pub(crate) console: &'a Console,
    /// The working directory, absolute and free of symbolic links.
    pub(crate) dir: PathBuf,
    pub(crate) settings: Settings,
    /// A Python interpreter that can import etio's package.
    pub(crate) python: Option<PathBuf>,
}

impl<'a> Context<'a> {
    /// Applies `-C` and `-j` to the whole process, which the command must have to itself.
    pub(crate) fn for_process(global: GlobalOptions, console: &'a Console) -> Result<Self> {
        for dir in &global.dirs {
            env::set_current_dir(dir)
                .with_context(|| format!("cannot change directory to {}", dir.display()))?;
        }
        if let Some(jobs) = global.jobs {
            rayon::ThreadPoolBuilder::new().num_threads(jobs.get()).build_global()?;
        }
        let dir = env::current_dir().context("cannot find the working directory")?;
        Self::new(dir, global, console)
    }

    pub(crate) fn new(dir: PathBuf, global: GlobalOptions, console: &'a Console) -> Result<Self> {
        let settings = if global.no_config { Settings::default() } else { Settings::find(&dir)? };
        Ok(Self { global, console, dir, settings, python: None })
    }

    /// Combines the sandbox flags with the sandbox keys in the named tables of `etio.toml`.
    pub(crate) fn sandbox_policy(
        &self,
        flags: &sandbox::Options,
        tables: &[&str],
    ) -> Result<Policy> {
        let settings = tables.iter().filter_map(|&table| self.settings.sandbox.get(table));
        flags.policy(settings, &self.dir)
    }

    /// Checks `--format` against the formats that a command supports, and returns the one that the
    /// command must render. The first supported format is the default.
    ///
    /// Support for JSON implies Markdown and HTML, and support for SARIF implies the annotations of
    /// GitHub and GitLab. For these formats the command renders JSON, and [`Self::deliver`]
    /// converts it.
    pub(crate) fn format(&self, supported: &[Format]) -> Result<Format> {
        let mut supported = supported.to_vec();
        if supported.contains(&Format::Json) {
            supported.extend([Format::Markdown, Format::Html]);
        }
        if supported.contains(&Format::Sarif) {
            supported.extend([Format::Github, Format::Gitlab]);
        }
        let format = self.global.format.unwrap_or(supported[0]);
        if !supported.contains(&format) {
            let names = Vec::from_iter(supported.iter().map(|format| format.name())).join(", ");
            bail_usage!("this command has no --format {}; it has {names}", format.name());
        }
        Ok(if format.is_converted_from_json() { Format::Json } else { format })
    }

    /// Writes the result to the file of `-o`, or else to standard output. `render` may do the
    /// analysis itself, and write each item as it is found.
    pub(crate) fn deliver<T>(
        &self,
        format: Format,
        render: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> Result<T> {
        let Some(path) = &self.global.output else { return self.print(format, render) };
        files::write_atomically(path, |file| self.render_to_file(file, format, render))
    }

    /// Like [`Self::deliver`], but also writes the file after Ctrl-C. This is for a result that
    /// records whether it is partial.
    pub(crate) fn deliver_even_if_interrupted<T>(
        &self,
        format: Format,
        render: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> Result<T> {
        let Some(path) = &self.global.output else { return self.print(format, render) };
        files::write_even_if_interrupted(path, |file| self.render_to_file(file, format, render))
    }

    /// Writes to standard output, or to the calling program, regardless of `-o`.
    pub(crate) fn print<T>(
        &self,
        format: Format,
        render: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> Result<T> {
        self.console.clear();
        if let Some(caller) = self.console.caller() {
            return caller.deliver(render);
        }
        let colors = AutoStream::new(io::stdout(), self.global.colors()).current_choice();
        let mut out = io::BufWriter::new(NamedWriter::new(io::stdout(), "the result".to_owned()));
        let rendered = render_with_colors(&mut out, format, colors, self.with_conversion(render))?;
        out.flush()?;
        Ok(rendered)
    }

    fn render_to_file<T>(
        &self,
        file: &mut (dyn Write + 'static),
        format: Format,
        render: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> Result<T> {
        self.console.clear();
        render_with_colors(file, format, self.global.colors(), self.with_conversion(render))
    }

    /// If the requested format is converted from JSON, adds that conversion to `render`.
    fn with_conversion<T>(
        &self,
        render: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> impl FnOnce(&mut dyn Write) -> Result<T> {
        let requested = self.global.format;
        move |out| {
            let convert = match requested {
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
            let document = Document::read(str::from_utf8(&json)?)?;
            out.write_all(convert(&document)?.as_bytes())?;
            Ok(rendered)
        }
    }
}

/// Text is always rendered with colours, so they are stripped here unless the user wants them.
/// Other formats have no colours, and must pass through unchanged.
fn render_with_colors<T>(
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
