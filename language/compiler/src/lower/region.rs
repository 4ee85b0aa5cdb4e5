//! Regions: `during` and `until`.

use super::cursor::{has_completed, truth, value_at};
use super::scope::{BoundEffect, Role};
use super::sequence::{End, then_name};
use super::sites::Nature;
use super::{Lowerer, NULL, Typed, choose, compare, field, join, object, string};
use crate::declare::builtin;
use crate::diagnostic::Span;
use crate::expand::THEN_PREFIX;
use crate::syntax::tree::{Name, Region, Statement};
use crate::types::{ClosedKind, Shape, Type};
use indexmap::IndexMap;
use std::ops::Range;
use std::rc::Rc;
use whip_core::Text;
use whip_core::ir::{self, CompareOp, Expr, Predicate, Site, Trigger};

/// What a step's status can be at a lapse.
const STATUSES: [&str; 6] =
    ["completed", "failed", "timed_out", "cancelled", "cancelled_by_lapse", "not_requested"];

type Steps = IndexMap<Text, Rc<BoundEffect>>;

/// What the statements after a region wait for, and can read.
pub(super) struct Exit {
    region: Site,
    /// The cell that says that its `then` chain ran to the end.
    end: Option<Site>,
    chain: Vec<(Name, Rc<BoundEffect>)>,
}

/// What a region's body holds, which its arm needs to know.
struct Inside {
    sites: Range<Site>,
    steps: Steps,
    /// The effects that names meant before the region, or `None` for a new name.
    earlier: IndexMap<Text, Option<Rc<BoundEffect>>>,
    aliases: Vec<Text>,
}

