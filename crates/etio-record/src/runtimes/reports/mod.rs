//! The runtime for any runner that writes TAP or JUnit XML. The report gives the outcomes, so no
//! probe is needed.

mod files;
mod listing;
mod reader;
mod sources;
mod tap;

mod xml;

use std::io;

use self::reader::ReportReader;
use crate::launch::LaunchContext;
use crate::reader::OutcomeReader;
use crate::runtime::Runtime;
use crate::runtime_info::RuntimeInfo;

static INFO: RuntimeInfo = RuntimeInfo {
    load_errors: &[
        r"\buninitialized constant [A-Z]",
        r"\bundefined method \S+ for (#<|an instance of |class |module |[A-Z])",
        r#"\bCall to undefined (function|method) |\bClass "[\w\\]+" not found"#,
        r"\bUndefined subroutine &|\bCan't locate \S+ in @INC",
    ],
    ..RuntimeInfo::named("reports")
};

pub(super) struct Reports;

impl Runtime for Reports {
    fn info(&self) -> &'static RuntimeInfo {
        &INFO
    }

    fn reader<'a>(
        &self,
        context: &LaunchContext<'a>,
    ) -> io::Result<Option<Box<dyn OutcomeReader + 'a>>> {
        let is_for_another = context.rerun.is_some_and(|rerun| !rerun.earlier.is_from_reports());
        if is_for_another || context.command.reporting.is_off {
            return Ok(None);
        }
        Ok(Some(Box::new(ReportReader::new(context)?)))
    }
}
