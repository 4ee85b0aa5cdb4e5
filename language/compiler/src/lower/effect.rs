//! Effect statements, which become requests. The effect catalogue gives the input of each kind.

use super::scope::{BoundEffect, Unhandled};
use super::sites::Nature;
use super::{Lowerer, object};
use crate::declare::builtin;
use crate::diagnostic::Code;
use crate::syntax::constructs::EffectOperation;
use crate::syntax::tree::{self, Construct, Effect, EffectKind, Name};
use crate::types::Type;
use std::rc::Rc;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::ir::{self, Expr, Predicate, Target};

/// What differs between the kinds of effect.
pub(super) struct Operation {
    pub kind: Kind,
    pub target: Target,
    pub input: Expr,
    pub due: Option<Expr>,
    pub rows: Option<Expr>,
    /// What the kernel holds the provider's result to.
    pub output: ir::Type,
    pub success: Type,
    pub failure: Type,
    pub nature: Nature,
}

impl Operation {
    /// A field of the input with no value is left out.
    pub fn new<'n>(
        kind: Kind,
        target: Option<Text>,
        input: impl IntoIterator<Item = (&'n str, Option<Expr>)>,
    ) -> Self {
        let given = input.into_iter().filter_map(|(name, value)| {
            let value = value?;
            assert!(
                kind.input_fields().contains(&name),
                "the catalogue gives {kind:?} no `{name}`"
            );
            Some((name.into(), value))
        });
        Self {
            kind,
            target: target.map_or(Target::None, Target::Named),
            input: object(given.collect()),
            due: None,
            rows: None,
            output: ir::Type::Json,
            success: builtin::result(kind),
            failure: builtin::object(builtin::PLAIN_FAILURE),
            nature: Nature::Plain,
        }
    }
}

