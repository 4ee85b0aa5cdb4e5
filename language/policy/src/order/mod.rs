//! What is certain of the order in which one workflow's blocks commit, whatever the data is.
//!
//! A `done` or an ending tells nothing to what is already over. Without this, consuming a job or
//! failing on a secret would forbid everything public that came before it.
//!
//! Neither a step nor a worker's pass is atomic: a limit, a kill, a fork or another process can split
//! one. So the only orders are those of cause and of the rules' priority.

mod consumption;
mod endings;
mod outline;

pub(crate) use consumption::Consumption;
pub(crate) use endings::Lasts;

use crate::trace::Variation;
use crate::{Act, Premise};
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use whip_core::ir::{Expr, Pattern, Predicate, Program, Rule, Site};
use whip_core::value::Value;

/// A rule's body, an arm or an await, in source order; and after those, outcomes that have no block.
pub(crate) type MomentId = usize;

/// A rule that several versions have in the same words has one of these.
pub(crate) type RuleId = usize;

struct Moment<'a> {
    rule: RuleId,
    parent: Option<MomentId>,
    /// The nearest body or await, with which it commits.
    commit: MomentId,
    /// It follows the outcome of one of these effects.
    waits_for: Vec<Site>,
    /// It follows the outcomes of all these.
    outlasts: Range<Site>,
    choices: Vec<(Question<'a>, Answer<'a>)>,
}

/// Something that goes one way in a firing. Two moments that answer it differently exclude each other.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Question<'a> {
    /// Which arm runs, in the branch whose first arm this is.
    Arm(MomentId),
    Status(RuleId, Vec<Site>),
    /// The value at a path in a fact of a class.
    Fact(&'a str, Vec<&'a str>),
    /// The value at a path in an outcome.
    Outcome(RuleId, &'a [Site], Vec<&'a str>),
    /// Which version of a rule fires on a tuple.
    Version(&'a str, Vec<&'a str>),
}

#[derive(Clone, Copy, PartialEq)]
enum Answer<'a> {
    Numbered(usize),
    Value(&'a Value),
    Status(Predicate),
    FailsOrTimesOut,
}

impl Answer<'_> {
    fn excludes(self, other: Self) -> bool {
        match (self, other) {
            (Self::FailsOrTimesOut, Self::Status(status))
            | (Self::Status(status), Self::FailsOrTimesOut) => {
                matches!(status, Predicate::Succeeds | Predicate::Cancelled)
            }
            _ => self != other,
        }
    }
}

pub(crate) struct Outline<'a> {
    rule: &'a Rule,
    /// Its place in the present version.
    priority: Option<usize>,
    pub body: MomentId,
    pub effects: Vec<Effect>,
    /// Every version has a rule of its name.
    is_kept: bool,
    /// Every version has it, with the same clauses. So it has had its turn at every fact.
    is_constant: bool,
    /// It fires at most once in an instance.
    is_single: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Effect {
    pub requested: MomentId,
    /// A block for that outcome is armed no later than the request.
    pub handles_failure: bool,
    pub handles_timeout: bool,
    /// The moment at which it fails the instance, if it can.
    pub auto_fail: Option<MomentId>,
    /// For a scope, the moments that complete it.
    resolved: Vec<MomentId>,
}

/// Where the facts of a class come from, and where they go.
#[derive(Default)]
struct Class {
    inputs: usize,
    /// The runtime admits them, at any time.
    is_outside: bool,
    /// One for each `record`, and for each effect that loads some.
    makers: Vec<MomentId>,
    is_recorded: bool,
    is_loaded: bool,
    /// It never has more than one fact.
    is_single: bool,
    consumptions: Vec<Consumption>,
    matched_by: Vec<RuleId>,
}

pub(crate) struct Order<'a> {
    /// With false, nothing is taken to be certain.
    is_trusted: bool,
    /// Nor is anything of an effect that is retried, which may come late and end twice.
    acts: Vec<Act>,
    /// A test's wrong guess, that a rule's effects end in the order of their requests.
    keeps_turns: bool,
    moments: Vec<Moment<'a>>,
    rules: Vec<Outline<'a>>,
    /// For each version, its rules.
    versions: Vec<Vec<RuleId>>,
    classes: HashMap<&'a str, Class>,
    endings: Vec<MomentId>,
    needs: endings::Needs,
}

fn classes_of(patterns: &[Pattern]) -> Vec<&str> {
    patterns.iter().map(|pattern| &*pattern.fact).collect()
}

/// Whether its value can change while the facts that the rule matched stay.
fn is_changeable(guard: &Expr) -> bool {
    matches!(guard, Expr::Available(_))
        || guard.query().is_some()
        || guard.operands().into_iter().any(is_changeable)
}

