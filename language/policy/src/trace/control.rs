//! What decides whether a statement runs: the trigger, the arms and awaits around it, and faults.

use super::Shared;
use super::rule::{Handle, RuleTracer};
use super::value::Awaited;
use crate::Premise;
use crate::graph::{Node, Part};
use whip_core::catalogue::Kind;
use whip_core::ir::{
    ArithmeticOp, Arm, Await, CompareOp, Expr, Predicate, Site, Statement, Trigger,
};
use whip_core::value::Value;

pub(super) type FrameId = usize;

/// An arm or an await. The rule's body is frame 0.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    /// All that decides whether its statements run.
    pub control: Node,
    /// What the `case`s around it read.
    pub selectors: Option<Node>,
    /// What decides that the commit which it is part of is discarded.
    discard: Node,
    /// What it adds to its parent's control.
    own: Option<Node>,
    entry: Entry,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    is_arm: bool,
    /// It is behind a crossing, and what it adds stands for all that is around it too.
    is_released: bool,
    /// For a lapse, what decides that its region is still open. The effects in the region are
    /// pending only then, so their cancellation does not depend on it.
    while_open: Option<Node>,
}

/// The await whose outcome an arm's guard tests, and whether that must have succeeded.
fn narrowed(guard: &Expr) -> Option<(u32, bool)> {
    match guard {
        Expr::And(operands) => narrowed(operands.first()?),
        Expr::Compare(CompareOp::Equal, tested, wanted) => match (&**tested, &**wanted) {
            (Expr::Field(holder, name), Expr::Constant(tag)) if &**name == "tag" => {
                let Expr::Outcome(block) = **holder else { return None };
                Some((block, tag.as_str()? == "Completed"))
            }
            _ => None,
        },
        _ => None,
    }
}

/// Whether it only reads the state of scopes, as the compiler's tests of a region do.
pub(super) fn is_bookkeeping(guard: &Expr) -> bool {
    !matches!(guard, Expr::Fact(_) | Expr::Input(_) | Expr::Outcome(_) | Expr::Available(_))
        && guard.query().is_none()
        && guard.operands().into_iter().all(is_bookkeeping)
}

