//! What a child prints, in bounded memory.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, PipeReader, Read};
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use anstream::adapter::strip_str;
use etio_core::Watcher;

const KEPT_LINES: usize = 200;
const MAX_LINE_LENGTH: u64 = 4096;
const QUEUED_LINES: usize = 16_384;

/// Some programs color their output even in a pipe. An unfinished sequence ends with its line.
pub fn without_colors(text: &str) -> String {
    Vec::from_iter(text.split('\n').map(|line| strip_str(line).to_string())).join("\n")
}

/// Passes each line on to the watcher, and keeps the last ones for an error message.
pub(crate) struct Output {
    lines: Receiver<String>,
    tail: VecDeque<String>,
}

impl Output {
    pub(crate) fn read(pipe: PipeReader) -> Self {
        let (sender, lines) = sync_channel(QUEUED_LINES);
        thread::spawn(move || {
            let mut pipe = BufReader::new(pipe);
            let mut line = Vec::new();
            while let Ok(1..) = pipe.by_ref().take(MAX_LINE_LENGTH).read_until(b'\n', &mut line) {
                if sender.send(without_colors(&String::from_utf8_lossy(&line))).is_err() {
                    break;
                }
                line.clear();
            }
        });
        Self { lines, tail: VecDeque::new() }
    }

    /// Takes what has arrived, and what arrives within `timeout` unless the pipe closes first.
    pub(crate) fn drain(&mut self, timeout: Duration, watcher: &dyn Watcher) {
        let deadline = Instant::now() + timeout;
        for _ in 0..2 * QUEUED_LINES {
            let left = deadline.saturating_duration_since(Instant::now());
            let Ok(line) = self.lines.recv_timeout(left) else { break };
            watcher.detail(line.trim_end());
            if self.tail.len() == KEPT_LINES {
                self.tail.pop_front();
            }
            self.tail.push_back(line);
        }
    }

    pub(crate) fn into_tail(self) -> String {
        self.tail.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colors_go_and_lines_stay() {
        let text = "[\x1b[1;31mERROR\x1b[m]\tno\x1b(B\x0f\n\x1b]0;title\nnext\n";
        assert_eq!(without_colors(text), "[ERROR]\tno\n\nnext\n");
    }
}
