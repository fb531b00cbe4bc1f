//! What every format says of the packages of a cause.

use etio_core::counted;
use etio_why::{Cause, Difference, NoPackageReason, Reason};

/// So many of the packages that were tried in vain are named.
const MAX_NAMED: usize = 6;

fn confirmed(cause: &Cause) -> Vec<&Difference> {
    cause.differences.iter().filter(|it| it.is_confirmed).collect()
}

pub(crate) fn is_confirmed(cause: &Cause) -> bool {
    !confirmed(cause).is_empty()
}

fn joined(parts: impl Iterator<Item = String>) -> String {
    Vec::from_iter(parts).join(" and ")
}

/// The confirmed packages, to follow "Broken by".
pub(crate) fn culprits(cause: &Cause) -> Option<String> {
    let name =
        |Difference { name, first_bad, is, last_good, .. }: &Difference| match (first_bad, is) {
            (Some(version), _) => format!("{name} {version}"),
            (None, Some(_)) => {
                format!("a release of {name} after {}", last_good.as_deref().unwrap_or("?"))
            }
            (None, None) => format!("the lack of {name}"),
        };
    is_confirmed(cause).then(|| joined(confirmed(cause).into_iter().map(name)))
}

/// What follows the headline, or the evidence for a commit.
pub(crate) fn sentences(cause: &Cause) -> Vec<String> {
    let (Some(culprits), confirmed) = (culprits(cause), confirmed(cause)) else {
        return Vec::new();
    };
    let show = |it: &Difference, version: &Option<String>| {
        let version = version.as_deref().unwrap_or_default();
        if confirmed.len() == 1 { version.to_owned() } else { format!("{} {version}", it.name) }
    };
    let mut sentences = Vec::new();
    sentences.extend(cause.culprit.as_ref().map(|_| format!("The cause is {culprits}.")));
    let good = Vec::from_iter(confirmed.iter().map(|it| show(it, &it.last_good)));
    sentences.push(match cause.fail_only_together {
        true => format!("They only fail together. It passes with {}.", good.join(" or with ")),
        false => format!("It passes with {}.", good.join(" and ")),
    });
    let later = confirmed.iter().filter(|it| it.first_bad != it.is);
    let installed = joined(later.map(|it| show(it, &it.is)));
    sentences.extend((!installed.is_empty()).then(|| format!("You have {installed}.")));
    let companions = cause.differences.iter().filter(|it| !it.is_confirmed);
    let companions = joined(
        companions.map(|it| format!("{} {}", it.name, it.was.as_deref().unwrap_or_default())),
    );
    sentences.extend((!companions.is_empty()).then(|| format!("That also takes {companions}.")));
    sentences
}

/// What stands above the [`rows`].
pub(crate) fn title(cause: &Cause) -> &'static str {
    match cause.differences.iter().all(|it| it.reasons.contains(&Reason::DiffersFromAPassingRun)) {
        true => "These have changed since it passed",
        false => "If a package is the cause, these are the likeliest",
    }
}

/// For each suspect: its name, its versions, and the reasons. There are none beside a confirmed package.
pub(crate) fn rows(cause: &Cause) -> Vec<[String; 3]> {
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
        [name.clone(), versions, Vec::from_iter(reasons.into_iter().filter_map(words)).join(", ")]
    };
    cause.differences.iter().filter(|_| !is_confirmed(cause)).map(row).collect()
}

fn words(reason: Reason) -> Option<&'static str> {
    Some(match reason {
        Reason::RaisedTheError => "raised the error",
        Reason::NamedInTheMessage => "named in the message",
        Reason::OnTheStack => "on the stack",
        Reason::UsedByTheFailingLine => "used by the failing line",
        Reason::UsedByTheTest => "used by code that the test ran",
        Reason::RequiredByASuspect => "required by another suspect",
        Reason::DiffersFromTheLockFile => "a lock file had another version",
        Reason::InstalledLater => "installed after the others",
        Reason::DiffersFromAPassingRun | Reason::MustBePinnedToo => return None,
    })
}

/// `stopped` begins the sentence for a call that was stopped.
pub(super) fn miss(miss: &NoPackageReason, stopped: &str) -> String {
    match miss {
        NoPackageReason::NoPackageManager => {
            "No other versions were tried: --dependencies takes packages \
            from PyPI, npm or crates.io, and etio saw none that this command uses."
                .to_owned()
        }
        NoPackageReason::NotConfined => {
            "No other versions were tried, since with --no-sandbox or this \
            --allow-write an install could change your own packages."
                .to_owned()
        }
        NoPackageReason::CannotAsk(reason) => {
            format!("No package could be confirmed, since {}.", reason.trim_end_matches('.'))
        }
        NoPackageReason::NoPass { since, tried, refusal, .. } => {
            let day = since.and_then(|time| jiff::Timestamp::from_second(time).ok());
            let since = day.map_or(String::new(), |it| format!(", back to {}", it.strftime("%F")));
            let what = match tried.len() {
                0 => "No other version of a package could be tried".to_owned(),
                1..=MAX_NAMED => {
                    format!("It also fails with earlier versions of {}", tried.join(", "))
                }
                many => {
                    format!("It also fails with earlier versions of {}", counted(many, "package"))
                }
            };
            let refusal = refusal.as_ref().map(|it| format!(" Some could not be had: {it}"));
            format!("{what}{since}.{}", refusal.unwrap_or_default())
        }
        NoPackageReason::DamagedInstall(name) => format!(
            "It passes once the same version of {name} is installed anew. So your copy of it is \
             damaged, or was edited."
        ),
        NoPackageReason::OnlyAsAGroup(pins) => format!(
            "It passes with {} together. They need each other, so none is confirmed as the cause.",
            pins.join(" and ")
        ),
        NoPackageReason::Inconsistent => {
            "It passed with other versions of packages, but further runs did not settle which."
                .into()
        }
        NoPackageReason::Stopped(None) => format!("{stopped} before a package was confirmed."),
        NoPackageReason::Stopped(Some(name)) => {
            format!(
                "{stopped} before a release was confirmed. It passed with another version of {name}."
            )
        }
    }
}
