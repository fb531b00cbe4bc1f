//! Analyses many fixes in parallel, and delivers the results in order.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::sync_channel;

use etio_core::{Interrupted, Watcher};
use etio_git::GitError;

use crate::FixAnalyser;

/// The threads pause when this many results are waiting for the consumer.
const MAX_WAITING_RESULTS: usize = 64;

impl FixAnalyser {
    /// Runs `work` on each item in parallel, and passes each result to `consume` in the order of
    /// the items.
    pub fn for_each_in_order<I: Sync, R: Send, E: From<GitError> + From<Interrupted>>(
        &self,
        items: &[I],
        watcher: &dyn Watcher,
        work: impl Fn(&FixAnalyser, &I) -> R + Sync,
        mut consume: impl FnMut(R) -> Result<(), E>,
    ) -> Result<(), E> {
        let threads = 0..rayon::current_num_threads().min(items.len());
        let analysers = threads.map(|_| self.fork()).collect::<Result<Vec<_>, _>>()?;
        let next = &AtomicUsize::new(0);
        let work = &work;
        std::thread::scope(|scope| {
            // After an error the receiver is dropped, so each thread ends when it sends its next
            // result.
            let (sender, results) = sync_channel(MAX_WAITING_RESULTS);
            for analyser in analysers {
                let sender = sender.clone();
                scope.spawn(move || {
                    let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                    let mut claimed =
                        numbers.map_while(|number| Some((number, items.get(number)?)));
                    claimed.try_for_each(|(number, item)| {
                        sender.send((number, work(&analyser, item))).ok()
                    })
                });
            }
            drop(sender);
            let mut out_of_order = BTreeMap::new();
            let mut done = 0;
            for (number, result) in results {
                watcher.check()?;
                out_of_order.insert(number, result);
                while let Some(result) = out_of_order.remove(&done) {
                    consume(result)?;
                    done += 1;
                }
                watcher.progress((done + out_of_order.len()) as u64, Some(items.len() as u64));
            }
            Ok(())
        })
    }
}
