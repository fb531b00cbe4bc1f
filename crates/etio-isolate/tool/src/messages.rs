//! The messages between etio and its Valgrind tool, which are files in one directory.
//!
//! The tool reads a [`Plan`] once. For each run it reads a [`RunRequest`] and writes a [`Report`].

use alloc::vec::Vec;

use crate::wire::{Wire, choices, records};

/// Identifies an instruction. The lowest [`OFFSET_BITS`] bits are its address in its binary, and
/// the higher bits are the id of that module.
pub(crate) type Site = u64;
pub(crate) const OFFSET_BITS: u32 = 40;

/// The most instructions that are watched in one run.
pub(crate) const MAX_SITES: usize = 1 << 20;

/// The distance that each branch adds to a path in the slice. Each instruction adds 1.
pub(crate) const BRANCH_COST: u64 = 1 << 12;

/// The classes of memory that no correct program accesses: the gap around a heap block, a return
/// address, and a freed block. All higher classes are objects.
pub(crate) const GAP: u64 = 1;
pub(crate) const RETURN_ADDRESS: u64 = 2;
pub(crate) const FREED: u64 = 3;

/// The two bits of a *way*, which is the outcome of a branch: whether it was taken, and whether its
/// operands were equal.
pub(crate) const TAKEN: u64 = 1;
pub(crate) const EQUAL: u64 = 2;

choices! {
    enum Mode {
        /// Only count steps, and make the mutation that a request asks for.
        Plain,
        Learn,
        Detect,
    }

    /// A library function that the tool intercepts.
    enum Hook {
        Malloc,
        Calloc,
        Realloc,
        Memalign,
        PosixMemalign,
        Free,
        Exit,
        Panic,
        Unwind,
    }

    /// What a watched instruction does.
    enum Role {
        Compute,
        Load,
        Store,
        Branch,
        Switch,
        Call,
        TailCall,
    }

    /// The ways in which an instruction can be anomalous. The first four index [`Invariant::bits`].
    enum AnomalyKind {
        Value,
        ValueStep,
        Address,
        AddressStep,
        /// The instruction accessed an object that it never accessed in passing runs.
        Object,
        /// The instruction ran past the end of an object, or accessed memory that belongs to no
        /// object.
        InvalidAccess,
        /// The call freed a block that was used afterwards.
        EarlyFree,
        /// A branch went the same way more often in a row than in any passing run.
        Streak,
        /// A library stored more bytes in one call than in any passing run.
        Volume,
        /// A branch went in a new direction, or compared equal operands for the first time.
        Way,
        /// No passing run executed the instruction.
        Novelty,
    }

    enum Action {
        Skip,
        SkipReturningZero,
        SkipReturningArgument,
        Invert,
        InvertIfEqual,
        Take,
        DoNotTake,
    }

    /// How the run fails, which decides the point that anomalies must reach.
    enum FailureKind {
        Fault,
        Abort,
        Exit,
        Output,
        Loop,
    }

    /// What the taint of each value records.
    enum TaintKind {
        Labels,
        LabelsThroughBranches,
        /// The taint is a node of the dependence graph, of which as much is kept as fits in memory.
        History,
    }
}

