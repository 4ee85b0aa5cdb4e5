//! What is known of each effect of a rule, and the scopes that the rule settles itself.

use super::WorkflowId;
use super::control::FrameId;
use super::crossing::{Marks, spread_marks};
use super::effect::part;
use super::fields::Shape;
use super::rule::RuleTracer;
use crate::graph::Node;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::ir::{Await, Expr, Predicate, Request, Resolve, Site, Statement, Target, Trigger};

pub(super) struct SiteFlow {
    /// `None` in a hand-written IR, which is denied.
    pub kind: Option<Kind>,
    /// Where it is requested.
    pub frame: FrameId,
    pub can_fail: bool,
    pub can_time_out: bool,
    pub can_be_cancelled: bool,
    /// Whether it ends at all is for a child, a person or the rule itself to decide.
    pub can_stall: bool,
    /// Some block does something once it has succeeded.
    pub awaits_success: bool,
    /// Its own marks, and those of the coercions that wait for it.
    pub leads_to: Marks,
    pub child: Option<WorkflowId>,
    /// Those that its issue may be in.
    pub trackers: Vec<Text>,
    pub input: Node,
    // Once it is requested, these decide its course.
    pub cancelled: Node,
    pub success: Node,
    pub failure: Node,
    pub end: Node,
    /// What decides that a block for its failure is armed.
    pub stranded: Node,
    /// For a region, what its condition reads.
    pub lapse: Option<Node>,
    // These decide what its outcome holds.
    pub value: Node,
    pub shape: Shape,
    /// A failure's value, a summary and the count of tokens, which no crossing releases.
    pub details: Node,
    pub failure_shape: Shape,
    /// The frames that complete a scope.
    resolved_in: Vec<FrameId>,
}

impl SiteFlow {
    pub fn is(&self, kind: Kind) -> bool {
        self.kind == Some(kind)
    }
}

/// Whether it can fail, for all that the text shows.
fn can_fail(request: &Request, kind: Kind) -> bool {
    let is_text = |expr: &Expr| matches!(expr, Expr::Constant(_) | Expr::Template(_));
    match kind {
        // The id may be that of no issue.
        Kind::ReleaseIssue => true,
        // An untyped value may be no string.
        Kind::FileIssue => {
            !kind.input_fields().iter().filter_map(|name| part(request, name)).all(is_text)
        }
        // A resolve that fails it says so.
        Kind::Scope => false,
        _ => kind.entry().can_fail,
    }
}

impl<'a> RuleTracer<'_, 'a> {
    pub fn site(&self, site: Site) -> &SiteFlow {
        &self.sites[site as usize]
    }

    /// A statement can name an effect that is requested below it, so all are made first.
    pub fn declare_sites(&mut self) {
        let (rule, outline) = (self.rule, self.order.rule(self.id));
        let mut marks = vec![Marks::default(); outline.effects.len()];
        spread_marks(&rule.body, &mut marks);
        for ((request, effect), leads_to) in rule.requests().zip(&outline.effects).zip(marks) {
            let site = self.declare(request, effect.requested - outline.body, leads_to);
            self.sites.push(site);
        }
        for statement in rule.statements() {
            match statement {
                Statement::Resolve(it) => self.sites[it.site as usize].can_fail |= it.fails,
                Statement::Cancel(sites) => {
                    sites.iter().for_each(|it| self.sites[*it as usize].can_be_cancelled = true)
                }
                Statement::Await(Await { trigger: Trigger::Broken { site, .. }, .. }) => {
                    self.sites[*site as usize].lapse = Some(self.graph().empty());
                }
                Statement::Await(Await {
                    trigger: Trigger::Outcome { sites, predicate: Predicate::Succeeds },
                    body,
                    ..
                }) if !body.is_empty() => {
                    sites.iter().for_each(|it| self.sites[*it as usize].awaits_success = true)
                }
                _ => {}
            }
        }
    }

    fn declare(&mut self, request: &Request, frame: FrameId, leads_to: Marks) -> SiteFlow {
        let kind = request.known_kind();
        let child = match &request.target {
            Target::Named(name) if kind == Some(Kind::Invoke) => self.sibling(name),
            _ => None,
        };
        let (mut shape, mut failure_shape) =
            (Shape::of(self.unit, &request.output), Shape::default());
        if let Some((_, unit)) = child {
            let program = &self.all.units[unit].workflow.program;
            program.outputs.iter().for_each(|end| shape.add(Shape::of(unit, &end.ty)));
            program.failures.iter().for_each(|end| failure_shape.add(Shape::of(unit, &end.ty)));
        }
        let [input, cancelled, success, failure, end, stranded, value, details] =
            [(); 8].map(|()| self.graph().empty());
        // A provider has a timeout of its own.
        let is_provided = matches!(kind, Some(Kind::Tell | Kind::Coerce | Kind::Call));
        SiteFlow {
            kind,
            frame,
            can_fail: kind.is_none_or(|kind| can_fail(request, kind)),
            can_time_out: request.timeout_seconds.is_some() || is_provided,
            can_be_cancelled: is_provided || kind == Some(Kind::Invoke),
            can_stall: matches!(
                kind,
                Some(Kind::Invoke | Kind::Answer | Kind::Timer | Kind::Scope)
            ),
            awaits_success: false,
            leads_to,
            child: child.map(|(workflow, _)| workflow),
            trackers: Vec::new(),
            input,
            cancelled,
            success,
            failure,
            end,
            stranded,
            lapse: None,
            value,
            shape,
            details,
            failure_shape,
            resolved_in: Vec::new(),
        }
    }

    /// What selects this statement, beyond what selects the request at `site`.
    fn selectors_after(&mut self, site: Site) -> Option<Node> {
        self.selectors_since(&[self.frame], self.site(site).frame)
    }

    pub fn cancel(&mut self, sites: &[Site]) {
        for site in sites {
            let (selectors, cancelled) = (self.selectors_after(*site), self.site(*site).cancelled);
            let step = self.learn("cancels", "an effect".into(), &[selectors]);
            let step = self.or_absence(Some(step));
            self.graph().feed(cancelled, [step]);
        }
    }

    /// A record that passes through a scope is not handed on: its fields count where they are read.
    pub fn resolve(&mut self, Resolve { site, fails, value }: &Resolve) {
        let (resolved, kept) = (self.value(value), self.kept_fields());
        let (selectors, frame) = (self.selectors_after(*site), self.frame);
        let flow = &mut self.sites[*site as usize];
        let (target, cancelled) = (if *fails { flow.details } else { flow.value }, flow.cancelled);
        if *fails {
            flow.failure_shape.add(resolved.shape);
            self.graph().feed(cancelled, [selectors]);
        } else {
            flow.shape.add(resolved.shape);
            flow.resolved_in.push(frame);
        }
        self.graph().feed(target, [resolved.node, kept, selectors]);
    }

    /// Once all its resolves are known, notes what decides that each scope completes.
    pub fn settle_scopes(&mut self) {
        for site in 0..self.sites.len() {
            let frames = std::mem::take(&mut self.sites[site].resolved_in);
            let SiteFlow { frame, success, failure, end, .. } = self.sites[site];
            let selectors = self.selectors_since(&frames, frame);
            [success, failure, end].into_iter().for_each(|it| self.graph().feed(it, [selectors]));
        }
        self.follow_ways();
    }
}
