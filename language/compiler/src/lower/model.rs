//! The effects of the core language: turns, model calls and timers.

use super::effect::Operation;
use super::sites::Nature;
use super::{Lowerer, NULL, Typed, array, choose, compare, field, object, string};
use crate::declare::builtin;
use crate::diagnostic::Code;
use crate::syntax::tree::{self, Modifiers, Name, Path, Prompt};
use crate::types::{ClosedKind, Type};
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::ir::{self, CompareOp, Expr, Site, Target};
use whip_core::value::Value;

type Fields = Vec<(&'static str, Option<Expr>)>;

impl Operation {
    fn coercion(target: Option<Text>, input: Fields, success: Type) -> Self {
        Self {
            output: success.to_ir(),
            success,
            failure: builtin::object(builtin::COERCE_FAILURE),
            nature: Nature::Model,
            ..Self::new(Kind::Coerce, target, input)
        }
    }
}

/// The part of a request's input that tells the provider what to say, and to whom.
fn prompt_input(text: Expr, prompt: &Prompt, provider: Option<&Name>) -> Fields {
    vec![
        ("prompt", Some(text)),
        ("content_type", prompt.content_type.clone().map(string)),
        ("provider", provider.map(|name| string(name.text.clone()))),
    ]
}

fn each_input(class: Option<&Name>) -> (&'static str, Option<Expr>) {
    ("each", class.map(|name| string(name.text.clone())))
}

impl Lowerer<'_> {
    /// The output of a model call whose items become facts of this class.
    pub(super) fn list_of(&mut self, class: &Name) -> Type {
        match self.check_recordable(class) {
            true => Type::Array(Type::Object(class.text.clone()).into()),
            false => Type::Any,
        }
    }

    /// Checks the name of an agent, or a path to an `AgentRef`.
    pub(super) fn agent(&mut self, path: &Path) -> Typed {
        let is_agent = |ty: &Type| {
            *ty == Type::Any
                || ty.as_closed().is_some_and(|closed| closed.kind == ClosedKind::Agents)
        };
        let name = &path.root;
        let bound = self.lookup(&name.text);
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

    pub(super) fn tell(
        &mut self,
        agent: &Path,
        prompt: &Prompt,
        modifiers: &Modifiers,
    ) -> Operation {
        let target = self.agent(agent);
        for capability in &modifiers.requires {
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
        let mut input = prompt_input(self.template(&prompt.parts), prompt, None);
        if !modifiers.skills.is_empty() {
            let skills = modifiers.skills.iter().map(|skill| string(skill.text.clone()));
            input.push(("skills", Some(array(skills.collect()))));
        }
        input.push(("grants", self.grants(&modifiers.grants, None)));
        Operation {
            target: Target::Agent(target.ir),
            output: ir::Type::Null,
            success: builtin::object(builtin::AGENT_TURN),
            failure: builtin::object(builtin::TURN_FAILURE),
            nature: Nature::Model,
            ..Operation::new(Kind::Tell, None, input)
        }
    }

    pub(super) fn coerce(
        &mut self,
        function: &Name,
        arguments: &[tree::Expr],
        each: Option<&Name>,
    ) -> Operation {
        let target = Some(function.text.clone());
        let Some(coercion) = self.declarations.coercions.get(&function.text).cloned() else {
            let message = format!("there is no coercion `{function}`");
            let otherwise = format!("declare `coerce {function}(…) -> TYPE \"prompt\"`");
            let known = self.declarations.coercions.keys();
            self.diagnostics.unknown(Code::UnknownCoerce, function, message, known, &otherwise);
            return Operation::coercion(target, Vec::new(), Type::Any);
        };
        if let Some(class) = each
            && ![&coercion.output, &Type::Any].contains(&&self.list_of(class))
            && coercion.output != Type::Any
        {
            let message = format!("`{function}` gives `{}`, and not `{class}[]`", coercion.output);
            let suggestion = format!("declare it with `-> {class}[]`");
            self.report(Code::Mismatch, class.span, message, suggestion);
        }
        let parameters = &coercion.parameters.fields;
        let wanted = coercion.written.parameters.len();
        if arguments.len() != wanted {
            let message = format!(
                "`{function}` takes {wanted} argument(s), and is given {}",
                arguments.len()
            );
            let suggestion = format!("it is declared as `{function}({})`", coercion.parameters);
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
            ("form", Some(string("coerce"))),
            ("function_name", Some(string(function.text.clone()))),
            ("arguments", Some(object(numbered.collect()))),
            each_input(each),
        ];
        input.extend(prompt_input(
            text,
            &coercion.written.prompt,
            coercion.written.provider.as_ref(),
        ));
        Operation::coercion(target, input, coercion.output.clone())
    }

    /// `decide` and `prompt`, which are coercions written in place.
    pub(super) fn ask(
        &mut self,
        form: &Name,
        prompt: &Prompt,
        provider: Option<&Name>,
        output: Type,
        each: Option<&Name>,
    ) -> Operation {
        let mut input = vec![("form", Some(string(form.text.clone()))), each_input(each)];
        input.extend(prompt_input(self.prompt_for(prompt, &output, form.span), prompt, provider));
        Operation::coercion(None, input, output)
    }

    /// What the turn or the model call has cost, if `alias` stands for the outcome of one. It is no
    /// part of the value, whose type may be the author's own.
    pub(super) fn usage(&self, alias: &Expr) -> Option<Typed> {
        let sites = self.sites_behind(alias)?;
        if !sites.iter().all(|site| matches!(self.nature(*site), Nature::Model)) {
            return None;
        }
        let told = field(Expr::Effect(sites), "usage");
        let zeros = Value::object(builtin::TOKEN_COUNTS.map(|name| (name, Value::Int(0))));
        let is_told = compare(CompareOp::NotEqual, told.clone(), NULL);
        let counts = choose(is_told, told, Expr::Constant(zeros));
        Some(Typed::new(counts, builtin::object(builtin::USAGE)))
    }

    /// The effects whose outcome `alias` is, in each form that [`Self::outcome`] gives.
    fn sites_behind(&self, alias: &Expr) -> Option<Vec<Site>> {
        let (holder, part) = match alias {
            Expr::Object(fields) => match fields.first()? {
                (name, Expr::Field(holder, part)) if &**name == "tag" && name == part => {
                    (holder, "value")
                }
                _ => return None,
            },
            Expr::Field(holder, part) => (holder, &**part),
            _ => return None,
        };
        match (&**holder, part) {
            (Expr::Outcome(block), "value") => self.scope.cursor.awaited.get(block).cloned(),
            (Expr::Effect(sites), "value") => Some(sites.clone()),
            (turn, "summary") if self.turns_are_strings() => self.sites_behind(turn),
            _ => None,
        }
    }

    pub(super) fn timer(&mut self, key: &str, when: &tree::Expr, ty: &Type) -> Operation {
        let due = match &when.kind {
            tree::ExprKind::Path(path) => {
                let value = self.path(path);
                self.check_fits(&value.ty, ty, when.span);
                value.ir
            }
            _ => self.fit(when, ty),
        };
        // The kernel holds the result to this class.
        self.declarations.classes.extend(Kind::Timer.entry().result.map(|shape| shape.name.into()));
        let plain = Operation::new(Kind::Timer, None, [(key, Some(due.clone()))]);
        Operation { due: Some(due), output: plain.success.to_ir(), ..plain }
    }
}
