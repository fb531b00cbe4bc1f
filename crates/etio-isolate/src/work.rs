//! Judges whether a mutated run did the failing run's work, for when the right output is unknown.
//!
//! Most mutations that remove a failure only keep the program away from it. They leave the loop
//! that would crash, or skip the call. So a run counts as passing only if it keeps the output and
//! the work so far, reaches the point of failure as often as before, and does what all passing runs
//! do.

use crate::failure_point::FailurePoint;
use crate::fork_server::Run;
use crate::invariants::Invariants;
use crate::messages::{Mutation, Report, Site};
use crate::signature::FailureSignature;

/// A run that skips more than this fraction of the failing run's code has merely stopped earlier.
const MAX_LOST: f64 = 0.25;
/// A run has dropped some work if it leaves out more than this share of the code that the failing
/// run has in common with passing runs.
const MAX_USUAL_LOST: f64 = 0.01;

/// Why a run that no longer fails still does not count as a success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shortfall {
    StopsEarlier,
    LosesOutput,
    SkipsWork,
    /// The run does not reach the point of failure, or skips the instruction that fails there.
    AvoidsFailure,
    /// The run leaves an endless loop. Nearly any change to the loop or its inputs does that,
    /// whether or not it is a fix.
    LeavesLoop,
    /// The program no longer reports an error, which may only mean that it no longer notices it.
    HidesError,
}

pub(crate) struct WorkCheck<'a> {
    signature: FailureSignature,
    failing: &'a Report,
    /// What the failing run had printed.
    output: &'a [u8],
    point: FailurePoint<'a>,
    /// Whether the program exited with an error status of its own choice, and is not a test.
    is_error_exit: bool,
    /// The instructions that the failing run and some passing run executed.
    usual: Vec<Site>,
    /// The instructions that all passing runs executed, and the failing run did not.
    remaining: Vec<Site>,
}

impl<'a> WorkCheck<'a> {
    /// `output` is what the failing run printed.
    pub(crate) fn new(
        signature: FailureSignature,
        failing: &'a Report,
        output: &'a [u8],
        point: FailurePoint<'a>,
        is_error_exit: bool,
        invariants: &Invariants,
    ) -> Self {
        let common = invariants.sites.iter().filter(|it| it.1.runs == invariants.runs);
        let remaining = common.map(|it| *it.0).filter(|&it| failing.executions(it) == 0).collect();
        let learned = invariants.sites.keys().copied();
        let usual = learned.filter(|&it| failing.executions(it) > 0).collect();
        Self { signature, failing, output, point, is_error_exit, usual, remaining }
    }

    /// Returns why a mutated run does not count as a success, or `None` if it does. An instruction
    /// that `corrupts` memory is a bug in any case. So it may be skipped where it fails, and the
    /// output after it may differ.
    pub(crate) fn shortfall(
        &self,
        run: &Run,
        mutation: Mutation,
        corrupts: bool,
    ) -> Option<Shortfall> {
        let is_skipped = self.point.is_skipped_by(mutation);
        if self.stops_earlier(&run.report) {
            Some(Shortfall::StopsEarlier)
        } else if !self.keeps_output(&run.output, corrupts) {
            Some(Shortfall::LosesOutput)
        } else if self.signature == FailureSignature::Hang {
            Some(Shortfall::LeavesLoop)
        } else if corrupts && is_skipped {
            None
        } else if is_skipped || !self.point.is_passed_by(&run.report, mutation) {
            Some(Shortfall::AvoidsFailure)
        } else if corrupts {
            None
        } else if self.skips_work(&run.report) {
            Some(Shortfall::SkipsWork)
        } else {
            self.is_error_exit.then_some(Shortfall::HidesError)
        }
    }

    /// Whether the run came to the place of the failure again after it had got past it.
    pub(crate) fn continues_past_failure(&self, mutated: &Report, mutation: Mutation) -> bool {
        self.point.is_revisited_by(mutated, mutation)
    }

    fn skips_work(&self, mutated: &Report) -> bool {
        let lost = self.usual.iter().filter(|&&it| mutated.executions(it) == 0).count();
        lost as f64 > MAX_USUAL_LOST * self.usual.len() as f64
    }

    /// Whether the run skipped much of the failing run's code, or of the code that was still to
    /// come. Executing half of the latter is enough, because a different input may legitimately
    /// take a different path.
    fn stops_earlier(&self, mutated: &Report) -> bool {
        let done = self.remaining.iter().filter(|&&it| mutated.executions(it) > 0).count();
        self.failing.share_lost_in(mutated) > MAX_LOST || 2 * done < self.remaining.len()
    }

