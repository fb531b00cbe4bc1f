//! Counts how often a run executed each part of the user's code.

use crate::messages::{BlockCount, Report, Site};

/// The longest possible block: the tool ends one after 40 instructions, each of at most 15 bytes.
const MAX_BLOCK_BYTES: u64 = 600;

impl BlockCount {
    pub(crate) fn contains(&self, site: Site) -> bool {
        (self.site..self.site + self.size).contains(&site)
    }
}

impl Report {
    /// Returns the executed blocks that contain this instruction.
    pub(crate) fn blocks_at(&self, site: Site) -> impl Iterator<Item = &BlockCount> {
        let earlier = &self.blocks[..self.blocks.partition_point(|it| it.site <= site)];
        let near = earlier.iter().rev().take_while(move |it| site - it.site < MAX_BLOCK_BYTES);
        near.filter(move |it| it.contains(site))
    }

    pub(crate) fn executions(&self, site: Site) -> u64 {
        self.blocks_at(site).map(|it| it.executions).sum()
    }

    /// Returns the fraction of this run's blocks that the other run did not execute.
    pub(crate) fn share_lost_in(&self, other: &Self) -> f64 {
        let is_lost =
            |it: &&BlockCount| other.blocks.binary_search_by_key(&it.site, |it| it.site).is_err();
        self.blocks.iter().filter(is_lost).count() as f64 / self.blocks.len().max(1) as f64
    }

    /// Whether the user's code did the same in both runs. Library code is ignored, because it reads
    /// files that differ from run to run. For example, `pthread_getattr_np` reads the process's
    /// memory map.
    pub(crate) fn is_repeated_by(&self, other: &Self) -> bool {
        if self.path_hash == other.path_hash {
            return true;
        }
        // Process ids and the names of scratch directories differ between runs and change the
        // counts slightly, so a difference of 0.5% is allowed.
        let is_near = |own: u64, other: u64| own.abs_diff(other) <= own / 200;
        let total = |report: &Self| report.blocks.iter().map(|it| it.executions).sum();
        if self.has_threads {
            self.steps == other.steps
        } else {
            is_near(self.steps, other.steps) || is_near(total(self), total(other))
        }
    }
}
