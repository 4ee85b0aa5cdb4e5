//! The names of the semantic rules. `docs/implementer/semantics.md` defines each one.

macro_rules! semantic_rules {
    ($($variant:ident $name:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum SemanticRule {
            $($variant,)*
        }

        impl SemanticRule {
            /// Every rule; a rule's position here is `rule as usize`.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

semantic_rules! {
    Equal "equal"
    Order "order"
    Arithmetic "arithmetic"
    Round "round"
    Logic "logic"
    Collection "collection"
    Template "template"
    Query "query"
    Aggregate "aggregate"
    EffectQuery "effect-query"
    Available "available"
    Fit "fit"
    GuardError "guard-error"
    Start "start"
    Input "input"
    Admit "admit"
    AdmitRepeat "admit-repeat"
    Priority "priority"
    Fire "fire"
    Refract "refract"
    Continue "continue"
    OnFailure "on-failure"
    Stranded "stranded"
    AutoFail "auto-fail"
    ServiceFailure "service-failure"
    FiringLimit "firing-limit"
    Branch "branch"
    Record "record"
    RecordLive "record-live"
    Consume "consume"
    ConsumeGone "consume-gone"
    Keep "keep"
    Request "request"
    Cancel "cancel"
    Terminal "terminal"
    Discard "discard"
    Final "final"
    Claim "claim"
    ClaimTaken "claim-taken"
    ClaimEarly "claim-early"
    Capacity "capacity"
    Block "block"
    Settle "settle"
    SettleStale "settle-stale"
    SettleInvalid "settle-invalid"
    Deadline "deadline"
    Assert "assert"
    Internal "internal"
    Resolve "resolve"
    EffectState "effect-state"
    Quiet "quiet"
    Lapse "lapse"
    Notice "notice"
    Usage "usage"
    Withdraw "withdraw"
    Readmit "readmit"
    Select "select"
    Pause "pause"
    Resume "resume"
    Hold "hold"
    CancelInstance "cancel-instance"
    CancelFiring "cancel-firing"
    Retry "retry"
    RetryFinal "retry-final"
    LoseRepeat "lose-repeat"
    LoseUncertain "lose-uncertain"
    Checkpoint "checkpoint"
    CheckpointTaken "checkpoint-taken"
    TimelineBusy "timeline-busy"
    Restore "restore"
    Fork "fork"
    Revise "revise"
    ReviseIncompatible "revise-incompatible"
    ReviseCancel "revise-cancel"
    KeepVersion "keep-version"
}
