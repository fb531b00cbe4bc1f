//! Many fixes on many threads, with the results in order.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::sync_channel;

use etio_core::{Interrupted, Watcher};
use etio_git::GitError;

use crate::Tracer;

/// The threads wait for a taker that is so far behind.
const RESULTS_AHEAD: usize = 64;

impl Tracer {
    /// Does `work` on each item, and hands each result to `take` in the items' order.
    pub fn each<I: Sync, R: Send, E: From<GitError> + From<Interrupted>>(
        &self,
        items: &[I],
        watcher: &dyn Watcher,
        work: impl Fn(&Tracer, &I) -> R + Sync,
        mut take: impl FnMut(R) -> Result<(), E>,
    ) -> Result<(), E> {
        let threads = 0..rayon::current_num_threads().min(items.len());
        let tracers = threads.map(|_| self.fork()).collect::<Result<Vec<_>, _>>()?;
        let (next, work) = (&AtomicUsize::new(0), &work);
        std::thread::scope(|scope| {
            // When the receiver goes, after an error, each thread ends at its next result.
            let (sender, results) = sync_channel(RESULTS_AHEAD);
            for tracer in tracers {
                let sender = sender.clone();
                scope.spawn(move || {
                    let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                    let mut own = numbers.map_while(|number| Some((number, items.get(number)?)));
                    own.try_for_each(|(number, item)| {
                        sender.send((number, work(&tracer, item))).ok()
                    })
                });
            }
            drop(sender);
            let (mut early, mut done) = (BTreeMap::new(), 0);
            for (number, result) in results {
                watcher.check()?;
                early.insert(number, result);
                while let Some(result) = early.remove(&done) {
                    take(result)?;
                    done += 1;
                }
                watcher.progress((done + early.len()) as u64, Some(items.len() as u64));
            }
            Ok(())
        })
    }
}
