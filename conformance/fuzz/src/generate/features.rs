//! Swarm testing: each case goes without some features, so that the others meet more often.

use proptest::prelude::*;
use whip_conformance::dice::Dice;
use whip_core::catalogue::Kind;

macro_rules! features {
    ($($(#[$about:meta])* $name:ident $chance:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(super) enum Feature {
            $($(#[$about])* $name,)*
        }

        /// Each feature, with the share of cases that have it.
        const CHANCES: &[(Feature, f64)] = &[$((Feature::$name, $chance),)*];
    };
}

features! {
    Floats 0.6
    Bools 0.3
    Strings 0.5
    Times 0.3
    Durations 0.3
    /// Literal unions and bare enums.
    ClosedSets 0.5
    SumEnums 0.3
    /// `int | string`, and the type `null`.
    Unions 0.15
    NestedClasses 0.35
    Optionals 0.5
    Arrays 0.35
    Maps 0.3
    ConditionalFields 0.2
    /// Values that a careless comparison confuses, such as 2^53 + 1 and the double beside it.
    Confusables 0.2
    /// The ends of each type's range.
    Extremes 0.2

    Inputs 0.4
    Joins 0.85
    Ranges 0.7
    /// Nearly every comparison is an ordering, so that bands and intervals arise.
    MostlyRanges 0.15
    Arithmetic 0.6
    Logic 0.5
    Queries 0.65
    /// Most guards are queries, so that many tuples wait on them.
    MostlyQueries 0.2
    EffectQueries 0.35
    Templates 0.5
    Consumption 0.8
    /// Rules may record the classes that they, or rules before them in a chain, match.
    Loops 0.65
    Cases 0.55
    Turns 0.5
    Coercions 0.4
    Timers 0.4
    Timeouts 0.5
    Cancels 0.5
    FailureHandlers 0.4
    RuntimeFacts 0.35
    Availability 0.5
    /// The workflow has a terminal. Without this feature it is a service.
    Endings 0.4
    /// Terminals in any block, and not only in a last rule.
    EarlyTerminals 0.4

    Failures 0.7
    Obstacles 0.5
    /// Commands that a kernel should refuse.
    Misuse 0.5
    Restarts 0.6
    /// Many more facts and firings than usual.
    ManyFacts 0.08

    Pauses 0.2
    /// The `cancel` command, as opposed to the statement.
    Cancellation 0.12
    /// The `cancel_firing` command.
    ClosedFirings 0.15
    Retries 0.3
    Losses 0.25
    /// Checkpoints and restores.
    Cuts 0.3
    Forks 0.2
    Revisions 0.35

    Flows 0.25
    InlineActions 0.2
    /// Typed actions also bring value style, in which an effect's result is read outside its block.
    TypedActions 0.25
    Regions 0.3
    Asks 0.2
    /// Child workflows, and their milestones as notices.
    Children 0.25
    Signals 0.15
    Queues 0.2
    Leases 0.12
    Counters 0.12
    Exports 0.2
    Withdrawals 0.3
}

impl Feature {
    /// The feature with which programs request a kind of effect, if they ever do.
    pub fn of(kind: Kind) -> Option<Self> {
        match kind {
            Kind::Tell => Some(Self::Turns),
            Kind::Coerce => Some(Self::Coercions),
            Kind::Timer => Some(Self::Timers),
            Kind::Invoke => Some(Self::Children),
            Kind::Ask | Kind::Answer => Some(Self::Asks),
            Kind::FileIssue | Kind::ClaimIssue | Kind::ReleaseIssue | Kind::FinishIssue => {
                Some(Self::Queues)
            }
            Kind::AcquireLease | Kind::ReleaseLease => Some(Self::Leases),
            Kind::Consume => Some(Self::Counters),
            Kind::Signal => Some(Self::Signals),
            Kind::Export => Some(Self::Exports),
            Kind::Scope => Some(Self::TypedActions),
            // These are not generated. A kernel has no rule of its own for any of them.
            Kind::RenewIssue | Kind::RenewLease | Kind::Append | Kind::SendMessage => None,
            Kind::Call | Kind::Exec | Kind::Read | Kind::Write | Kind::Import => None,
        }
    }
}

/// The features behind the lifecycle, timeline and revision commands.
const STEERING: &[Feature] = {
    use Feature::*;
    &[Pauses, Cancellation, ClosedFirings, Retries, Losses, Cuts, Forks, Revisions]
};

/// The features that only a schedule has.
const OF_SCHEDULES: &[Feature] = {
    use Feature::*;
    &[
        Failures,
        Obstacles,
        Misuse,
        Restarts,
        Pauses,
        Cancellation,
        ClosedFirings,
        Retries,
        Losses,
        Cuts,
        Forks,
        Withdrawals,
    ]
};

/// The features behind scopes, regions, notices, withdrawal and the effects of providers.
const COORDINATION: &[Feature] = {
    use Feature::*;
    &[
        Flows,
        InlineActions,
        TypedActions,
        Regions,
        Asks,
        Children,
        Signals,
        Queues,
        Leases,
        Counters,
        Exports,
        Withdrawals,
    ]
};

/// The features that need a provider other than the fixture, or commands of a kernel.
const BEYOND_THE_COMMAND_LINE: &[Feature] = {
    use Feature::*;
    &[Asks, Children, Queues, Leases, Counters, Exports, ManyFacts, Revisions]
};

/// What the cases of a campaign may hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Repertoire {
    Full,
    /// What an adapter declares.
    Supported(super::Supported),
    /// No lifecycle, timeline or revision command.
    Basic,
    /// Only the core language.
    Core,
    /// What the `whip` command line can drive, with a real clock and ids of its own.
    CommandLine,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Features {
    bits: u64,
    pub repertoire: Repertoire,
    /// Whether the program is a [pipeline](super::pipeline). Then only a schedule's features count.
    pub is_pipeline: bool,
}

impl Features {
    pub fn strategy(repertoire: Repertoire) -> impl Strategy<Value = Self> {
        let barred = match repertoire {
            Repertoire::Full | Repertoire::Supported(_) => &[],
            Repertoire::Basic => STEERING,
            Repertoire::Core => COORDINATION,
            Repertoire::CommandLine => BEYOND_THE_COMMAND_LINE,
        };
        let allowed = CHANCES.iter().filter(|(feature, _)| !barred.contains(feature));
        let bits: Vec<_> =
            allowed.map(|&(feature, chance)| (chance, Just(1 << feature as u64))).collect();
        super::parts(bits).prop_map(move |bits| Self {
            bits: bits.into_iter().sum(),
            repertoire,
            is_pipeline: false,
        })
    }

    pub fn maybe_pipeline(self, mut dice: Dice) -> Self {
        let is_allowed = match self.repertoire {
            Repertoire::Full => true,
            Repertoire::Supported(supported) => {
                [Feature::Joins, Feature::Queries, Feature::Arithmetic]
                    .iter()
                    .all(|it| supported.allows(*it))
            }
            Repertoire::Basic | Repertoire::Core | Repertoire::CommandLine => false,
        };
        Self { is_pipeline: is_allowed && dice.chance(8), ..self }
    }

    /// Keeps each feature `percent` times in 100, so that few meet and one fault hides few others.
    pub fn thinned(mut self, percent: usize, mut dice: Dice) -> Self {
        for &(feature, _) in CHANCES {
            if !dice.chance(percent) {
                self.bits &= !(1 << feature as u64);
            }
        }
        self
    }

    /// Draws again the features that only a schedule has, from the full repertoire.
    pub fn rescheduled(mut self, mut dice: Dice) -> Self {
        for &(feature, chance) in CHANCES.iter().filter(|(it, _)| OF_SCHEDULES.contains(it)) {
            if self.has(feature) != dice.chance((chance * 100.0) as usize) {
                self.flip(feature);
            }
        }
        self
    }

    /// Whether rules read what turns cost, and schedules tell them.
    pub fn has_usage(self) -> bool {
        matches!(self.repertoire, Repertoire::Full | Repertoire::Basic)
    }

    pub fn is_for_command_line(self) -> bool {
        self.repertoire == Repertoire::CommandLine
    }

    pub fn flip(&mut self, feature: Feature) {
        self.bits ^= 1 << feature as u64;
    }

    pub fn has(self, feature: Feature) -> bool {
        let is_barred = matches!(self.repertoire, Repertoire::Supported(it) if !it.allows(feature));
        self.bits & (1 << feature as u64) != 0 && !is_barred
    }

    pub fn requests(self, kind: Kind) -> bool {
        Feature::of(kind).is_some_and(|feature| self.has(feature))
    }

    /// Whether the implementation under test lacks a part of the language.
    pub fn lacks(self, part: whip_conformance::features::Feature) -> bool {
        matches!(self.repertoire, Repertoire::Supported(supported) if !supported.has(part))
    }
}
