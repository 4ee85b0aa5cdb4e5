//! Reads the moments of each rule from the IR.

use super::{
    Answer, Class, Effect, Moment, MomentId, Order, Outline, Question, RuleId, classes_of,
};
use std::collections::{HashMap, HashSet};
use whip_core::catalogue::Kind;
use whip_core::ir::{
    Await, BlockId, CompareOp, Expr, Predicate, Program, Request, Rule, Site, Statement, Trigger,
    Type,
};
use whip_core::value::Value;

impl<'a> Order<'a> {
    pub(super) fn outline(&mut self, versions: &[&'a Program]) {
        let by_name = |program: &&'a Program| -> HashMap<&str, &Rule> {
            program.rules.iter().map(|rule| (&*rule.name, rule)).collect()
        };
        let named: Vec<_> = versions.iter().map(by_name).collect();
        let mut known = HashMap::<&str, Vec<(RuleId, bool)>>::new();
        for (version, program) in versions.iter().enumerate() {
            self.note_givens(program);
            let mut ids = Vec::new();
            for (position, rule) in program.rules.iter().enumerate() {
                let alike = known.entry(&rule.name).or_default();
                let is_same = |(id, is_service): &&(RuleId, bool)| {
                    self.rules[*id].rule == rule && *is_service == program.service
                };
                if let Some((id, _)) = alike.iter().find(is_same) {
                    ids.push(*id);
                    continue;
                }
                let has_it = |rules: &HashMap<&str, &Rule>| {
                    let other = rules.get(&*rule.name);
                    other.is_some_and(|it| it.patterns == rule.patterns && it.guards == rule.guards)
                };
                alike.push((self.rules.len(), program.service));
                ids.push(self.rules.len());
                let priority = (version == 0).then_some(position);
                let is_kept = named.iter().all(|rules| rules.contains_key(&*rule.name));
                Reader::read(self, program, rule, priority, (is_kept, named.iter().all(has_it)));
            }
            self.versions.push(ids);
        }
    }

    fn note_givens(&mut self, program: &'a Program) {
        let mut inputs = HashMap::<_, usize>::new();
        for input in &program.inputs {
            if let Type::Class(class) = &input.ty {
                *inputs.entry(&**class).or_default() += 1;
            }
        }
        for (name, count) in inputs {
            let class = self.class(name);
            class.inputs = class.inputs.max(count);
        }
        program.resources.signals.iter().for_each(|name| self.class(name).is_outside = true);
    }

    fn class(&mut self, name: &'a str) -> &mut Class {
        // Only the runtime's facts have a dot in their names.
        let is_outside = name.contains('.');
        self.classes.entry(name).or_insert_with(|| Class { is_outside, ..Class::default() })
    }
}

struct Reader<'o, 'a> {
    order: &'o mut Order<'a>,
    id: RuleId,
    rule: &'a Rule,
    requests: Vec<&'a Request>,
    cancelled: HashSet<Site>,
    awaited: HashMap<BlockId, &'a [Site]>,
    /// Each `after`, with the moment that arms it.
    handlers: Vec<(MomentId, &'a [Site], Predicate)>,
}

impl<'a> Reader<'_, 'a> {
    fn read(
        order: &mut Order<'a>,
        program: &Program,
        rule: &'a Rule,
        priority: Option<usize>,
        (is_kept, is_constant): (bool, bool),
    ) {
        let (id, body) = (order.rules.len(), order.moments.len());
        let requests: Vec<_> = rule.requests().collect();
        let effects = vec![Effect::default(); requests.len()];
        order.rules.push(Outline {
            rule,
            priority,
            body,
            effects,
            is_kept,
            is_constant,
            is_single: false,
        });
        for pattern in &rule.patterns {
            let class = order.class(&pattern.fact);
            class.matched_by.push(id);
            class.is_outside |= rule.tags.iter().any(|tag| &**tag == "external");
        }
        let (awaited, handlers) = (HashMap::new(), Vec::new());
        let cancels = rule.statements().filter_map(|statement| match statement {
            Statement::Cancel(sites) => Some(sites),
            _ => None,
        });
        let cancelled = cancels.flatten().copied().collect();
        let mut reader = Reader { order, id, rule, requests, cancelled, awaited, handlers };
        let version = Question::Version(&rule.name, classes_of(&rule.patterns));
        let mut choices = vec![(version, Answer::Numbered(id))];
        rule.guards.iter().for_each(|guard| reader.note_choices(guard, &mut choices));
        reader.add(None, true, Vec::new(), choices);
        reader.block(body, &rule.body);
        reader.note_handlers();
        reader.add_outcomes(program.service);
    }

    fn add(
        &mut self,
        parent: Option<MomentId>,
        is_commit: bool,
        waits_for: Vec<Site>,
        choices: Vec<(Question<'a>, Answer<'a>)>,
    ) -> MomentId {
        let moments = &mut self.order.moments;
        let (id, outer) = (moments.len(), parent.map(|parent| &moments[parent]));
        let commit = outer.filter(|_| !is_commit).map_or(id, |outer| outer.commit);
        let (rule, outlasts) = (self.id, 0..0);
        moments.push(Moment { rule, parent, commit, waits_for, outlasts, choices });
        id
    }

    fn effect(&mut self, site: Site) -> &mut Effect {
        &mut self.order.rules[self.id].effects[site as usize]
    }

