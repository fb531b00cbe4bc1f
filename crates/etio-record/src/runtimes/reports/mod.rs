//! Any runner that writes TAP or JUnit XML. Its report gives the outcomes, and no probe is needed.

mod entry;
mod files;
mod reader;
mod sources;
mod tap;
mod template;
mod xml;

use std::io;
use std::path::PathBuf;

use self::reader::ReportReader;
pub use self::template::Template;
use crate::probe::Setting;
use crate::reader::Reader;
use crate::runtime::{Facts, Runtime};

const FACTS: Facts = Facts {
    load_errors: &[
        r"\buninitialized constant [A-Z]",
        r"\bundefined method \S+ for (#<|an instance of |class |module |[A-Z])",
        r#"\bCall to undefined (function|method) |\bClass "[\w\\]+" not found"#,
        r"\bUndefined subroutine &|\bCan't locate \S+ in @INC",
    ],
    ..Facts::named("reports")
};

/// What the user says of a runner that no probe follows.
#[derive(Clone, Debug, Default)]
pub struct Reporting {
    /// Without one, the whole command runs for each test.
    pub template: Option<Template>,
    /// The file or directory that gets the JUnit XML. Without one, etio looks for it.
    pub path: Option<PathBuf>,
    /// The exit status counts, whatever the command reports.
    pub is_off: bool,
}

pub(super) struct Reports;

impl Runtime for Reports {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn reader<'a>(&self, setting: &Setting<'a>) -> io::Result<Option<Box<dyn Reader + 'a>>> {
        let is_for_another = setting.rerun.is_some_and(|rerun| !rerun.earlier.is_from_reports());
        if is_for_another || setting.command.reporting.is_off {
            return Ok(None);
        }
        Ok(Some(Box::new(ReportReader::new(setting)?)))
    }
}
