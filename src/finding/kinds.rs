//! The audit's vocabulary.

use crate::words::word_enum;

word_enum! {
    /// Ordered from least to most severe.
    Severity { Low = "low", Medium = "medium", High = "high", Critical = "critical" }
}

impl Severity {
    /// Serious findings need the host's own verification, and disclosure before they are public.
    pub fn is_serious(self) -> bool {
        self >= Self::High
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Low => "Low",
            Self::Medium => "Medium",
            Self::High => "High",
            Self::Critical => "Critical",
        }
    }
}

word_enum! {
    BugClass {
        MemorySafety = "memory-safety",
        Logic = "logic",
        ResourceExhaustion = "resource-exhaustion",
        Auth = "auth",
        InputValidation = "input-validation",
        Protocol = "protocol",
        StateMachine = "state-machine",
    }
}

impl BugClass {
    pub fn examples(self) -> &'static str {
        match self {
            Self::MemorySafety => "out-of-bounds access, use after free, undefined behaviour",
            Self::Logic => "an inverted check, missing validation, a check-then-use race",
            Self::ResourceExhaustion => "leaked descriptors, unbounded memory or CPU, orphaned processes",
            Self::Auth => "authentication or authorization bypassed",
            Self::InputValidation => "path traversal, integer truncation, injection",
            Self::Protocol => "a wrong constant, a departure from the specification",
            Self::StateMachine => "an impossible transition, clean-up skipped",
        }
    }
}

word_enum! {
    /// What makes a file critical.
    Criterion {
        UntrustedInput = "untrusted-input",
        UnsafeFfi = "unsafe-ffi",
        AuthSecrets = "auth-secrets",
        SystemResources = "system-resources",
        CryptoProtocol = "crypto-protocol",
        Deserialization = "deserialization",
    }
}

impl Criterion {
    /// The classes worth looking for in such a file.
    pub fn classes(self) -> &'static [BugClass] {
        use BugClass::{Auth, InputValidation, Logic, MemorySafety, Protocol, ResourceExhaustion, StateMachine};
        match self {
            Self::UntrustedInput | Self::Deserialization => &[InputValidation, ResourceExhaustion],
            Self::UnsafeFfi => &[MemorySafety],
            Self::AuthSecrets => &[Auth, Logic],
            Self::SystemResources => &[ResourceExhaustion, StateMachine],
            Self::CryptoProtocol => &[Protocol, StateMachine],
        }
    }
}

word_enum! {
    /// Who can trigger a bug, from the least privileged.
    Attacker { Remote = "remote", Guest = "guest", Unprivileged = "unprivileged", Privileged = "privileged" }
}

word_enum! {
    Status {
        Unverified = "unverified",
        Open = "open",
        FixPending = "fix_pending",
        Fixed = "fixed",
        Invalid = "invalid",
        Duplicate = "duplicate",
        Upstream = "upstream",
    }
}

impl Status {
    /// Verified, and not yet fixed everywhere.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Open | Self::FixPending)
    }
}
