//! Effect statements, which become requests.

use super::scope::{BoundEffect, Unhandled};
use super::{Lowerer, NULL, Typed, object, string};
use crate::declare::builtin;
use crate::diagnostic::Code;
use crate::syntax::tree::{self, Effect, EffectKind, Name, Path, Prompt};
use crate::types::{ClosedKind, Type};
use whip_core::Text;
use whip_core::ir::{self, Expr, Family, Target};

/// What differs between the kinds of effect.
struct Operation {
    kind: &'static str,
    /// The prefix of its outcome facts, and their word for success.
    family: (&'static str, &'static str),
    target: Target,
    input: Expr,
    due: Option<Expr>,
    success: Type,
    failure: &'static str,
}

impl Operation {
    fn coercion(target: Target, input: Vec<(Text, Expr)>, success: Type) -> Self {
        Self {
            kind: "schema.coerce",
            family: ("schema.coerce", "succeeded"),
            target,
            input: object(input),
            due: None,
            success,
            failure: builtin::COERCE_FAILURE,
        }
    }
}

/// The part of a request's input that tells the provider what to say, and to whom.
fn prompt_input(text: Expr, prompt: &Prompt, provider: Option<&Name>) -> Vec<(Text, Expr)> {
    let content_type = prompt.content_type.clone().map(|word| ("content_type", string(word)));
    let provider = provider.map(|kind| ("provider", string(kind.text.clone())));
    let fields = [("prompt", text)].into_iter().chain(content_type).chain(provider);
    fields.map(|(name, value)| (name.into(), value)).collect()
}

