//! Turns the kernel's reports into what a command was seen to do.

use std::path::Path;

use crate::copy::Placement;
use crate::{Observed, Refusal, files};

/// As in `Sandbox: python3(4242) deny(1) file-write-create /Users/me/report.xml`.
#[derive(Debug, PartialEq, Eq)]
struct Report<'a> {
    is_allowed: bool,
    operation: &'a str,
    target: &'a str,
}

impl<'a> Report<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let decisions = [") deny", ") allow"].into_iter().filter_map(|it| line.find(it));
        let mut fields = line[decisions.min()? + 2..].splitn(3, ' ');
        let is_allowed = fields.next()?.starts_with("allow");
        Some(Self {
            is_allowed,
            operation: fields.next()?,
            target: fields.next().unwrap_or_default(),
        })
    }

    /// `None` if the call would have failed outside too, or if no program depends on it.
    fn refusal(&self, placement: Option<&Placement>) -> Option<Refusal> {
        match self.operation {
            "network-outbound" => Some(Refusal::Network(match self.target.rsplit_once(':') {
                // The kernel does not report the host.
                Some(("remote:*", port)) => format!("port {port}"),
                _ => self.target.to_owned(),
            })),
            "signal" => Some(Refusal::Process),
            operation if operation.starts_with("file-write") => self.refused_write(placement),
            operation if is_read(operation) => {
                let path = Path::new(self.target);
                let refusal = placement.and_then(|placement| placement.refusal_to_read(path));
                Some(refusal.unwrap_or_else(|| Refusal::Read(path.to_owned())))
            }
            operation => Some(Refusal::Feature(operation.to_owned())),
        }
    }

    fn refused_write(&self, placement: Option<&Placement>) -> Option<Refusal> {
        let path = Path::new(self.target);
        let changes_only_metadata =
            matches!(self.operation, "file-write-times" | "file-write-mode");
        if placement.is_some_and(|it| it.is_optional_write(path, changes_only_metadata)) {
            return None;
        }
        let changes_dir = self.operation == "file-write-unlink" || !files::exists(path);
        let changed = path.parent().filter(|_| changes_dir).unwrap_or(path);
        files::is_writable(changed).then(|| Refusal::Write(changed.to_owned()))
    }
}

fn is_read(operation: &str) -> bool {
    operation.starts_with("file-read") || operation.starts_with("process-exec")
}

/// `placement` is that of the command's copy, if it has one.
pub(super) fn interpret(lines: &[String], placement: Option<&Placement>) -> Observed {
    let mut observed = Observed::default();
    for report in lines.iter().filter_map(|line| Report::parse(line)) {
        if !report.is_allowed {
            observed.refusals.extend(report.refusal(placement));
        } else if report.operation.starts_with("process-exec") {
            observed.programs.insert(report.target.into());
        } else {
            observed.opened_files.insert(report.target.into());
        }
    }
    observed
}

#[cfg(test)]
mod tests {
    use etio_process::ScratchDir;

    use super::*;

    #[test]
    fn reports_become_refusals_and_programs() {
        let dir = ScratchDir::new().unwrap();
        let lines = [
            "2026-05-04 10:00:01.123 E  kernel[0:1f3] (Sandbox) Sandbox: sh(7) allow process-exec* /bin/ls",
            "Sandbox: Helper (GPU)(8) deny(1) file-write-create ~/my file (1).txt",
            "3 duplicate reports for Sandbox: nc(9) deny(1) network-outbound remote:*:5432",
            "Sandbox: psql(9) deny(1) network-outbound /private/tmp/.s.PGSQL.5432",
            "Sandbox: sh(7) deny(1) file-write-create /no/such/directory/file",
            "Sandbox: open(10) deny(1) lsopen",
        ];
        let lines = lines.map(|line| line.replace('~', dir.path().to_str().unwrap()));
        let observed = interpret(&lines, None);
        assert_eq!(Vec::from_iter(observed.programs), [Path::new("/bin/ls")]);
        let expected = [
            Refusal::Network("/private/tmp/.s.PGSQL.5432".into()),
            Refusal::Network("port 5432".into()),
            Refusal::Write(dir.path().into()),
            Refusal::Feature("lsopen".into()),
        ];
        assert_eq!(Vec::from_iter(observed.refusals), expected);
    }
}
