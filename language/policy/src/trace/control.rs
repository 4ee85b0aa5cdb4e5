//! What decides whether a statement runs: the arms and the awaits around it.

use super::Shared;
use super::rule::{Handle, RuleTracer};
use super::value::Awaited;
use crate::Premise;
use crate::graph::{Node, Part};
use std::collections::{HashMap, HashSet};
use whip_core::catalogue::Kind;
use whip_core::ir::{Arm, Await, CompareOp, Expr, Predicate, Site, Statement, Trigger};

pub(super) type FrameId = usize;

/// An arm or an await. The rule's body is frame 0.
#[derive(Clone, Copy, Default)]
pub(super) struct Frame {
    parent: FrameId,
    /// What it adds to its parent's selectors.
    own: Option<Node>,
    /// The first frame of its branch, and the number of arms there.
    branch: Option<(FrameId, usize)>,
    /// It waits for an outcome that need not come.
    may_stall: bool,
    /// What the `case`s and conditions around it read.
    pub selectors: Option<Node>,
    /// What decides how the effects that it has waited for end.
    pub waited: Option<Node>,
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
fn is_bookkeeping(guard: &Expr) -> bool {
    !matches!(guard, Expr::Fact(_) | Expr::Input(_) | Expr::Outcome(_))
        && guard.query().is_none()
        && guard.operands().into_iter().all(is_bookkeeping)
}

impl<'a> RuleTracer<'_, 'a> {
    pub fn here(&self) -> Frame {
        self.frames[self.frame]
    }

    fn enter(&mut self, mut frame: Frame, body: &'a [Statement]) {
        let outer = self.here();
        frame.parent = self.frame;
        frame.selectors = self.graph().join([outer.selectors, frame.own]);
        frame.waited = self.graph().join([outer.waited, frame.waited]);
        self.frames.push(frame);
        self.frame = self.frames.len() - 1;
        self.block(body);
        self.frame = frame.parent;
    }

    pub fn branch(&mut self, arms: &'a [Arm]) {
        let (first, mut own) = (self.frames.len(), None);
        for Arm { guard, body } in arms {
            self.look_ahead();
            self.projections = &[];
            let tested = self.whole(guard).node;
            own = self.graph().join([own, tested]);
            let is_choice = own.is_some() && (arms.len() > 1 || !is_bookkeeping(guard));
            let branch = is_choice.then_some((first, arms.len()));
            let before = narrowed(guard).and_then(|(block, succeeded)| {
                Some((block, self.blocks.get_mut(&block)?.succeeded.replace(succeeded)))
            });
            self.enter(Frame { own, branch, ..Frame::default() }, body);
            if let Some((block, succeeded)) = before {
                self.blocks.entry(block).and_modify(|awaited| awaited.succeeded = succeeded);
            }
        }
    }

    pub fn continuation(&mut self, Await { block, trigger, body }: &'a Await) {
        self.look_ahead();
        let frame = match trigger {
            Trigger::Outcome { sites, predicate } => {
                let succeeded = Some(*predicate == Predicate::Succeeds)
                    .filter(|_| *predicate != Predicate::Completes);
                self.blocks.insert(*block, Awaited { sites, succeeded, notice: None });
                Frame { may_stall: succeeded.is_some(), ..self.wait_for(sites) }
            }
            Trigger::Notice { sites, name } => {
                let notice = Some(self.notice(sites, name));
                self.blocks.insert(*block, Awaited { sites, succeeded: Some(true), notice });
                Frame { may_stall: true, ..self.wait_for(sites) }
            }
            Trigger::UnhandledFailure => {
                let can_fail = |site: &Site| {
                    let site = &self.sites[*site as usize];
                    site.kind != Some(Kind::Answer) || site.has_timeout
                };
                let sites: Vec<_> = (0..self.sites.len() as Site).filter(can_fail).collect();
                let frame = self.wait_for(&sites);
                // Any one of them can set it off, so arms do not make up for each other.
                let chosen = self.selectors_since(&self.frames_of(&sites), self.frame, false);
                Frame { own: self.graph().join([frame.own, chosen]), ..frame }
            }
            Trigger::Quiet { .. } => Frame::default(),
            Trigger::Broken { condition, .. } => {
                Frame { own: self.whole(condition).node, ..Frame::default() }
            }
        };
        self.enter(frame, body);
    }

    /// A milestone passes no door, so the parent reads what went into it.
    fn notice(&mut self, sites: &[Site], name: &str) -> Node {
        let children = sites.iter().filter_map(|site| self.sites[*site as usize].child.clone());
        let keys: Vec<_> = children.map(|child| Shared::Milestone(child, name.into())).collect();
        let keys = keys.into_iter().filter(|_| self.all.has(Premise::Children)).collect::<Vec<_>>();
        let inputs: Vec<_> = keys.into_iter().map(|key| Some(self.all.shared(key))).collect();
        self.take_in("waits for", format!("milestone:{name}").into(), &inputs)
    }

    fn wait_for(&mut self, sites: &[Site]) -> Frame {
        self.hear_answers(sites);
        let chosen = self.selectors_since(&self.frames_of(sites), self.frame, true);
        let flows = || sites.iter().map(|site| &self.sites[*site as usize]);
        let own: Vec<_> = flows().map(|site| Some(site.settled)).chain([chosen]).collect();
        let given: Vec<_> = flows().flat_map(|site| [site.given, site.failure]).map(Some).collect();
        let waited = Some(self.graph().add(Part::Waiting, given));
        Frame { own: self.graph().join(own), waited, ..Frame::default() }
    }

    /// An ask reads `human` only in a rule that looks at what became of it.
    pub fn hear_answers(&mut self, sites: &[Site]) {
        for site in sites.iter().map(|site| *site as usize) {
            if self.sites[site].kind == Some(Kind::Answer) {
                let (answer, value) =
                    (self.read("hears", &Handle::human()), self.sites[site].value);
                self.graph().feed(value, [answer]);
            }
        }
    }

    pub fn frames_of(&self, sites: &[Site]) -> Vec<FrameId> {
        sites.iter().filter_map(|site| self.sites[*site as usize].frame).collect()
    }

    /// The frames from `inner` outwards that are not around `base` too.
    fn apart(&self, mut inner: FrameId, mut base: FrameId) -> Vec<FrameId> {
        let mut apart = Vec::new();
        // A frame comes after its parent.
        while inner != base {
            if inner > base {
                apart.push(inner);
                inner = self.frames[inner].parent;
            } else {
                base = self.frames[base].parent;
            }
        }
        apart
    }

    /// What selects these frames, beyond what selects `base`. If it only matters that `any` of them
    /// is reached, a branch with one in every arm decides nothing, unless an arm can stall on the way.
    pub fn selectors_since(
        &mut self,
        frames: &[FrameId],
        base: FrameId,
        any: bool,
    ) -> Option<Node> {
        let ways: Vec<_> = frames.iter().map(|frame| self.apart(*frame, base)).collect();
        let mut reached = HashMap::<_, HashSet<_>>::new();
        for frame in ways.iter().flatten() {
            reached.entry(self.frames[*frame].branch).or_default().insert(*frame);
        }
        let mut selectors = Vec::new();
        for way in &ways {
            let mut is_certain = any;
            for Frame { own, branch, may_stall, .. } in way.iter().map(|frame| self.frames[*frame])
            {
                is_certain &= !may_stall;
                is_certain &=
                    branch.is_none_or(|(_, arms)| arms > 1 && reached[&branch].len() == arms);
                selectors.push(own.filter(|_| branch.is_none() || !is_certain));
            }
        }
        self.graph().join(selectors)
    }
}
