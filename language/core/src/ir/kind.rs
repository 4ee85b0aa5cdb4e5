//! The kinds of effect that the compiler can request. Kernels know a kind only as text.

macro_rules! kinds {
    ($($variant:ident = $text:literal,)*) => {
        /// The compiler makes every request from one of these, and the flow checker matches on them
        /// with no wildcard. So a new kind does not build until it says what it reads and writes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $($variant,)*
        }

        impl Kind {
            pub const fn text(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            pub fn named(text: &str) -> Option<Self> {
                match text {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

kinds! {
    Tell = "agent.tell",
    Coerce = "schema.coerce",
    Timer = "timer.wait",
    Invoke = "workflow.invoke",
    Ask = "human.ask",
    Answer = "human.answer",
    FileIssue = "tracker.file",
    ClaimIssue = "tracker.claim",
    RenewIssue = "tracker.renew",
    ReleaseIssue = "tracker.release",
    FinishIssue = "tracker.finish",
    AcquireLease = "lease.acquire",
    RenewLease = "lease.renew",
    ReleaseLease = "lease.release",
    Consume = "counter.consume",
    Append = "ledger.append",
    Signal = "signal.emit",
    Call = "capability.call",
    Exec = "exec.command",
    Read = "file.read",
    Write = "file.write",
    Import = "file.import",
    Export = "file.export",
    Scope = "scope",
}
