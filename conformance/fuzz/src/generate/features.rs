//! Swarm testing: each case goes without some features, so that the others meet more often.

use whip_conformance::dice::Dice;
use whip_core::catalogue::Kind;

macro_rules! features {
    ($($(#[$about:meta])* $name:ident $chance:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(super) enum Feature {
            $($(#[$about])* $name,)*
        }

        /// Each feature, with the percentage of cases that have it.
        const CHANCES: &[(Feature, usize)] = &[$((Feature::$name, $chance),)*];
    };
}

features! {
    Floats 60
    Bools 30
    Strings 50
    Times 30
    Durations 30
    /// Literal unions and bare enums.
    ClosedSets 50
    SumEnums 30
    /// `int | string`, and the type `null`.
    Unions 15
    NestedClasses 35
    Optionals 50
    Arrays 35
    Maps 30
    ConditionalFields 20
    /// Values that a careless comparison confuses, such as 2^53 + 1 and the double beside it.
    Confusables 20
    /// The ends of each type's range.
    Extremes 20

    Inputs 40
    Joins 85
    Ranges 70
    /// Nearly every comparison is an ordering, so that bands and intervals arise.
    MostlyRanges 15
    Arithmetic 60
    /// `%`, `floor` and `round`.
    Rounding 40
    Logic 50
    Queries 65
    /// Most guards are queries, so that many tuples wait on them.
    MostlyQueries 20
    EffectQueries 35
    Aggregates 40
    Templates 50
    Consumption 80
    /// Rules may record the classes that they, or rules before them in a chain, match.
    Loops 65
    Cases 55
    Turns 50
    Coercions 40
    Timers 40
    Timeouts 50
    Cancels 50
    FailureHandlers 40
    /// A block for a failure, inside one that may never run.
    LateHandlers 40
    /// `-> each` on a model call.
    FanOut 20
    RuntimeFacts 35
    Availability 50
    /// The workflow has a terminal. Without this feature it is a service.
    Endings 40
    /// Terminals in any block, and not only in a last rule.
    EarlyTerminals 40

    Failures 70
    Obstacles 50
    /// Commands that a kernel should refuse.
    Misuse 50
    Restarts 60
    /// Many more facts and firings than usual.
    ManyFacts 8

    Pauses 20
    /// The `cancel` command, as opposed to the statement.
    Cancellation 12
    /// The `cancel_firing` command.
    ClosedFirings 15
    Retries 30
    Losses 25
    /// Checkpoints and restores.
    Cuts 30
    Forks 20
    Revisions 35

    Flows 25
    InlineActions 20
    /// Typed actions also bring value style, in which an effect's result is read outside its block.
    TypedActions 25
    Regions 30
    Asks 20
    /// Child workflows, and their milestones as notices.
    Children 25
    Signals 15
    Queues 20
    Leases 12
    Counters 12
    Exports 20
    Ledgers 10
    /// `exec`.
    Commands 12
    Channels 10
    Sources 8
    Patterns 20
    Withdrawals 30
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
            Kind::Append => Some(Self::Ledgers),
            Kind::Exec => Some(Self::Commands),
            Kind::SendMessage => Some(Self::Channels),
            Kind::Scope => Some(Self::TypedActions),
            // These are not generated. A kernel has no rule of its own for any of them.
            Kind::RenewIssue | Kind::RenewLease => None,
            Kind::Call | Kind::Read | Kind::Write | Kind::Import => None,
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

/// The features that need a provider other than the fixture, or commands of a kernel.
const BEYOND_THE_COMMAND_LINE: &[Feature] = {
    use Feature::*;
    &[
        Asks, Children, Queues, Leases, Counters, Exports, Ledgers, Commands, Channels, Sources,
        FanOut, ManyFacts, Revisions,
    ]
};

/// What the cases of a campaign may hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Repertoire {
    Full,
    /// What an adapter declares.
    Supported(super::Supported),
    /// No lifecycle, timeline or revision command.
    Basic,
    /// What the `whip` command line can drive, with a real clock and ids of its own.
    CommandLine,
}

/// The sort of a program. Unless it is `Random`, only a schedule's features count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    Random,
    Pipeline,
    Calculation,
    Handlers,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Features {
    bits: u128,
    pub repertoire: Repertoire,
    pub form: Form,
    /// If the case has [real values](super::real), the dice of their anchors.
    pub anchors: Option<Dice>,
}

impl Features {
    pub const NONE: Self =
        Self { bits: 0, repertoire: Repertoire::Basic, form: Form::Random, anchors: None };

    pub fn draw(repertoire: Repertoire, dice: &mut Dice) -> Self {
        let barred = match repertoire {
            Repertoire::Full | Repertoire::Supported(_) => &[],
            Repertoire::Basic => STEERING,
            Repertoire::CommandLine => BEYOND_THE_COMMAND_LINE,
        };
        let allowed = CHANCES.iter().filter(|(feature, _)| !barred.contains(feature));
        let drawn = allowed.filter(|(_, percent)| dice.chance(*percent));
        let bits = drawn.map(|(feature, _)| 1 << *feature as u64).sum();
        let allows = |needed: &[Feature]| match repertoire {
            Repertoire::Full => true,
            Repertoire::Supported(supported) => needed.iter().all(|it| supported.allows(*it)),
            Repertoire::Basic | Repertoire::CommandLine => false,
        };
        let is_pipeline =
            allows(&[Feature::Joins, Feature::Queries, Feature::Arithmetic]) && dice.chance(8);
        let mut dice = dice.fork("form");
        let form = match dice.percent() {
            _ if is_pipeline => Form::Pipeline,
            0..10 if allows(&[]) => Form::Calculation,
            10..15 if allows(&[Feature::Turns, Feature::LateHandlers]) => Form::Handlers,
            _ => Form::Random,
        };
        let has_real_values =
            form == Form::Calculation || (form == Form::Random && dice.chance(25));
        Self { bits, repertoire, form, anchors: has_real_values.then_some(dice) }
    }

    /// In a calculation, each row has anchors of its own.
    pub fn of_row(self, dice: Dice) -> Self {
        let own = self.anchors.filter(|_| self.form == Form::Calculation).map(|_| dice.fork("row"));
        Self { anchors: own.or(self.anchors), ..self }
    }

    /// Gives each set that has one feature fewer.
    pub fn fewer(self) -> impl Iterator<Item = Self> {
        let present = CHANCES.iter().filter(move |(feature, _)| self.has(*feature));
        let without = move |(feature, _): &(Feature, _)| Self {
            bits: self.bits ^ (1 << *feature as u64),
            ..self
        };
        self.anchors.map(|_| Self { anchors: None, ..self }).into_iter().chain(present.map(without))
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
            if self.has(feature) != dice.chance(chance) {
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
