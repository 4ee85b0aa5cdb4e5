//! What is known of each effect of a rule, and the scopes that the rule settles itself.

use super::control::FrameId;
use super::fields::Shape;
use super::rule::RuleTracer;
use super::value::Uses;
use crate::graph::Node;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::ir::{Request, Resolve, Site, Target};

pub(super) struct SiteFlow {
    /// `None` in a hand-written IR, which is denied.
    pub kind: Option<Kind>,
    pub has_timeout: bool,
    pub marks: Vec<Text>,
    pub child: Option<Text>,
    pub provider: Option<Text>,
    /// Those that its issue may be in.
    pub trackers: Vec<Text>,
    /// Where it is requested, once that has been seen.
    pub frame: Option<FrameId>,
    /// Its input, and what was waited for before it.
    pub given: Node,
    /// What selects the statements that cancel or resolve it.
    pub settled: Node,
    pub value: Node,
    pub shape: Shape,
    pub uses: Uses,
    /// The same as `value`, except for a scope.
    pub failure: Node,
    pub failure_shape: Shape,
    /// The frames that complete a scope.
    resolved_in: Vec<FrameId>,
}

impl<'a> RuleTracer<'_, 'a> {
    pub fn site(&mut self, request: &Request) -> SiteFlow {
        let kind = request.known_kind();
        let child = match &request.target {
            Target::Named(name) if kind == Some(Kind::Invoke) => Some(name.clone()),
            _ => None,
        };
        let (mut shape, mut failure_shape) =
            (Shape::of(self.unit, &request.output), Shape::default());
        if let Some(unit) = child.as_ref().and_then(|name| self.all.by_name.get(&**name)) {
            let program = &self.all.workflows[*unit].program;
            program.outputs.iter().for_each(|end| shape.add(Shape::of(*unit, &end.ty)));
            program.failures.iter().for_each(|end| failure_shape.add(Shape::of(*unit, &end.ty)));
        }
        let (is_scope, value) = (kind == Some(Kind::Scope), self.graph().empty());
        SiteFlow {
            kind,
            has_timeout: request.timeout_seconds.is_some(),
            marks: if kind == Some(Kind::Coerce) { request.marks.clone() } else { Vec::new() },
            child,
            provider: None,
            trackers: Vec::new(),
            frame: None,
            given: self.graph().empty(),
            settled: self.graph().empty(),
            value,
            shape,
            uses: if is_scope { Uses::Nothing } else { Uses::Only([request.site].into()) },
            failure: if is_scope { self.graph().empty() } else { value },
            failure_shape,
            resolved_in: Vec::new(),
        }
    }

    /// What selects this statement, beyond what selects the request at `site`.
    fn selectors_after(&mut self, site: Site) -> Option<Node> {
        let requested = self.sites[site as usize].frame.unwrap_or_default();
        self.selectors_since(&[self.frame], requested, false)
    }

    pub fn cancel(&mut self, sites: &[Site]) {
        for site in sites {
            let (selectors, waited) = (self.selectors_after(*site), self.here().waited);
            let SiteFlow { settled, given, .. } = self.sites[*site as usize];
            self.graph().feed(settled, [selectors]);
            self.graph().feed(given, [waited]);
        }
    }

    /// A record that passes through a scope is not handed on: its fields count where they are read.
    pub fn resolve(&mut self, Resolve { site, fails, value }: &Resolve) {
        let (resolved, kept) = (self.value(value), self.kept_fields());
        let (selectors, frame) = (self.selectors_after(*site), self.frame);
        let flow = &mut self.sites[*site as usize];
        let (target, given) = (if *fails { flow.failure } else { flow.value }, flow.given);
        if *fails {
            flow.failure_shape.add(resolved.shape);
            self.cancel(&[*site]);
        } else {
            flow.shape.add(resolved.shape);
            flow.uses = std::mem::take(&mut flow.uses).or(resolved.uses);
            flow.resolved_in.push(frame);
        }
        let waited = self.here().waited;
        self.graph().feed(given, [waited]);
        self.graph().feed(target, [resolved.node, kept, selectors]);
    }

    /// Once all its resolves are known, notes what decides that each scope completes.
    pub fn settle_scopes(&mut self) {
        for site in 0..self.sites.len() {
            let frames = std::mem::take(&mut self.sites[site].resolved_in);
            let SiteFlow { frame, settled, .. } = self.sites[site];
            let selectors = self.selectors_since(&frames, frame.unwrap_or_default(), true);
            self.graph().feed(settled, [selectors]);
        }
    }
}