records! {
    struct Plan {
        mode: Mode,
        /// The time on the fake clock at the start of each run, in seconds.
        epoch: u64,
        modules: Vec<ModulePlan>,
        /// The learned invariants, sorted by site.
        invariants: Vec<(Site, Invariant)>,
    }

    /// A binary of the program. Addresses are those in its file, before loading.
    struct ModulePlan {
        path: Vec<u8>,
        id: u64,
        /// The number to add to a file offset to get the address of the code there.
        offset_to_address: u64,
        /// The sorted address ranges of the user's code. All other code is library code, which acts
        /// on behalf of its caller.
        own: Vec<(u64, u64)>,
        globals: Vec<(u64, u64)>,
        hooks: Vec<(u64, Hook)>,
    }

    /// DIDUCE's value and mask in a form that can be merged. A bit varies once it is set in both
    /// fields.
    #[derive(Copy, Default, PartialEq)]
    struct Bits {
        ones: u64,
        zeros: u64,
    }

    #[derive(Copy, Default, PartialEq)]
    #[repr(C)]
    struct Invariant {
        bits: [Bits; 4],
        /// The memory that the instruction accessed, as a Bloom filter of object classes.
        classes: [u64; 4],
        /// A bit for each way that a branch went.
        ways: u64,
        /// For a branch, the longest streak in each direction. For a call, the largest number of
        /// bytes stored.
        longest: [u64; 2],
    }

    #[derive(Default)]
    struct RunRequest {
        dir: Vec<u8>,
        /// The files for standard input, output and error.
        streams: Vec<Vec<u8>>,
        max_steps: u64,
        /// A command to execute instead, outside Valgrind.
        native: Option<Native>,
        mutation: Option<Mutation>,
        trace: Option<TraceRequest>,
    }

    struct Native {
        program: Vec<u8>,
        argv: Vec<Vec<u8>>,
        environment: Vec<Vec<u8>>,
    }

    /// A change to the executions `first` to `last` of one instruction. Executions count from 1.
    #[derive(Copy, PartialEq, Eq, PartialOrd, Ord)]
    struct Mutation {
        site: Site,
        role: Role,
        action: Action,
        first: u64,
        last: u64,
    }

    struct TraceRequest {
        failure_kind: FailureKind,
        /// The path of the file with the wrong output. `offset` is its first wrong byte, if that is
        /// known.
        output: Vec<u8>,
        offset: Option<u64>,
        taint_kind: TaintKind,
        labels: Vec<Label>,
    }

    struct Label {
        site: Site,
        anomaly_kind: AnomalyKind,
        bit: u8,
    }

    #[derive(Default)]
    struct Report {
        steps: u64,
        is_out_of_steps: bool,
        /// The CPU time, including the time that the server spent on starting and translating.
        milliseconds: u64,
        /// The latest step at which the run reached code that it had not executed before.
        last_discovery: u64,
        /// Where the program stopped, as a file and an offset. `None` if there is no code at that
        /// address.
        stop: Option<(Vec<u8>, u64)>,
        /// Whether the program stopped at an instruction that Valgrind cannot decode.
        is_undecoded: bool,
        /// A fatal signal that the program handled itself.
        caught: Option<u8>,
        has_forked: bool,
        has_threads: bool,
        executed: Option<Vec<u8>>,
        /// The files whose code ran.
        files: Vec<Vec<u8>>,
        /// The executed blocks of the user's code, sorted by site. `last_block` is the one that ran
        /// last.
        blocks: Vec<BlockCount>,
        last_block: Site,
        /// A hash of the sequence in which the blocks ran.
        path_hash: u64,
        /// The blocks that had run when a signal was `caught`, and the bytes of output until then.
        before_handler: Option<(Vec<BlockCount>, u64)>,
        /// The standard output that was still in the C library's buffer when the run ended.
        unflushed: Vec<u8>,
        /// How many executions were mutated.
        mutated: u64,
        observations: Observations,
    }

    /// The execution count of one block. Blocks can overlap if a jump leads into the middle of one.
    struct BlockCount {
        site: Site,
        size: u64,
        executions: u64,
        last_step: u64,
    }

    #[derive(Default)]
    struct Observations {
        learned: Vec<(Site, Invariant)>,
        is_table_full: bool,
        visits: Vec<SiteStats>,
        anomalies: Vec<Anomaly>,
        /// The user's frames at the failure, innermost first.
        stack: Vec<Site>,
        /// Whether the failure is a Rust panic, as opposed to a deliberate exit.
        has_panicked: bool,
        /// The labels that reached the failure.
        labels: u64,
        slice: Vec<SliceEntry>,
        /// Whether the history overflowed, so that the slice lacks the start of the run.
        is_slice_cut: bool,
    }

    struct SiteStats {
        site: Site,
        role: Role,
        executions: u64,
        /// As in [`Invariant::ways`], for this run.
        ways: u64,
        /// Whether every call returned its first argument, as `strcpy` does.
        returns_argument: bool,
    }

    struct Anomaly {
        site: Site,
        anomaly_kind: AnomalyKind,
        /// The first value, class or way that broke the invariant, or the highest count.
        witness: u64,
        /// The bits that broke the invariant. For a streak, this is its direction instead.
        bits: u64,
        count: u64,
        /// The first few executions that broke the invariant in a new way. `last` is the last
        /// execution that broke it at all.
        executions: Vec<u64>,
        last: u64,
    }

    /// An instruction in the backward slice of the failure.
    struct SliceEntry {
        site: Site,
        distance: u64,
        /// A few of the instruction's executions in the slice, starting with the nearest to the
        /// failure.
        executions: Vec<u64>,
        /// The nearest anomalous execution, and its distance.
        anomalous: Option<(u64, u64)>,
        /// The instructions on the path from that execution to the failure.
        path: Vec<Site>,
    }
}

impl Bits {
    /// The bits of the value that break the invariant.
    pub(crate) fn broken_by(self, value: u64) -> u64 {
        (value & !self.ones) | (!value & !self.zeros)
    }
}
