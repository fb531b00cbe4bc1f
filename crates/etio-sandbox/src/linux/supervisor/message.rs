//! What the processes of a launch tell the supervisor.

/// The first byte of a message.
#[derive(Clone, Copy)]
pub(crate) enum Message {
    /// With its process id.
    Reaper = 1,
    /// With the descriptor on which system calls are reported.
    Listener = 2,
    /// With a description of the step that failed.
    Failure = 3,
    /// The CPU time of the command, in microseconds, once it has ended.
    CpuTime,
}
