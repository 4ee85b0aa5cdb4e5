//! The checker's rules that a test can leave out, to show that each is needed.

macro_rules! premises {
    ($($(#[$about:meta])* $premise:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Premise {
            $($(#[$about])* $premise,)*
        }

        impl Premise {
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$premise),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$premise => $name,)*
                }
            }
        }
    };
}

premises! {
    /// A class passes on what decides the statements that record it.
    Reach "reach",
    /// A query in a rule's guard reads its class.
    GuardQueries "guard-queries",
    /// An outcome fact or an effect query passes on what decides such effects.
    OutcomeFacts "outcome-facts",
    /// A provider must be cleared for its prompt, and for what decides it.
    Seeing "seeing",
    /// A model's output has only its provider's vouchers.
    Shaping "shaping",
    FieldLabels "field-labels",
    /// What crosses between a child and its parent passes the door.
    Children "children",
    /// What decides a crossing is released only if it has a grant.
    CrossingSelectors "crossing-selectors",
    /// Untrusted data may not decide a crossing.
    Robustness "robustness",
    /// What decides a `done` flows to whatever looks for the fact.
    Done "done",
    /// What can make a statement fault decides its whole commit.
    Discards "discards",
    Counters "counters",
    Leases "leases",
    Ledgers "ledgers",
    Capacity "capacity",
    /// The outcome of a write, and the number or id that it gets, read what is written to.
    Acceptance "acceptance",
    /// A failure's reason holds the effect's input, and what the effect met.
    FailureReasons "failure-reasons",
    /// A provider decides that its call fails.
    Failures "failures",
    /// What decides a terminal decides each write that it can cut short.
    Terminals "terminals",
    /// So does what decides an automatic failure, which the caller sees too.
    AutoFail "auto-fail",
    /// A command with no label reads and writes every labelled folder.
    RawCommands "raw-commands",
    /// A folder has its label by whichever name it is reached.
    Folders "folders",
    /// Emitting a signal is a write to it.
    Signals "signals",
    /// An input is untrusted unless the policy vouches for it.
    Inputs "inputs",
    /// The length of a record counts the fields that it has.
    KeyCounts "key-counts",
    /// The fields of a union's members choose among them, and so decide the form of the others.
    UnionMembers "union-members",
    /// What decides that a revision is refused must be public and trusted.
    Refusals "refusals",
    /// A live fact of its class keeps a table from being dropped.
    DroppedTables "dropped-tables",
    /// A failure is unhandled if its block is never armed.
    Stranding "stranding",
    /// An operator can cancel any effect, and so set off `on failure`.
    Cancellations "cancellations",
    /// A `case` decides that an effect ends, even if each arm requests one of that name.
    Arms "arms",
    /// What comes from outside has the readers of each class that it holds.
    HeldClasses "held-classes",
    /// What decides that a restore takes effect decides every write.
    Restores "restores",
    /// So does what decides the number of an event or a firing, once a command names one.
    Numbers "numbers",
    /// Programs of one name share their private counters, leases and ledgers.
    Sharers "sharers",
    /// An effect can stay queued or blocked while later ones run.
    Overtaking "overtaking",
}

impl Premise {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|premise| premise.name() == name)
    }
}