impl<'a> RuleTracer<'_, 'a> {
    pub fn here(&self) -> Frame {
        self.frames[self.frame]
    }

    pub fn begin(&mut self, trigger: Vec<Option<Node>>) {
        let mut trigger = self.across_versions(trigger);
        let discard = self.graph().empty();
        trigger.push(Some(discard));
        let control = self.graph().add(Part::Plain, trigger);
        self.frames.push(Frame {
            control,
            selectors: None,
            discard,
            own: None,
            entry: <_>::default(),
        });
    }

    fn enter(&mut self, entry: Entry, tested: Option<Node>, body: &'a [Statement]) {
        let (outer, parent, everything) = (self.here(), self.frame, self.everything);
        let discard = if entry.is_arm { outer.discard } else { self.graph().empty() };
        let own = self.graph().join([tested, Some(discard).filter(|_| !entry.is_arm)]);
        let inherited = Some(outer.control).filter(|_| !entry.is_released);
        let control = self.graph().add(Part::Plain, [inherited, own, entry.while_open]);
        let selectors = self.graph().join([outer.selectors, tested.filter(|_| entry.is_arm)]);
        self.graph().feed(everything, [own]);
        self.frames.push(Frame { control, selectors, discard, own, entry });
        self.frame = self.frames.len() - 1;
        self.block(body);
        self.frame = parent;
    }

    /// Whether it can overflow, or divide by zero. A fault in a query's filter only leaves a row out.
    fn computes(&mut self, expr: &Expr) -> bool {
        match expr {
            Expr::Arithmetic(ArithmeticOp::Divide | ArithmeticOp::Remainder, dividend, divisor)
                if matches!(**divisor, Expr::Constant(Value::Int(1..) | Value::Float(1.0..))) =>
            {
                self.computes(dividend)
            }
            Expr::Round(_, number) => self.computes(number) || !self.rounds_to_an_int(number),
            Expr::Arithmetic(..) | Expr::Aggregate(..) => true,
            Expr::Count(_) => false,
            _ => expr.operands().into_iter().any(|operand| self.computes(operand)),
        }
    }

    /// Whether it is an int, or a part of one. As a float, the greatest int is out of range.
    fn rounds_to_an_int(&mut self, number: &Expr) -> bool {
        match number {
            Expr::Arithmetic(ArithmeticOp::Divide, whole, parts) => {
                let is_part = match **parts {
                    Expr::Constant(Value::Int(parts)) => parts >= 1,
                    Expr::Constant(Value::Float(parts)) => parts > 1.0,
                    _ => false,
                };
                is_part && self.rounds_to_an_int(whole)
            }
            Expr::Arithmetic(op, ..) => *op == ArithmeticOp::Remainder,
            Expr::Round(..) | Expr::Length(_) | Expr::Count(_) => true,
            _ => self.value(number).shape.is_int(),
        }
    }

    /// A fault discards the whole commit, so it decides every other statement there.
    pub fn note_faults(&mut self, statement: &Statement, position: usize) {
        let exprs = statement.expressions();
        let is_unsure = self.all.unsure[self.unit].contains(&(self.rule.name.clone(), position));
        if self.all.has(Premise::Discards)
            && (is_unsure || exprs.iter().any(|it| self.computes(it)))
        {
            let Frame { control, discard, .. } = self.here();
            let causes = [self.payload(exprs).node, Some(control)];
            let fault = self.learn("may be discarded for a", "fault".into(), &causes);
            self.graph().feed(discard, [Some(fault)]);
        }
    }

    pub fn branch(&mut self, arms: &'a [Arm]) {
        let mut tested = None;
        for Arm { guard, body } in arms {
            self.look_ahead();
            self.projections = &[];
            let own = self.whole(guard).node;
            tested = self.graph().join([tested, own]);
            let before = narrowed(guard).and_then(|(block, succeeded)| {
                Some((block, self.blocks.get_mut(&block)?.succeeded.replace(succeeded)))
            });
            self.enter(Entry { is_arm: true, ..Entry::default() }, tested, body);
            if let Some((block, succeeded)) = before {
                self.blocks.entry(block).and_modify(|awaited| awaited.succeeded = succeeded);
            }
        }
    }

    pub fn continuation(&mut self, Await { block, trigger, body }: &'a Await) {
        self.look_ahead();
        let mut entry = Entry::default();
        let tested = match trigger {
            Trigger::Outcome { sites, predicate } => {
                let succeeded = (*predicate != Predicate::Completes)
                    .then_some(*predicate == Predicate::Succeeds);
                self.blocks.insert(*block, Awaited { sites, succeeded, notice: None });
                self.note_handler(sites, succeeded);
                let waited = self.wait_for(sites, succeeded);
                let released = self.release_wait(sites, waited);
                entry.is_released = released.is_some();
                released.or(waited)
            }
            Trigger::Notice { sites, name } => {
                let notice = Some(self.notice(sites, name));
                self.blocks.insert(*block, Awaited { sites, succeeded: Some(true), notice });
                let waited = self.wait_for(sites, None);
                self.graph().join([waited, notice])
            }
            Trigger::UnhandledFailure => {
                let sites = 0..self.sites.len() as Site;
                let causes: Vec<_> = sites.flat_map(|site| self.sets_off(site)).collect();
                self.graph().join(causes)
            }
            // Whether there is an effect to wait for decides in which step the block runs, and a
            // race with another rule would show that.
            Trigger::Quiet { sites, .. } => {
                let causes = sites.clone().flat_map(|it| [self.unmatched(it), self.ended(it)]);
                let causes: Vec<_> = causes.collect();
                self.graph().join(causes)
            }
            Trigger::Broken { site, condition } => {
                let (condition, region) = (self.whole(condition).node, self.site(*site));
                let lapse = region.lapse;
                entry.while_open = Some(region.end);
                lapse.inspect(|lapse| self.graph().feed(*lapse, [condition]));
                condition
            }
        };
        self.enter(entry, tested, body);
    }

    /// What decides that an effect sets off `on failure`.
    fn sets_off(&mut self, site: Site) -> [Option<Node>; 3] {
        let stranded = Some(self.site(site).stranded);
        if self.site(site).can_be_cancelled {
            [self.wait_for(&[site], Some(false)), stranded, None]
        } else if self.site(site).is(Kind::Scope) || !self.all.has(Premise::Cancellations) {
            [self.unmatched(site), None, None]
        } else {
            // A revision may cancel it while it is pending.
            [self.unmatched(site), stranded, self.ended(site)]
        }
    }

    /// A milestone passes no door, so the parent reads what went into it.
    fn notice(&mut self, sites: &[Site], name: &str) -> Node {
        let children = sites.iter().filter_map(|site| self.site(*site).child);
        let keys = children.map(|child| Shared::Milestone(child, name.into()));
        let keys = keys.filter(|_| self.all.has(Premise::Children)).collect::<Vec<_>>();
        let inputs: Vec<_> = keys.into_iter().map(|key| Some(self.all.shared(key))).collect();
        self.take_in("waits for", format!("milestone:{name}").into(), &inputs)
    }

    /// What decides that one of these effects succeeds, or does not, or with `None` ends at all.
    pub fn wait_for(&mut self, sites: &[Site], succeeded: Option<bool>) -> Option<Node> {
        self.hear_answers(sites);
        let outcome = |site: &Site| match (self.site(*site), succeeded) {
            (site, Some(true)) => Some(site.success),
            (site, Some(false)) => Some(site.failure),
            (site, None) => Some(site.end),
        };
        let mut causes: Vec<_> = sites.iter().map(outcome).collect();
        // One in each arm is no proof that one ends: an arm may not reach its own, or be blocked.
        if sites.len() == 1 || succeeded.is_some() || self.all.has(Premise::Arms) {
            causes.push(self.requested(sites));
        }
        self.graph().join(causes)
    }

    /// An ask reads `human` only in a rule that looks at what became of it.
    pub fn hear_answers(&mut self, sites: &[Site]) {
        if sites.iter().any(|site| self.site(*site).is(Kind::Answer)) {
            self.read("hears", &Handle::human());
        }
    }

    /// What decides which of these effects is requested, beyond what decides the present statement.
    pub fn requested(&mut self, sites: &[Site]) -> Option<Node> {
        let frames: Vec<_> = sites.iter().map(|site| self.site(*site).frame).collect();
        self.selectors_since(&frames, self.frame)
    }

    /// The frames from `inner` outwards that are not around `base` too.
    pub fn apart(&self, inner: FrameId, base: FrameId) -> Vec<FrameId> {
        let body = self.order.rule(self.id).body;
        self.order.apart(body + inner, body + base).map(|moment| moment - body).collect()
    }

    /// What selects these frames, beyond what selects `base`.
    ///
    /// A statement can name an effect below it, so the answer is filled in at the rule's end.
    pub fn selectors_since(&mut self, frames: &[FrameId], base: FrameId) -> Option<Node> {
        let ways: Vec<_> = frames.iter().map(|frame| self.apart(*frame, base)).collect();
        ways.iter().any(|way| !way.is_empty()).then(|| {
            let node = self.graph().empty();
            self.ways.push(Ways { node, ways });
            node
        })
    }

    pub fn follow_ways(&mut self) {
        for Ways { node, ways } in std::mem::take(&mut self.ways) {
            for way in ways {
                for frame in way {
                    let Frame { own, entry, .. } = self.frames[frame];
                    self.graph().feed(node, [own]);
                    if entry.is_released {
                        break;
                    }
                }
            }
        }
    }
}

/// A question for `selectors_since`: each way is the frames from one place outwards.
pub(super) struct Ways {
    node: Node,
    ways: Vec<Vec<FrameId>>,
}