impl Lowerer<'_> {
    pub(super) fn effect(&mut self, effect: &Effect) -> ir::Request {
        let site = self.scope.sites;
        self.scope.sites += 1;
        let operation = match &effect.kind {
            EffectKind::Tell { agent, prompt } => self.tell(agent, prompt, &effect.requires),
            EffectKind::Coerce { function, arguments } => self.coerce(function, arguments),
            EffectKind::Decide { prompt, fields } => {
                let class = format!("decide#{}#{site}", self.scope.rule).into();
                let output = self.declarations.declare_class(class, fields, self.diagnostics);
                self.ask(&effect.keyword, prompt, None, output)
            }
            EffectKind::Prompt { prompt, provider } => {
                self.ask(&effect.keyword, prompt, provider.as_ref(), Type::String)
            }
            EffectKind::Timer(delay) => self.timer("duration", delay, &Type::Duration),
            EffectKind::TimerUntil(time) => self.timer("until", time, &Type::Time),
        };
        self.bind_result(effect, site, &operation);
        let is_turn = matches!(operation.target, Target::Agent(_));
        ir::Request {
            site,
            binding: effect.binding.as_ref().map(|name| name.text.clone()),
            kind: operation.kind.into(),
            target: operation.target,
            input: operation.input,
            output: if is_turn { ir::Type::Null } else { operation.success.to_ir() },
            family: Family {
                prefix: operation.family.0.into(),
                success: operation.family.1.into(),
            },
            due: operation.due,
            timeout_seconds: effect.timeout_seconds,
            requires: effect.requires.iter().map(|capability| capability.text.clone()).collect(),
            internal: false,
            rows: None,
            marks: Vec::new(),
        }
    }

    fn bind_result(&mut self, effect: &Effect, site: ir::Site, operation: &Operation) {
        let is_timer = operation.due.is_some();
        let Some(name) = &effect.binding else {
            if is_timer || matches!(effect.kind, EffectKind::Prompt { .. }) {
                let message =
                    format!("nothing can wait for a `{}` that has no name", effect.keyword);
                let suggestion = "add `as name`, and then `after name succeeds { … }`";
                self.report(Code::MissingRequirement, effect.keyword.span, message, suggestion);
            }
            return;
        };
        self.check_not_reserved(name);
        let (success, failure) = (operation.success.clone(), builtin::object(operation.failure));
        self.scope
            .bind_effect(name.text.clone(), BoundEffect { sites: vec![site], success, failure });
        if !is_timer {
            self.scope
                .unhandled
                .insert(site, Unhandled { binding: name.clone(), awaits_success: false });
        }
    }

    /// Checks the name of an agent, or a path to an `AgentRef`.
    pub(super) fn agent(&mut self, path: &Path) -> Typed {
        let is_agent = |ty: &Type| {
            *ty == Type::Any
                || ty.as_closed().is_some_and(|closed| closed.kind == ClosedKind::Agents)
        };
        let name = &path.root;
        let bound = self.scope.lookup(&name.text);
        if path.fields.is_empty() && !bound.is_some_and(|binding| is_agent(&binding.value.ty)) {
            if !self.declarations.check_agent(name, self.diagnostics) {
                return Typed::reported();
            }
            let ty = Type::closed(ClosedKind::Agents, [name.text.clone()]);
            return Typed::new(string(name.text.clone()), ty);
        }
        let target = self.path(path);
        if is_agent(&target.ty) {
            return target;
        }
        let message = format!("`{}` is `{}`, not an agent", path.dotted(), target.ty);
        self.report(Code::Mismatch, path.span(), message, "declare the field as `AgentRef<a | b>`")
    }

    fn tell(&mut self, agent: &Path, prompt: &Prompt, requires: &[Name]) -> Operation {
        let target = self.agent(agent);
        for capability in requires {
            let mut candidates = target.ty.as_closed().into_iter().flat_map(|closed| &closed.names);
            let lacks = |name: &&Text| {
                !self.declarations.agents[*name].capabilities.contains(&capability.text)
            };
            if let Some(name) = candidates.find(lacks) {
                let message =
                    format!("the agent `{name}` does not have the capability \"{capability}\"");
                let suggestion = format!("add it to the `capabilities` of `{name}`");
                self.report(Code::CapabilityNotDeclared, capability.span, message, suggestion);
            }
        }
        Operation {
            kind: "agent.tell",
            family: ("agent.turn", "completed"),
            target: Target::Agent(target.ir),
            input: object(prompt_input(self.template(&prompt.parts), prompt, None)),
            due: None,
            success: builtin::object(builtin::AGENT_TURN),
            failure: builtin::TURN_FAILURE,
        }
    }

    fn coerce(&mut self, function: &Name, arguments: &[tree::Expr]) -> Operation {
        let target = Target::Named(function.text.clone());
        let Some(coercion) = self.declarations.coercions.get(&function.text).cloned() else {
            let message = format!("there is no coercion `{function}`");
            let otherwise = format!("declare `coerce {function}(…) -> TYPE \"prompt\"`");
            let known = self.declarations.coercions.keys();
            self.diagnostics.unknown(Code::UnknownCoerce, function, message, known, &otherwise);
            return Operation::coercion(target, Vec::new(), Type::Any);
        };
        let parameters = &coercion.parameters.fields;
        let wanted = coercion.written.parameters.len();
        if arguments.len() != wanted {
            let message = format!(
                "`{function}` takes {wanted} argument(s), and is given {}",
                arguments.len()
            );
            let signature = parameters.iter().map(|(name, field)| format!("{name} {}", field.ty));
            let suggestion = format!(
                "it is declared as `{function}({})`",
                signature.collect::<Vec<_>>().join(", ")
            );
            self.report(Code::ArityMismatch, function.span, message, suggestion);
            return Operation::coercion(target, Vec::new(), coercion.output.clone());
        }
        let type_sizes =
            parameters.values().map(|field| &field.ty).chain([&coercion.output]).map(Type::size);
        if !self.spend(type_sizes.sum(), function.span) {
            return Operation::coercion(target, Vec::new(), Type::Any);
        }
        let fitted: Vec<Expr> = (arguments.iter().zip(parameters.values()))
            .map(|(value, field)| Expr::Fit(self.fit(value, &field.ty).into(), field.ty.to_ir()))
            .collect();
        let text = self.coercion_prompt(function, &fitted).unwrap_or(NULL);
        let numbered =
            fitted.into_iter().enumerate().map(|(at, value)| (format!("arg{at}").into(), value));
        let mut input = vec![
            ("form".into(), string("coerce")),
            ("function_name".into(), string(function.text.clone())),
            ("arguments".into(), object(numbered.collect())),
        ];
        input.extend(prompt_input(
            text,
            &coercion.written.prompt,
            coercion.written.provider.as_ref(),
        ));
        Operation::coercion(target, input, coercion.output.clone())
    }

    /// `decide` and `prompt`, which are coercions written in place.
    fn ask(
        &mut self,
        form: &Name,
        prompt: &Prompt,
        provider: Option<&Name>,
        output: Type,
    ) -> Operation {
        let mut input = vec![("form".into(), string(form.text.clone()))];
        input.extend(prompt_input(self.prompt_for(prompt, &output, form.span), prompt, provider));
        Operation::coercion(Target::None, input, output)
    }

    fn timer(&mut self, key: &str, when: &tree::Expr, ty: &Type) -> Operation {
        let due = match &when.kind {
            tree::ExprKind::Path(path) => {
                let value = self.path(path);
                self.check_fits(&value.ty, ty, when.span);
                value.ir
            }
            _ => self.fit(when, ty),
        };
        self.declarations.classes.insert(builtin::TIMER_RESULT.into());
        Operation {
            kind: "timer.wait",
            family: ("timer", "fired"),
            target: Target::None,
            input: object(vec![(key.into(), due.clone())]),
            due: Some(due),
            success: builtin::object(builtin::TIMER_RESULT),
            failure: builtin::TIMER_FAILURE,
        }
    }
}
