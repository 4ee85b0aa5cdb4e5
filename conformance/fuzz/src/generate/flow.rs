//! The body of a flow: steps with their handlers, and `when` blocks.

use super::effect::outcome_fields;
use super::expression::DEPTH;
use super::request::Yield;
use super::rule::Temper;
use super::scope::{Context, Scope};
use super::statement::{Body, block};

impl Body<'_> {
    /// One statement of a flow. A step adds its success value to `scope`.
    pub fn flow_statement(&mut self, scope: &mut Scope, depth: usize) -> String {
        let chosen = match self.writer.dice.percent() {
            0..45 => self.step(scope, depth),
            45..65 if depth > 0 => Some(self.fork(scope, depth)),
            65..80 if self.usage.temper != Temper::Meek => self.done(scope),
            80..84 if depth < 2 => self.early_terminal(scope),
            _ => None,
        };
        chosen.unwrap_or_else(|| self.record(scope, None))
    }

    fn step(&mut self, scope: &mut Scope, depth: usize) -> Option<String> {
        let request = self.any_request(scope)?;
        let name = self.fresh("e");
        let is_bound = request.must_be_bound || self.writer.dice.chance(75);
        let mut lines = vec![if is_bound { request.bound_as(&name) } else { request.unbound() }];
        let may_be_refused = matches!(request.result, Yield::Verdict { .. });
        if may_be_refused || (depth > 0 && self.writer.dice.chance(40)) {
            lines.push(self.handler("fails", !may_be_refused, scope, depth));
        }
        if depth > 0 && self.writer.dice.chance(25) {
            lines.push(self.handler("timeout", true, scope, depth));
        }
        if let Yield::Verdict { needs_release: true, .. } = request.result {
            lines.push(format!("release {name}"));
        }
        if is_bound {
            self.bind_outcome(scope, &name, &request.result, "succeeds");
        }
        Some(lines.join("\n"))
    }

    fn handler(&mut self, outcome: &str, may_bind: bool, scope: &Scope, depth: usize) -> String {
        let (mut head, mut scope) = (format!("on {outcome}"), scope.clone());
        if may_bind && self.writer.dice.chance(50) {
            let alias = self.fresh("r");
            scope.bind_fields(self.writer.declared, &alias, &outcome_fields(&["summary"]));
            head += &format!(" as {alias}");
        }
        format!("{head} {}", self.flow_block(&scope, depth))
    }

    fn fork(&mut self, scope: &Scope, depth: usize) -> String {
        let condition = self.writer.condition(&scope.within(Context::Filter), DEPTH);
        let chosen = format!("when ({condition}) {}", self.flow_block(scope, depth));
        match self.writer.dice.chance(60) {
            true => format!("{chosen} else {}", self.flow_block(scope, depth)),
            false => chosen,
        }
    }

    fn flow_block(&mut self, scope: &Scope, depth: usize) -> String {
        let (mut scope, count) = (scope.clone(), self.writer.dice.pick(&[0, 1, 1, 1, 2]));
        let statement = |_| self.flow_statement(&mut scope, depth.saturating_sub(1));
        block(&(0..count.min(2 * depth)).map(statement).collect::<Vec<_>>())
    }
}