impl Lowerer<'_> {
    /// Requests an effect, or calls an action, under the name `binding`.
    pub(super) fn effect(&mut self, effect: &Effect, binding: Option<&Name>) -> Rc<BoundEffect> {
        let bound = match &effect.kind {
            EffectKind::Action(arguments) => self.call_action(&effect.keyword, arguments, binding),
            _ => {
                let operation = self.operation(effect);
                self.submit(operation, effect, binding)
            }
        };
        let bound = Rc::new(BoundEffect { point: self.scope.names.trail.here, ..bound });
        match binding {
            Some(name) => {
                self.check_chosen(name);
                self.scope.names.set_effect(name.text.clone(), Some(bound.clone()));
            }
            None if needs_name(&effect.kind) => {
                let message =
                    format!("nothing can wait for a `{}` that has no name", effect.keyword);
                let suggestion = "add `as name`, and then an `after name …` block";
                self.report(Code::MissingRequirement, effect.keyword.span, message, suggestion);
                bound.sites.iter().for_each(|site| drop(self.scope.duties.shift_remove(site)));
            }
            None => {}
        }
        bound
    }

    fn operation(&mut self, effect: &Effect) -> Operation {
        let Effect { keyword, modifiers, .. } = effect;
        match &effect.kind {
            EffectKind::Tell { agent, prompt } => self.tell(agent, prompt, modifiers),
            EffectKind::Coerce { function, arguments, each } => {
                self.coerce(function, arguments, each.as_ref())
            }
            EffectKind::Decide { prompt, each: Some(class), .. } => {
                let list = self.list_of(class);
                self.ask(keyword, prompt, None, list, Some(class))
            }
            EffectKind::Decide { prompt, fields, each: None } => {
                let class = format!("decide#{}#{}", self.scope.rule, self.next_site()).into();
                let output = self.declarations.declare_class(class, fields, self.diagnostics);
                self.ask(keyword, prompt, None, output, None)
            }
            EffectKind::Prompt { prompt, provider } => {
                self.ask(keyword, prompt, provider.as_ref(), Type::String, None)
            }
            EffectKind::Timer(delay) => self.timer("duration", delay, &Type::Duration),
            EffectKind::TimerUntil(time) => self.timer("until", time, &Type::Time),
            EffectKind::Invoke { workflow, input } => {
                self.invoke(workflow, input, &modifiers.grants)
            }
            EffectKind::Ask(prompt) => self.ask_human(prompt, effect),
            EffectKind::Claim(issue) => self.claim(issue, modifiers),
            EffectKind::Renew(handle) => self.renew(handle, modifiers),
            EffectKind::Acquire { lease, key } => self.acquire(lease, key, effect),
            EffectKind::Append { class, entry, ledger } => self.append(class, entry, ledger),
            EffectKind::Signal { signal, instance, payload } => {
                self.emit_signal(keyword, signal, instance, payload)
            }
            EffectKind::Exec { command, output } => {
                self.exec(keyword.span, command, output.as_ref(), modifiers.binding.as_ref())
            }
            EffectKind::Call { capability, record } => {
                self.call_capability(capability, record.as_ref())
            }
            EffectKind::Construct(construct) => self.construct(construct),
            EffectKind::Action(_) => unreachable!("a call is not an effect"),
        }
    }

    fn construct(&mut self, construct: &Construct) -> Operation {
        self.declarations.require_import(
            construct.definition.package,
            construct.span,
            self.diagnostics,
        );
        match construct.effect_operation() {
            EffectOperation::ResourceEffect(effect) => self.resource_effect(effect, construct.span),
            EffectOperation::TypedEffectCall(call) => self.file_operation(call, construct.span),
            EffectOperation::CapabilityCall(call) => self.send(call),
        }
    }

    fn submit(
        &mut self,
        operation: Operation,
        effect: &Effect,
        binding: Option<&Name>,
    ) -> BoundEffect {
        let mut request = ir::Request {
            site: self.next_site(),
            binding: binding.map(|name| name.text.clone()),
            kind: operation.kind.name().into(),
            target: operation.target,
            input: operation.input,
            output: operation.output,
            family: operation.kind.family(),
            due: operation.due,
            timeout_seconds: effect.modifiers.timeout_seconds,
            requires: effect.modifiers.requires.iter().map(|name| name.text.clone()).collect(),
            internal: false,
            rows: operation.rows,
            marks: effect.modifiers.marks.clone(),
        };
        if matches!(operation.nature, Nature::Item) {
            self.post(&request);
            (request.site, request.internal) = (self.next_site(), true);
        }
        let site = request.site;
        let can_go_wrong = match operation.nature {
            Nature::Item => request.timeout_seconds.is_some(),
            _ => request.due.is_none(),
        };
        if let Some(name) = binding.filter(|_| can_go_wrong) {
            self.scope
                .unhandled
                .insert(site, Unhandled { binding: name.clone(), awaits_success: false });
        }
        let posted = matches!(operation.nature, Nature::Item).then(|| site - 1);
        self.request(request, operation.nature);
        // The arms of an ask follow its item, so the effect's own outcome is not for `on failure`.
        if let Some(post) = posted.filter(|_| self.scope.failure_handler.is_some()) {
            self.enclosed(|this| this.open_outcome(&[post], Predicate::Cancelled));
        }
        BoundEffect::at(site, operation.success, operation.failure)
    }

    /// Requests the effect that posts an ask's item.
    fn post(&mut self, item: &ir::Request) {
        let (kind, family) = (Kind::Ask.name().into(), Kind::Ask.family());
        let post =
            ir::Request { kind, family, binding: None, timeout_seconds: None, ..item.clone() };
        self.request(post, Nature::Post);
    }

    /// The name of a resource, which is reported unless `keyword` declares it.
    pub(super) fn resource(&mut self, keyword: &str, name: Option<&Name>) -> Text {
        let Some(name) = name else { return Text::default() };
        self.declarations.check_declared(keyword, name, self.diagnostics);
        name.text.clone()
    }

    /// An expression of a construct, if it is given.
    pub(super) fn part(&mut self, value: Option<&tree::Expr>, wanted: &Type) -> Option<Expr> {
        value.map(|value| self.fit(value, wanted))
    }
}

fn needs_name(kind: &EffectKind) -> bool {
    use EffectKind::{Acquire, Construct, Prompt, Timer, TimerUntil};
    match kind {
        Construct(construct) => construct.definition.needs_binding,
        other => matches!(other, Prompt { .. } | Timer(_) | TimerUntil(_) | Acquire { .. }),
    }
}