impl<'a> Order<'a> {
    /// `versions` are those of one workflow, the present one first.
    pub fn of(versions: &[&'a Program], variation: Variation, acts: Vec<Act>) -> Self {
        let is_trusted = !variation.ignores_order;
        let mut order = Self {
            is_trusted,
            acts,
            keeps_turns: variation.without == Some(Premise::Overtaking),
            moments: Vec::new(),
            rules: Vec::new(),
            versions: Vec::new(),
            classes: HashMap::new(),
            endings: Vec::new(),
            needs: endings::Needs::default(),
        };
        order.outline(versions);
        if is_trusted {
            order.find_single();
        }
        order.needs = endings::Needs::of(&order);
        order
    }

    pub fn rule_id(&self, version: usize, position: usize) -> RuleId {
        self.versions[version][position]
    }

    pub fn rule(&self, rule: RuleId) -> &Outline<'a> {
        &self.rules[rule]
    }

    /// What the versions of a rule have in common, if a revision changes its clauses or its name.
    /// A tuple that has fired in one of them does not fire in the next.
    pub fn lineage(&self, rule: RuleId) -> Option<String> {
        let Outline { rule, is_kept, is_constant, .. } = self.rules[rule];
        let name = if is_kept { &*rule.name } else { "" };
        (!is_constant).then(|| format!("{name} {}", classes_of(&rule.patterns).join(" ")))
    }

    /// Whether the class has one fact from the start, so that its being there tells nothing.
    pub fn is_sole_input(&self, class: &str) -> bool {
        let class = self.classes.get(class);
        class.is_some_and(|it| it.inputs == 1 && !it.is_outside && it.makers.is_empty())
    }

    /// Whether some facts of the class are given by whoever starts or drives the instance.
    pub fn is_given(&self, class: &str) -> bool {
        self.classes.get(class).is_some_and(|it| it.inputs > 0 || it.is_outside)
    }

    /// Whether a fact from outside can keep another from being made, by having equal content.
    pub fn can_collide(&self, class: &str) -> bool {
        self.classes.get(class).is_some_and(|it| {
            it.inputs > 1 || it.is_recorded && (it.inputs > 0 || it.is_outside || it.is_loaded)
        })
    }

    /// The moments from `inner` out to its rule's body.
    fn around(&self, inner: MomentId) -> impl Iterator<Item = MomentId> {
        std::iter::successors(Some(inner), |moment| self.moments[*moment].parent)
    }

    /// The moments from `inner` outwards that are not around `base` too.
    pub fn apart(&self, inner: MomentId, base: MomentId) -> impl Iterator<Item = MomentId> {
        // A moment comes after its parent.
        let mut outer = self.around(base).peekable();
        self.around(inner).take_while(move |moment| {
            while outer.next_if(|other| other > moment).is_some() {}
            outer.peek() != Some(moment)
        })
    }

    /// Whether at most one of the class's makers can run, if each one's rule fires once.
    fn has_one_maker(&self, class: &Class) -> bool {
        let rules = || class.makers.iter().map(|moment| self.moments[*moment].rule);
        let heir = |rule: RuleId| {
            let rule = self.rules[rule].rule;
            (&rule.name, classes_of(&rule.patterns))
        };
        let is_one_rule = rules().map(heir).collect::<HashSet<_>>().len() <= 1;
        let is_once_each = rules().collect::<HashSet<_>>().len() == class.makers.len();
        let ways = class.inputs + usize::from(!class.makers.is_empty());
        !class.is_outside && !class.is_loaded && ways <= 1 && is_one_rule && is_once_each
    }

    /// A rule is single if all its classes are, and a class if its one maker's rule is.
    fn find_single(&mut self) {
        let mut lacking: Vec<_> = self.rules.iter().map(|it| it.rule.patterns.len()).collect();
        let (mut makers_left, mut made) = (HashMap::new(), vec![Vec::new(); self.rules.len()]);
        for (name, class) in self.classes.iter().filter(|(_, it)| self.has_one_maker(it)) {
            makers_left.insert(*name, class.makers.len());
            class.makers.iter().for_each(|it| made[self.moments[*it].rule].push(*name));
        }
        let mut rules: Vec<_> = (0..lacking.len()).filter(|rule| lacking[*rule] == 0).collect();
        let unmade = makers_left.iter().filter(|(_, left)| **left == 0);
        let mut classes: Vec<_> = unmade.map(|(name, _)| *name).collect();
        while !(rules.is_empty() && classes.is_empty()) {
            for rule in std::mem::take(&mut rules) {
                self.rules[rule].is_single = true;
                for name in &made[rule] {
                    makers_left.entry(name).and_modify(|left| *left -= 1);
                    classes.extend((makers_left[name] == 0).then_some(*name));
                }
            }
            for name in std::mem::take(&mut classes) {
                let class = self.classes.entry(name).or_default();
                class.is_single = true;
                for rule in &class.matched_by {
                    lacking[*rule] -= 1;
                    rules.extend((lacking[*rule] == 0).then_some(*rule));
                }
            }
        }
    }
}
