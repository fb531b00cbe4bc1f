//! What the processes of a launch tell the supervisor.

/// The first byte of a message.
#[derive(Clone, Copy)]
pub(crate) enum Message {
    /// Followed by the reaper's process id.
    Reaper = 1,
    /// Carries the seccomp listener, the descriptor on which system calls are reported.
    Listener = 2,
    /// Followed by a description of the step that failed.
    Failure = 3,
    /// The CPU time of the command, in microseconds, once it has ended.
    CpuTime,
}