    fn keeps_output(&self, output: &[u8], may_be_corrupt: bool) -> bool {
        let lines = |text: &[u8]| text.iter().filter(|&&byte| byte == b'\n').count();
        match self.signature {
            // An endless loop may print without end.
            FailureSignature::Hang => {
                output.starts_with(self.output) || self.output.starts_with(output)
            }
            // The last line may be the error message.
            FailureSignature::Status(_) => output.starts_with(without_last_line(self.output)),
            _ if may_be_corrupt => lines(output) >= lines(self.output),
            _ => output.starts_with(self.output),
        }
    }
}

fn without_last_line(text: &[u8]) -> &[u8] {
    let lines = text.strip_suffix(b"\n").unwrap_or(text);
    &text[..lines.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::answer::Place;
    use crate::invariants::Learned;
    use crate::messages::{Action, BlockCount, Role};

    // These sites model a loop whose body fails in its third iteration, and the code after it.
    const START: Site = 100;
    const OPTION: Site = 120;
    const HEADER: Site = 200;
    const BODY: Site = 300;
    const FAILING: Site = BODY + 5;
    const SUMMARY: Site = 400;

    fn report(counts: &[(Site, u64)]) -> Report {
        let block =
            |&(site, executions)| BlockCount { site, size: 10, executions, last_step: site };
        Report { blocks: counts.iter().map(block).collect(), ..Report::default() }
    }

    fn shortfall(
        signature: FailureSignature,
        (site, role): (Site, Role),
        counts: &[(Site, u64)],
        output: &str,
    ) -> Option<Shortfall> {
        let failing = report(&[(START, 1), (OPTION, 1), (HEADER, 3), (BODY, 3)]);
        let mut invariants = Invariants::default();
        invariants.runs = 1;
        for site in [START, OPTION, HEADER, FAILING, SUMMARY] {
            invariants.sites.insert(site, Learned { runs: 1, ..Learned::default() });
        }
        let printed = b"a\nb\n";
        let place = |_| Place { function: "main".into(), file: "main.c".into(), line: 1 };
        let point = FailurePoint::new(signature, &failing, &[FAILING], &invariants, &[], place);
        let is_error_exit = matches!(signature, FailureSignature::Status(_));
        let work = WorkCheck::new(signature, &failing, printed, point, is_error_exit, &invariants);
        let run =
            Run { status: None, report: report(counts), has_reported: true, output: output.into() };
        let mutation = Mutation { site, role, action: Action::Skip, first: 1, last: 1 };
        work.shortfall(&run, mutation, false)
    }

    const CRASH: FailureSignature = FailureSignature::Crash(11);
    const BRANCH: (Site, Role) = (HEADER, Role::Branch);
    const WHOLE: [(Site, u64); 5] = [(START, 1), (OPTION, 1), (HEADER, 5), (BODY, 4), (SUMMARY, 1)];

    #[test]
    fn a_success_keeps_the_output_and_does_the_rest() {
        assert_eq!(shortfall(CRASH, BRANCH, &WHOLE, "a\nb\nc\n"), None);
        assert_eq!(shortfall(CRASH, BRANCH, &WHOLE, "a\nc\nd\n"), Some(Shortfall::LosesOutput));
        assert_eq!(shortfall(CRASH, BRANCH, &WHOLE[..4], "a\nb\n"), Some(Shortfall::StopsEarlier));
        let hasty = [&WHOLE[..1], &WHOLE[2..]].concat();
        assert_eq!(shortfall(CRASH, BRANCH, &hasty, "a\nb\nc\n"), Some(Shortfall::SkipsWork));
    }

    #[test]
    fn to_leave_the_loop_or_skip_what_fails_is_no_success() {
        let left = [(START, 1), (OPTION, 1), (HEADER, 3), (BODY, 2), (SUMMARY, 1)];
        let avoids = Some(Shortfall::AvoidsFailure);
        assert_eq!(shortfall(CRASH, BRANCH, &left, "a\nb\nsum\n"), avoids);
        assert_eq!(shortfall(CRASH, (FAILING, Role::Load), &WHOLE, "a\nb\nc\n"), avoids);
    }

    #[test]
    fn to_lose_an_error_exit_is_no_success_though_its_message_may_go() {
        let status = FailureSignature::Status(1);
        assert_eq!(shortfall(status, BRANCH, &WHOLE, "a\nc\n"), Some(Shortfall::HidesError));
        assert_eq!(shortfall(status, BRANCH, &WHOLE, "c\n"), Some(Shortfall::LosesOutput));
    }

    #[test]
    fn to_end_a_hang_is_no_success() {
        assert_eq!(
            shortfall(FailureSignature::Hang, BRANCH, &WHOLE, "a\n"),
            Some(Shortfall::LeavesLoop)
        );
    }
}