    fn block(&mut self, here: MomentId, statements: &'a [Statement]) {
        for statement in statements {
            match statement {
                Statement::Record { class, .. } => {
                    let class = self.order.class(class);
                    class.makers.push(here);
                    class.is_recorded = true;
                }
                Statement::Consume(at) => {
                    let consumption = self.order.consumption(here);
                    let known = &mut self.order.class(&self.rule.patterns[*at].fact).consumptions;
                    if known.last() != Some(&consumption) {
                        known.push(consumption);
                    }
                }
                Statement::Request(request) => self.effect(request.site).requested = here,
                Statement::Resolve(resolve) if !resolve.fails => {
                    self.effect(resolve.site).resolved.push(here)
                }
                Statement::Resolve(_) | Statement::Cancel(_) => {}
                Statement::Terminal { .. } => self.order.endings.push(here),
                Statement::Await(inner) => self.continuation(here, inner),
                Statement::Branch(arms) => {
                    let branch = Question::Arm(self.order.moments.len());
                    for (number, arm) in arms.iter().enumerate() {
                        let mut choices = vec![(branch.clone(), Answer::Numbered(number))];
                        self.note_choices(&arm.guard, &mut choices);
                        let moment = self.add(Some(here), false, Vec::new(), choices);
                        self.block(moment, &arm.body);
                    }
                }
            }
        }
    }

    fn continuation(&mut self, here: MomentId, Await { block, trigger, body }: &'a Await) {
        let (mut waits_for, mut choices, mut outlasts) = (Vec::new(), Vec::new(), 0..0);
        match trigger {
            Trigger::Outcome { sites, predicate } => {
                self.awaited.insert(*block, sites);
                self.handlers.push((here, sites, *predicate));
                // A rule can settle an effect in the very step that requests it.
                let takes_cancel = matches!(predicate, Predicate::Cancelled | Predicate::Completes);
                let is_at_once = |site: &Site| {
                    self.requests[*site as usize].is(Kind::Scope)
                        || takes_cancel && self.cancelled.contains(site)
                };
                if !sites.iter().any(is_at_once) {
                    waits_for = sites.clone();
                }
                if *predicate != Predicate::Completes {
                    let status = Question::Status(self.id, sites.clone());
                    choices.push((status, Answer::Status(*predicate)));
                }
            }
            Trigger::Quiet { sites, .. } => outlasts = sites.clone(),
            Trigger::UnhandledFailure | Trigger::Notice { .. } | Trigger::Broken { .. } => {}
        }
        let moment = self.add(Some(here), true, waits_for, choices);
        self.order.moments[moment].outlasts = outlasts;
        self.block(moment, body);
    }

    /// Notes each word or truth that `guard` needs a path to be.
    fn note_choices(&self, guard: &'a Expr, choices: &mut Vec<(Question<'a>, Answer<'a>)>) {
        match guard {
            Expr::And(parts) => parts.iter().for_each(|part| self.note_choices(part, choices)),
            Expr::Compare(CompareOp::Equal, tested, wanted) => {
                if let Expr::Constant(value @ (Value::String(_) | Value::Bool(_))) = &**wanted {
                    choices.extend(self.question(tested).map(|it| (it, Answer::Value(value))));
                }
            }
            _ => {}
        }
    }

    fn question(&self, mut tested: &'a Expr) -> Option<Question<'a>> {
        let mut path = Vec::new();
        while let Expr::Field(holder, name) = tested {
            path.push(&**name);
            tested = holder;
        }
        match tested {
            Expr::Fact(at) => Some(Question::Fact(&self.rule.patterns[*at].fact, path)),
            Expr::Outcome(block) => {
                Some(Question::Outcome(self.id, self.awaited.get(block)?, path))
            }
            _ => None,
        }
    }

    fn note_handlers(&mut self) {
        for (armed, sites, predicate) in std::mem::take(&mut self.handlers) {
            for site in sites {
                let requested = self.effect(*site).requested;
                if self.order.around(requested).any(|moment| moment == armed) {
                    let (effect, takes_all) =
                        (self.effect(*site), predicate == Predicate::Completes);
                    effect.handles_failure |= takes_all || predicate == Predicate::Fails;
                    effect.handles_timeout |= takes_all || predicate == Predicate::TimesOut;
                }
            }
        }
    }

    /// An outcome can add facts or end the instance, with no block of the rule.
    fn add_outcomes(&mut self, is_service: bool) {
        let is_caught = self.rule.awaits().any(|it| it.trigger == Trigger::UnhandledFailure);
        for request in self.requests.clone() {
            let (site, effect) = (request.site, self.effect(request.site).clone());
            let parent = Some(effect.requested);
            if let Some(name) = request.loaded_class() {
                let loading = self.add(parent, true, vec![site], Vec::new());
                let class = self.order.class(name);
                class.makers.push(loading);
                class.is_loaded = true;
            }
            let is_handled = is_caught || effect.handles_failure && effect.handles_timeout;
            if !is_service && !is_handled && request.binding.is_some() {
                let failed = (Question::Status(self.id, vec![site]), Answer::FailsOrTimesOut);
                let waits_for = Vec::from_iter(Some(site).filter(|_| !request.is(Kind::Scope)));
                let failing = self.add(parent, true, waits_for, vec![failed]);
                self.effect(site).auto_fail = Some(failing);
                self.order.endings.push(failing);
            }
        }
    }
}
