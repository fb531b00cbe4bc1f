//! The invariants that all passing runs satisfy, and the file that stores them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::answer::Detector;
use crate::error::{IsolateError, Result};
use crate::messages::{AnomalyKind, Invariant, Site};
use crate::wire::Wire;

const KIND: &str = "invariants";
/// The version of the file format. Increase it with any change to [`Invariant`], or to how sites,
/// classes and builds are named. Files of every earlier version must remain readable.
const SCHEMA: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Invariants {
    schema: u32,
    kind: String,
    builds: BTreeMap<String, String>,
    pub(crate) runs: u64,
    pub(crate) statuses: BTreeSet<i32>,
    /// The number of instructions of the longest run.
    pub(crate) steps: u64,
    pub(crate) sites: BTreeMap<Site, Learned>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Learned {
    #[serde(with = "hexadecimal")]
    pub(crate) invariant: Invariant,
    /// How many runs executed the instruction.
    pub(crate) runs: u64,
    /// For each detector, how many runs broke the invariant of the runs before them.
    pub(crate) widenings: [u64; 4],
}

#[derive(Deserialize)]
struct Header {
    schema: u32,
    kind: String,
}

pub(crate) fn detector(anomaly_kind: AnomalyKind) -> Detector {
    match anomaly_kind {
        AnomalyKind::Value
        | AnomalyKind::ValueStep
        | AnomalyKind::Address
        | AnomalyKind::AddressStep => Detector::Diduce,
        AnomalyKind::Object | AnomalyKind::InvalidAccess | AnomalyKind::EarlyFree => {
            Detector::AccMon
        }
        AnomalyKind::Streak | AnomalyKind::Volume => Detector::LoopCount,
        AnomalyKind::Way | AnomalyKind::Novelty => Detector::Path,
    }
}

impl Learned {
    fn add(&mut self, run: &Invariant) {
        let before = self.invariant;
        let all = &mut self.invariant;
        for (bits, more) in all.bits.iter_mut().zip(run.bits) {
            (bits.ones, bits.zeros) = (bits.ones | more.ones, bits.zeros | more.zeros);
        }
        all.classes = std::array::from_fn(|it| all.classes[it] | run.classes[it]);
        all.longest = std::array::from_fn(|it| all.longest[it].max(run.longest[it]));
        all.ways |= run.ways;
        let widened = [
            all.bits != before.bits,
            all.classes != before.classes,
            all.longest != before.longest,
            all.ways != before.ways,
        ];
        for (count, is_wider) in self.widenings.iter_mut().zip(widened) {
            *count = count.saturating_add(u64::from(is_wider && self.runs > 0));
        }
        self.runs = self.runs.saturating_add(1);
    }
}

impl Invariants {
    /// Reads the file if it exists, and otherwise starts with no invariants.
    pub(crate) fn load(path: Option<&Path>, builds: &BTreeMap<String, String>) -> Result<Self> {
        let mut invariants = match path.filter(|it| it.exists()) {
            Some(path) => Self::read(path, builds)
                .map_err(|problem| IsolateError::Invariants { path: path.into(), problem })?,
            None => Self { schema: SCHEMA, kind: KIND.to_owned(), ..Self::default() },
        };
        invariants.builds.extend(builds.clone());
        Ok(invariants)
    }

    fn read(path: &Path, builds: &BTreeMap<String, String>) -> std::result::Result<Self, String> {
        let bytes = fs::read(path).map_err(|it| it.to_string())?;
        let header = serde_json::from_slice(&bytes).ok().filter(|it: &Header| it.kind == KIND);
        if header.ok_or("it is not a file of invariants, or it is cut off")?.schema > SCHEMA {
            return Err("it is of a later version than this etio reads; upgrade etio".to_owned());
        }
        let saved: Self =
            serde_json::from_slice(&bytes).map_err(|it| format!("it is damaged ({it})"))?;
        match builds
            .iter()
            .find(|(name, build)| saved.builds.get(*name).is_some_and(|it| it != *build))
        {
            Some((name, _)) => {
                let name = if name.is_empty() { "the program" } else { name };
                Err(format!(
                    "they come from another build of {name}; delete the file, and run etio again"
                ))
            }
            None => Ok(saved),
        }
    }

    pub(crate) fn add(&mut self, learned: &[(Site, Invariant)], status: i32, steps: u64) {
        learned
            .iter()
            .for_each(|(site, invariant)| self.sites.entry(*site).or_default().add(invariant));
        self.statuses.insert(status);
        (self.runs, self.steps) = (self.runs.saturating_add(1), self.steps.max(steps));
    }

    /// Writes the file atomically.
    pub(crate) fn save(&self, path: &Path) -> Result<()> {
        let write = || -> io::Result<()> {
            let mut file = etio_process::AtomicFile::of(path)?;
            file.write_all(&serde_json::to_vec(self)?)?;
            file.finish()
        };
        write().map_err(|cause| IsolateError::Invariants {
            path: path.into(),
            problem: cause.kind().to_string(),
        })
    }
}

/// Serialises an invariant as its 64-bit words, in hexadecimal and separated by spaces.
mod hexadecimal {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{Invariant, Wire};

    pub(super) fn serialize<S: Serializer>(
        invariant: &Invariant,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        let bytes = invariant.to_bytes();
        let words =
            bytes.as_chunks().0.iter().map(|word| format!("{:x}", u64::from_le_bytes(*word)));
        to.serialize_str(&words.collect::<Vec<_>>().join(" "))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Invariant, D::Error> {
        let text = String::deserialize(from)?;
        let words = text.split(' ').map_while(|word| u64::from_str_radix(word, 16).ok());
        let bytes: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
        Invariant::from_bytes(&bytes).ok_or_else(|| Error::custom("an invariant is cut short"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &str = include_str!("../../etio/tests/stored/invariants-1.json");

    fn read(text: &str) -> std::result::Result<Invariants, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        Invariants::read(file.path(), &BTreeMap::new())
    }

    #[test]
    fn a_version_1_file_opens_whole() {
        let invariants = read(VERSION_1).unwrap();
        assert_eq!(serde_json::to_string(&invariants).unwrap(), VERSION_1.trim());
    }

    #[test]
    fn a_file_that_is_cut_off_is_refused() {
        assert!((0..VERSION_1.trim().len()).all(|end| read(&VERSION_1[..end]).is_err()));
    }

    #[test]
    fn a_file_with_any_number_in_any_place_is_refused_or_can_be_added_to() {
        let digits = VERSION_1.match_indices(|c: char| c.is_ascii_digit()).map(|(at, _)| at);
        for (at, number) in
            digits.flat_map(|at| ["", "-1", "18446744073709551615"].map(|it| (at, it)))
        {
            if let Ok(mut invariants) =
                read(&[&VERSION_1[..at], number, &VERSION_1[at + 1..]].concat())
            {
                let run = Vec::from_iter(
                    invariants
                        .sites
                        .keys()
                        .map(|&site| (site, Invariant { ways: 1, ..Invariant::default() })),
                );
                invariants.add(&run, 0, 1);
                assert!(invariants.sites.values().all(|learned| learned.runs > 0));
            }
        }
    }
}
