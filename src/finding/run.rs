//! A proof, and the record of running it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::source::{Citation, RelPath};
use crate::time::Moment;
use crate::words::word_enum;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proof {
    pub files: Vec<ProofFile>,
    pub command: String,
    pub control: Option<String>,
    pub expect: Option<String>,
    pub patch: Option<String>,
    pub timeout_s: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ProofFile {
    /// Relative to the root.
    pub path: String,
    pub content: String,
    /// Add `content` to the end of an existing source file, as a test module that reaches private items.
    #[serde(default)]
    pub append: bool,
}

word_enum! {
    /// Ordered by how much each shows.
    Verdict {
        Unavailable = "unavailable",
        Invalid = "invalid",
        NotReproduced = "not_reproduced",
        Flaky = "flaky",
        Reached = "reached",
        Reproduced = "reproduced",
        FixVerified = "fix_verified",
    }
}

impl Verdict {
    /// The command failed every time, and ran the cited code.
    pub fn always_fails(self) -> bool {
        self >= Self::Reached
    }

    pub fn is_reproduced(self) -> bool {
        self >= Self::Reproduced
    }

    pub fn speaks_against(self) -> bool {
        matches!(self, Self::Invalid | Self::NotReproduced)
    }
}

word_enum! {
    /// What showed that the cited code ran.
    Reach { Tripwire = "tripwire", StackFrames = "stack_frames", Patch = "patch" }
}

word_enum! {
    FailureKind {
        Test = "failed_test",
        Panic = "panic",
        Exception = "exception",
        Sanitizer = "sanitizer",
        Kernel = "kernel",
        Signal = "signal",
        Hang = "hang",
        Memory = "memory",
        /// An exit status and the expected text, and nothing else recognised.
        Exit = "exit",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    /// Free of addresses, counts and line numbers, so that the same crash keeps its title.
    pub title: String,
    /// Innermost first.
    pub frames: Vec<Frame>,
}

impl Failure {
    /// A hang or a memory blow-up, which a slow or a small machine could also cause.
    pub fn is_exhaustion(&self) -> bool {
        matches!(self.kind, FailureKind::Hang | FailureKind::Memory)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// What a proof ran on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Environment {
    pub commit: Option<String>,
    /// The files that differed from `commit`.
    pub dirty: Vec<RelPath>,
    pub sandbox: String,
    pub toolchain: Vec<String>,
    /// Limits and variables, and whatever configuration a runner captured.
    pub config: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub id: String,
    pub at: Moment,
    pub target: Citation,
    pub proof: Proof,
    pub verdict: Verdict,
    pub reason: String,
    pub failure: Option<Failure>,
    pub reach: Option<Reach>,
    pub failed: u32,
    pub attempts: u32,
    /// An overflow panic that a release build lacks.
    pub debug_only: bool,
    pub minimized: bool,
    pub log: String,
    pub environment: Environment,
}

/// As much of a run as a bug's history needs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunSummary {
    pub run: String,
    pub verdict: Verdict,
    /// The failure's title.
    pub crash: Option<String>,
    /// The innermost functions of a telling failure.
    pub frames: Vec<String>,
    pub debug_only: bool,
    pub minimized: bool,
}

impl Run {
    /// The failure, if it arose in a named function of the audited code. Any other, such as a bare signal or
    /// the proof's own assertion, reads the same for unrelated bugs.
    pub fn telling_failure(&self) -> Option<&Failure> {
        let is_the_proofs = |file: &str| {
            file.starts_with('<')
                || self.proof.files.iter().any(|own| !own.append && std::path::Path::new(file).ends_with(&own.path))
        };
        self.failure.as_ref().filter(|failure| {
            let named = failure.frames.iter().find(|frame| frame.function.is_some());
            failure.kind != FailureKind::Test
                && named.is_some_and(|frame| !frame.file.as_deref().is_some_and(is_the_proofs))
        })
    }

    pub fn summary(&self) -> RunSummary {
        let frames = self
            .telling_failure()
            .into_iter()
            .flat_map(|failure| &failure.frames)
            .filter_map(|frame| frame.function.clone());
        RunSummary {
            run: self.id.clone(),
            verdict: self.verdict,
            crash: self.failure.as_ref().map(|failure| failure.title.clone()),
            frames: frames.take(3).collect(),
            debug_only: self.debug_only,
            minimized: self.minimized,
        }
    }
}
