//! The parts of the language that an implementation may lack. `docs/cases.md` lists them.

mod program;

pub use program::of_program;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use whip_core::command::Command;

macro_rules! features {
    ($($variant:ident $name:literal $description:literal)*) => {
        /// What has no feature is the base, which every implementation has: classes of ints, strings,
        /// bools, nulls, literals and bare enums, tables, rules with one pattern at most, comparisons,
        /// logic, `record`, `done`, `case`, terminals, and the commands `start` and `step`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Feature {
            $(#[doc = $description] $variant,)*
        }

        impl Feature {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub fn description(self) -> &'static str {
                match self {
                    $(Self::$variant => $description,)*
                }
            }
        }
    };
}

features! {
    Joins "joins" "Rules with more than one pattern"
    Queries "queries" "`count`, `exists` and `empty` over facts or effects"
    Arithmetic "arithmetic" "`+`, `-`, `*` and `/`"
    Floats "floats" "Floats, and division, which can give one"
    TimeValues "time-values" "Times and durations"
    Templates "templates" "Text with values filled in"
    Collections "collections" "Arrays, maps and `json`, with indexing, `in` and lengths"
    Variants "variants" "Enum variants with fields, and conditional fields"
    Assertions "assertions" "`assert`"
    Effects "effects" "Requests and their outcomes: `after`, `cancel`, `on failure`"
    Timers "timers" "Due times, timeouts and `tick`"
    Agents "agents" "Turns, capacity and `is available`"
    Scopes "scopes" "Internal effects, `resolve` and `quiet`: typed actions and flows"
    Regions "regions" "`during` and `until`"
    Notices "notices" "Milestones and `notify`"
    Coercions "coercions" "`coerce`, `decide` and `prompt`"
    Children "children" "`invoke`"
    Inbox "inbox" "Questions to a person"
    Trackers "trackers" "Issues, and their claims"
    Coordination "coordination" "Leases, counters and ledgers"
    Signals "signals" "Signals and their sources"
    Channels "channels" "Messages, sent and received"
    Exec "exec" "`exec`"
    Files "files" "File stores"
    Packages "packages" "Third-party packages and their capabilities"
    Admission "admission" "Facts from outside: `admit` and `withdraw`"
    Pause "pause" "`pause`, `resume`, and `cancel` of an instance"
    Retry "retry" "`retry`, and runs that are lost"
    Timelines "timelines" "`checkpoint`, `restore` and `fork`"
    Revisions "revisions" "`revise`"
    StaticChecks "static-checks" "Rejecting a wrong program, and warning of a doubtful one"
    Policies "policies" "Information-flow policies"
    TestBlocks "test-blocks" "`test` blocks and `whip test`"
}

/// What a kernel needs to carry out a command, or to refuse it. A revision's program is included.
pub fn of_command(command: &Command) -> BTreeSet<Feature> {
    use Feature::*;
    match command {
        Command::Start { .. } | Command::Step { .. } => [].into(),
        Command::Claim { .. } | Command::Block { .. } | Command::Settle { .. } => [Effects].into(),
        Command::Lose { .. } | Command::Retry { .. } => [Effects, Retry].into(),
        Command::Tick { .. } => [Timers].into(),
        Command::Admit { .. } | Command::Withdraw { .. } => [Admission].into(),
        Command::Notify { .. } => [Effects, Notices].into(),
        Command::Assert => [Assertions].into(),
        Command::Pause | Command::Resume | Command::Cancel => [Pause].into(),
        Command::CancelFiring { .. } => [Effects, Pause].into(),
        Command::Checkpoint { .. } | Command::Restore { .. } | Command::Fork { .. } => {
            [Timelines].into()
        }
        Command::Revise { program, .. } => &of_program(program) | &[Revisions].into(),
    }
}

#[derive(Debug, thiserror::Error)]
#[error("no feature is named `{0}` (known: {known})", known = known_names())]
pub struct UnknownFeature(String);

fn known_names() -> String {
    Feature::ALL.iter().map(|feature| feature.name()).collect::<Vec<_>>().join(", ")
}

impl FromStr for Feature {
    type Err = UnknownFeature;

    fn from_str(name: &str) -> Result<Self, UnknownFeature> {
        let found = Self::ALL.iter().find(|feature| feature.name() == name);
        found.copied().ok_or_else(|| UnknownFeature(name.into()))
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name())
    }
}

impl Serialize for Feature {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Feature {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        String::deserialize(source)?.parse().map_err(de::Error::custom)
    }
}
