//! Reads LCOV tracefiles, as geninfo(1) describes them. Each `TN` record names a run.

use rustc_hash::FxHashMap;

use super::profile::Profile;

/// The records of one source file.
#[derive(Default)]
struct Section<'t> {
    path: &'t str,
    /// Indices into the profile's functions, by name.
    functions: FxHashMap<&'t str, usize>,
    leaders: FxHashMap<&'t str, (u32, u32)>,
    lines: Vec<u32>,
}

pub(super) fn read(text: &str) -> Result<Vec<Profile>, String> {
    let mut profiles = Vec::<Profile>::new();
    let mut by_name = FxHashMap::default();
    let mut name = "";
    let mut section = None::<Section>;
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        let (key, value) = line.split_once(':').unwrap_or((line, ""));
        if key == "TN" {
            name = value.split(',').next().unwrap_or_default().trim();
        } else if key == "SF" {
            section = Some(Section { path: value, ..Section::default() });
        } else if let Some(open) = &mut section {
            let at = *by_name.entry(name).or_insert_with(|| {
                profiles.push(Profile::default());
                profiles.len() - 1
            });
            let profile = &mut profiles[at];
            profile.name = (!name.is_empty()).then(|| name.to_owned());
            if key == "end_of_record" {
                profile
                    .unattributed_lines
                    .extend(section.take().map(|it| (it.path.to_owned(), it.lines)));
            } else {
                open.take(key, value, profile).ok_or_else(|| {
                    format!("line {number} is not a valid LCOV {key} record: {line}")
                })?;
            }
        }
    }
    match section {
        Some(open) => Err(format!("it is cut off in the section of {}", open.path)),
        None if profiles.is_empty() => Err("it has no section of a source file".to_owned()),
        None => Ok(profiles),
    }
}

impl<'t> Section<'t> {
    /// Reads one record. Branch and summary records are ignored.
    fn take(&mut self, key: &str, value: &'t str, profile: &mut Profile) -> Option<()> {
        // Some tools write counts as floats, or as -1 after a data race.
        let count = |text: &str| text.parse::<f64>().ok().map(|count| count.max(0.0) as u64);
        let mut declare = |name: &str, (first, last): (u32, u32)| {
            let function = profile.function(name, Some(self.path), first);
            profile.functions[function].last = last;
            function
        };
        let called = match (key, value.split_once(',')) {
            ("DA", Some((line, rest))) => {
                let line = line.parse::<u32>().ok()?;
                let count = count(rest.split(',').next()?)?;
                self.lines.extend((count > 0 && line > 0).then_some(line));
                None
            }
            ("FN", Some((first, rest))) => {
                let ended =
                    rest.split_once(',').and_then(|(last, name)| Some((last.parse().ok()?, name)));
                let (last, name) = ended.unwrap_or((0, rest));
                self.functions.insert(name, declare(name, (first.parse().ok()?, last)));
                None
            }
            ("FNDA", Some((calls, name))) => self.functions.get(name).copied().zip(count(calls)),
            ("FNL", Some((index, rest))) => {
                let (first, last) = rest.split_once(',').unwrap_or((rest, "0"));
                self.leaders.insert(index, (first.parse().ok()?, last.parse().ok()?));
                None
            }
            ("FNA", Some((index, rest))) => {
                let (calls, name) = rest.split_once(',')?;
                Some((declare(name, *self.leaders.get(index)?), count(calls)?))
            }
            ("DA" | "FN" | "FNDA" | "FNL" | "FNA", None) => return None,
            _ => None,
        };
        if let Some((function, count @ 1..)) = called {
            profile.call(None, function, count);
        }
        Some(())
    }
}
