//! The checker's rules that a test can leave out, to show that each is needed.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Premise {
    /// A class passes on the sources of the rules that record it.
    Reach,
    /// A query in a rule's guard reads its class.
    GuardQueries,
    /// An outcome fact or an effect query passes on the sources of the rules that request it.
    OutcomeFacts,
    /// A provider must be cleared for what its rule reads.
    Seeing,
    /// A model's output has only its provider's vouchers.
    Shaping,
    FieldLabels,
    /// What crosses between a child and its parent passes the door.
    Children,
    /// A crossing also judges the guards and selectors around it.
    CrossingSelectors,
    /// Untrusted data may not decide a crossing.
    Robustness,
}

impl Premise {
    pub const ALL: [Self; 9] = [
        Self::Reach,
        Self::GuardQueries,
        Self::OutcomeFacts,
        Self::Seeing,
        Self::Shaping,
        Self::FieldLabels,
        Self::Children,
        Self::CrossingSelectors,
        Self::Robustness,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Reach => "reach",
            Self::GuardQueries => "guard-queries",
            Self::OutcomeFacts => "outcome-facts",
            Self::Seeing => "seeing",
            Self::Shaping => "shaping",
            Self::FieldLabels => "field-labels",
            Self::Children => "children",
            Self::CrossingSelectors => "crossing-selectors",
            Self::Robustness => "robustness",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|premise| premise.name() == name)
    }
}
