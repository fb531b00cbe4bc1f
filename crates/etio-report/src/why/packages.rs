//! The sentences about packages that all formats share: the release that broke a test, or the
//! packages that are suspected of it.

use etio_core::counted;
use etio_why::{Cause, Difference, NoPackageReason, Reason};

/// If more packages than this were tried without success, they are only counted.
const MAX_NAMED: usize = 6;

fn confirmed(cause: &Cause) -> Vec<&Difference> {
    cause.differences.iter().filter(|it| it.is_confirmed).collect()
}

pub(crate) fn is_confirmed(cause: &Cause) -> bool {
    cause.differences.iter().any(|it| it.is_confirmed)
}

fn joined(parts: impl Iterator<Item = String>) -> String {
    Vec::from_iter(parts).join(" and ")
}

/// The confirmed packages. The text follows "Broken by".
pub(crate) fn culprits(cause: &Cause) -> Option<String> {
    let describe =
        |Difference { name, first_bad, is, last_good, .. }: &Difference| match (first_bad, is) {
            (Some(version), _) => format!("{name} {version}"),
            (None, Some(_)) => {
                format!("a release of {name} after {}", last_good.as_deref().unwrap_or("?"))
            }
            (None, None) => format!("the missing package {name}"),
        };
    is_confirmed(cause).then(|| joined(confirmed(cause).into_iter().map(describe)))
}

/// What the test runs have shown of the confirmed packages, in whole sentences.
pub(crate) fn evidence(cause: &Cause) -> Vec<String> {
    let Some(culprits) = culprits(cause) else { return Vec::new() };
    let confirmed = confirmed(cause);
    // The headline already names a single package, so its version is enough.
    let release = |package: &Difference, version: &Option<String>| {
        let version = version.as_deref().unwrap_or_default();
        match confirmed.len() {
            1 => version.to_owned(),
            _ => format!("{} {version}", package.name),
        }
    };
    let good = Vec::from_iter(confirmed.iter().map(|it| release(it, &it.last_good)));
    let result = match cause.fail_only_together {
        true => {
            format!("fails only with these together, and passes with {}", good.join(" or with "))
        }
        false => format!("passes with {}", good.join(" and ")),
    };
    // Where a commit is the culprit, the line before this one already says "Confirmed".
    let mut sentences = match cause.culprit {
        Some(_) => vec![format!("The cause is {culprits}."), format!("The test {result}.")],
        None => vec![format!("Confirmed: the test {result}.")],
    };
    let later = confirmed.iter().filter(|it| it.first_bad != it.is);
    let installed = joined(later.map(|it| release(it, &it.is)));
    if !installed.is_empty() {
        sentences.push(format!("You have {installed}."));
    }
    let others = cause.differences.iter().filter(|it| !it.is_confirmed);
    let needed =
        joined(others.map(|it| format!("{} {}", it.name, it.was.as_deref().unwrap_or_default())));
    if !needed.is_empty() {
        sentences.push(format!("To pass, the test also needs {needed}."));
    }
    sentences
}

/// The heading above the [`suspect_rows`].
pub(crate) fn suspects_title(cause: &Cause) -> &'static str {
    match cause.differences.iter().all(|it| it.reasons.contains(&Reason::DiffersFromAPassingRun)) {
        true => "These versions have changed since the test passed",
        false => "If a package is the cause, these are the likeliest",
    }
}

/// The name, the versions and the reasons of each suspect package. There are no rows once a
/// package is confirmed.
pub(crate) fn suspect_rows(cause: &Cause) -> Vec<[String; 3]> {
    if is_confirmed(cause) {
        return Vec::new();
    }
    let row = |Difference { name, was, is, reasons, .. }: &Difference| {
        let is = is.as_deref().unwrap_or("absent");
        let versions = match was {
            Some(was) => format!("{was} → {is}"),
            None if reasons.contains(&Reason::DiffersFromAPassingRun) => format!("absent → {is}"),
            None => is.to_owned(),
        };
        let mut reasons = reasons.clone();
        if reasons.contains(&Reason::UsedByTheFailingLine) {
            reasons.retain(|&it| it != Reason::UsedByTheTest);
        }
        let reasons = Vec::from_iter(reasons.into_iter().filter_map(reason_text));
        [name.clone(), versions, reasons.join(", ")]
    };
    cause.differences.iter().map(row).collect()
}

fn reason_text(reason: Reason) -> Option<&'static str> {
    Some(match reason {
        Reason::RaisedTheError => "raised the error",
        Reason::NamedInTheMessage => "named in the failure message",
        Reason::OnTheStack => "in the stack trace",
        Reason::UsedByTheFailingLine => "used by the failing line",
        Reason::UsedByTheTest => "used by code that the test ran",
        Reason::RequiredByASuspect => "required by another suspect",
        Reason::DiffersFromTheLockFile => "a lock file had another version",
        Reason::InstalledLater => "installed after the others",
        Reason::DiffersFromAPassingRun | Reason::MustBePinnedToo => return None,
    })
}

/// `stopped` is the start of the sentence for the case that etio was stopped early.
pub(super) fn why_none_is_confirmed(miss: &NoPackageReason, stopped: &str) -> String {
    match miss {
        NoPackageReason::NoPackageManager => {
            "No other versions were tried: --dependencies works with \
            packages from PyPI, npm or crates.io, and etio saw none that this command uses."
                .to_owned()
        }
        NoPackageReason::NotConfined => {
            "No other versions of packages were tried, since with --no-sandbox \
            or this --allow-write an install could change your own packages."
                .to_owned()
        }
        NoPackageReason::CannotAsk(reason) => {
            format!("No package could be confirmed, since {}.", reason.trim_end_matches('.'))
        }
        NoPackageReason::NoPass { since, tried, refusal, .. } => {
            let day = since.and_then(|time| jiff::Timestamp::from_second(time).ok());
            let since = day.map_or(String::new(), |it| format!(", back to {}", it.strftime("%F")));
            let packages = match tried.len() {
                ..=MAX_NAMED => tried.join(", "),
                many => counted(many, "package"),
            };
            let result = match tried.is_empty() {
                true => "No other version of a package could be tried".to_owned(),
                false => format!("The test also fails with earlier versions of {packages}"),
            };
            let refusal = refusal.as_ref().map(|it| format!(" Some were not available: {it}"));
            format!("{result}{since}.{}", refusal.unwrap_or_default())
        }
        NoPackageReason::DamagedInstall(name) => format!(
            "The test passes with a fresh install of the same version of {name}. So your copy is \
             damaged or was edited; reinstall it."
        ),
        NoPackageReason::OnlyAsAGroup(pins) => format!(
            "The test passes with {} together. These depend on each other, so no single one is \
             confirmed as the cause.",
            pins.join(" and ")
        ),
        NoPackageReason::Inconsistent => {
            "The test passed with other versions of packages, but more runs did \
            not settle which package is the cause."
                .into()
        }
        NoPackageReason::Stopped(None) => format!("{stopped} before a package was confirmed."),
        NoPackageReason::Stopped(Some(name)) => format!(
            "{stopped} before a release was confirmed. The test passed with another version of \
             {name}."
        ),
    }
}