impl Lowerer<'_> {
    pub(super) fn region(&mut self, region: &Region) -> Exit {
        let span = region.condition.span;
        let written = self.condition(&region.condition);
        let holds = if region.until { Expr::Not(written.into()) } else { written };
        let site = self.request_scope(Nature::Region, None);
        let (history, aliases) =
            (self.scope.names.effect_history.len(), self.scope.names.aliases.len());
        let first_block = self.scope.cursor.blocks + 1;
        let mut end = None;
        let mut entered = self.detached(|this| {
            this.scope.regions.push(site);
            end = this.block(&region.body, End::Watched, span);
            this.excuse_cancellations(site + 1);
            this.scope.regions.pop();
        });
        let inside = self.inside(site + 1, history, aliases);
        let mut chain = Vec::new();
        self.collect_chain(&region.body, &mut chain);
        let quiet = Trigger::Quiet {
            sites: inside.sites.clone(),
            blocks: first_block..self.scope.cursor.blocks + 1,
        };
        // The quiet block comes first, so that an exit wins a tie with a lapse.
        entered.extend(self.detached(|this| {
            this.enclosed(|this| {
                this.open_await(quiet);
                this.resolve(site, truth(true));
            });
            this.open_await(Trigger::Broken { site, condition: holds.clone() });
            this.lapse(region, site, &inside, true);
        }));
        let refused = self.detached(|this| this.lapse(region, site, &inside, false));
        let arms = [(holds, entered), (truth(true), refused)];
        self.emit(ir::Statement::Branch(arms.map(|(guard, body)| ir::Arm { guard, body }).into()));
        Exit { region: site, end, chain }
    }

    /// Keeps a lapse from setting off `on failure`. Any other cancellation still does.
    fn excuse_cancellations(&mut self, first: Site) {
        if self.scope.failure_handler.is_none() || self.scope.names.call.is_some() {
            return;
        }
        self.shelter(Predicate::Cancelled, first);
        for site in self.exposed_to(Predicate::Cancelled, first) {
            self.enclosed(|this| {
                this.open_outcome(&[site], Predicate::Cancelled);
                let alarm = this.request_scope(Nature::Cell, None);
                this.reject(alarm, NULL);
            });
        }
    }

    fn inside(&self, first: Site, history: usize, aliases: usize) -> Inside {
        let names = &self.scope.names;
        let mut earlier = IndexMap::new();
        for (name, replaced) in &names.effect_history[history..] {
            earlier.entry(name.clone()).or_insert_with(|| replaced.clone());
        }
        let step = |name: &Text| {
            let written = name.strip_prefix(THEN_PREFIX).unwrap_or(name);
            let is_named = !written.starts_with(|first: char| first.is_ascii_digit());
            Some((written.into(), names.effects.get(name).filter(|_| is_named)?.clone()))
        };
        let steps = earlier.keys().filter_map(step).collect();
        let aliases = names.aliases[aliases..].iter().cloned().collect();
        Inside { sites: first..self.next_site(), steps, earlier, aliases }
    }

    fn collect_chain(&self, body: &[Statement], chain: &mut Vec<(Name, Rc<BoundEffect>)>) {
        for statement in body {
            let names = match statement {
                Statement::Then { name, .. } => Some((name, then_name(name))),
                Statement::Effect(effect) if self.scope.is_stepping => {
                    effect.modifiers.binding.as_ref().map(|name| (name, name.clone()))
                }
                Statement::Region(inner) => {
                    self.collect_chain(&inner.body, chain);
                    None
                }
                _ => None,
            };
            let effects = &self.scope.names.effects;
            chain.extend(
                names.and_then(|(name, bound)| {
                    Some((name.clone(), effects.get(&bound.text)?.clone()))
                }),
            );
        }
    }

    fn lapse(&mut self, region: &Region, site: Site, inside: &Inside, is_entered: bool) {
        let span = region.condition.span;
        if !self.spend(inside.sites.len() + STATUSES.len() * inside.steps.len(), span) {
            return;
        }
        self.resolve(site, truth(false));
        if is_entered {
            self.stop(inside.sites.clone());
        }
        let for_each_step = |read: fn(&[Site]) -> Expr| -> Vec<(Text, Expr)> {
            let steps = inside.steps.iter();
            steps.map(|(name, step)| (name.clone(), read(&step.sites))).collect()
        };
        let (mut values, statuses) =
            (for_each_step(success_or_null), object(for_each_step(status)));
        let got = values.iter().zip(inside.steps.values()).map(|((name, value), step)| {
            (name.clone(), self.as_text(Typed::new(value.clone(), step.success.clone())).ir)
        });
        let fields = [
            ("rule", string(self.scope.rule.clone())),
            ("condition", string(region.text.clone())),
            ("until", truth(region.until)),
            ("got", object(got.collect())),
            ("steps", statuses.clone()),
        ];
        self.declarations.classes.insert(builtin::LAPSE.into());
        let fields = fields.map(|(name, value)| (name.into(), value)).into();
        self.emit(ir::Statement::Record { class: builtin::LAPSE.into(), fields });
        self.scoped(|this| {
            if let Some(alias) = &region.alias {
                values.retain(|(name, _)| &**name != "steps");
                values.push(("steps".into(), statuses));
                let view = Typed::new(Expr::Object(values), this.view_type(site, &inside.steps));
                this.bind_as_it_stands(alias, view, Role::Value);
            }
            this.arm_apart(&region.arm, inside, span);
        });
    }

    fn view_type(&mut self, site: Site, steps: &Steps) -> Type {
        let status = Type::closed(ClosedKind::Literals, STATUSES.map(Text::from));
        let statuses = Shape::of(steps.keys().map(|name| (name.clone(), status.clone())));
        let statuses = self.anonymous_type(format!("steps#{site}"), statuses);
        let values =
            steps.iter().map(|(name, step)| (name.clone(), step.success.clone().optional()));
        self.anonymous_type(
            format!("lapse#{site}"),
            Shape::of(values.chain([("steps".into(), statuses)])),
        )
    }

    /// Lowers the arm with the region's names out of its reach, and its own out of all other reach.
    fn arm_apart(&mut self, arm: &[Statement], inside: &Inside, span: Span) {
        let names = &mut self.scope.names;
        let (history, hidden) = (names.effect_history.len(), names.hidden.len());
        names.hidden.extend(inside.steps.keys().chain(&inside.aliases).cloned());
        for (name, earlier) in &inside.earlier {
            names.set_effect(name.clone(), earlier.clone());
        }
        self.block(arm, End::Free, span);
        let names = &mut self.scope.names;
        names.hidden.truncate(hidden);
        names.rewind_effects(history);
    }

    pub(super) fn open_exit(&mut self, Exit { region, end, chain }: Exit) {
        self.open_outcome(&[region], Predicate::Succeeds);
        let has_ended = end.map(|end| compare(CompareOp::NotEqual, Expr::Effect(vec![end]), NULL));
        let has_exited = value_at(&[region]);
        // These hold once it has ended, and let the chain's values be read as sure.
        let has_values = chain.iter().map(|(_, effect)| has_completed(&effect.sites));
        let guards = [has_exited].into_iter().chain(has_ended).chain(has_values);
        self.scope.cursor.open_guard(join(Expr::And, guards));
        for (name, effect) in chain {
            let value = Typed::new(value_at(&effect.sites), effect.success.clone());
            self.bind(&name, value, Role::Result(effect));
        }
    }
}

fn success_or_null(sites: &[Site]) -> Expr {
    choose(has_completed(sites), value_at(sites), NULL)
}

fn status(sites: &[Site]) -> Expr {
    let (effect, [.., pending, unrequested]) = (Expr::Effect(sites.into()), STATUSES);
    let is_there = |part: Expr| compare(CompareOp::NotEqual, part, NULL);
    let unsettled = choose(is_there(effect.clone()), string(pending), string(unrequested));
    choose(is_there(field(effect.clone(), "tag")), field(effect, "status"), unsettled)
}
