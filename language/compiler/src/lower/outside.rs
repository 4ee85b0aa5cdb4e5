//! The effects that reach people, other instances, commands and packages.

use super::cursor::truth;
use super::effect::Operation;
use super::sites::Nature;
use super::{Lowerer, Typed, array, string};
use crate::declare::{INGRESS, SCRIPT, builtin, report_repeated};
use crate::diagnostic::{Code, Span};
use crate::syntax::constructs::CapabilityCall;
use crate::syntax::tree::{self, Command, Effect, ExecOutput, Name, Payload, Prompt, TemplatePart};
use crate::types::{ClosedKind, Shape, Type};
use indexmap::IndexSet;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::ir::Expr;
use whip_package::manifest::Validation;
use whip_package::schema::Schema;

impl Lowerer<'_> {
    /// The item of an ask. The effect that posts it is requested first, with the same input.
    pub(super) fn ask_human(&mut self, prompt: &Prompt, effect: &Effect) -> Operation {
        self.links.waits.push((effect.keyword.span, "a person"));
        self.declarations.classes.insert(builtin::ANSWER.into());
        let mut choices = IndexSet::new();
        for repeated in
            effect.modifiers.choices.iter().filter(|choice| !choices.insert(choice.text.clone()))
        {
            report_repeated("choice", repeated, self.diagnostics);
        }
        let listed =
            (!choices.is_empty()).then(|| array(choices.iter().cloned().map(string).collect()));
        let input = [("prompt", Some(self.template(&prompt.parts))), ("choices", listed)];
        let mut item = Operation {
            nature: Nature::Item,
            success: builtin::object(builtin::ANSWER),
            ..Operation::new(Kind::Answer, None, input)
        };
        if !choices.is_empty() {
            let choice = Type::closed(ClosedKind::Literals, choices);
            let fields = self.declarations.shapes[builtin::ANSWER].fields.iter();
            let fields = fields.map(|(name, field)| (name.clone(), field.ty.clone()));
            let shape = Shape::of(fields.chain([("choice".into(), choice)]));
            item.success = self.anonymous_type(format!("answer#{}", self.next_site()), shape);
        }
        item
    }

    pub(super) fn emit_signal(
        &mut self,
        keyword: &Name,
        signal: &Name,
        instance: &tree::Expr,
        payload: &Payload,
    ) -> Operation {
        self.declarations.require_import(INGRESS, keyword.span, self.diagnostics);
        let instance = match &instance.kind {
            tree::ExprKind::Path(path) => {
                let value = self.path(path);
                let Typed { ir, ty, .. } = self.as_text(value);
                self.check_fits(&ty, &Type::String, instance.span);
                ir
            }
            _ => self.fit(instance, &Type::String),
        };
        let is_known = self.declarations.check_declared("signal", signal, self.diagnostics);
        let input = [
            ("instance", Some(instance)),
            ("payload", is_known.then(|| self.fitted(&signal.text, payload))),
        ];
        Operation::new(Kind::Signal, Some(signal.text.clone()), input)
    }

    pub(super) fn send(&mut self, call: CapabilityCall) -> Operation {
        let CapabilityCall::Send { channel, text, markdown, thread_id } = call;
        let channel = string(self.resource("channel", Some(channel)));
        let texts = [("text", Some(text)), ("markdown", markdown), ("thread_id", thread_id)]
            .map(|(name, value)| (name, self.part(value, &Type::String)));
        let input = [("channel", Some(channel))].into_iter().chain(texts);
        let target = Kind::SendMessage.entry().only_target.map(Text::from);
        Operation::new(Kind::SendMessage, target, input)
    }

    pub(super) fn exec(
        &mut self,
        span: Span,
        command: &Command,
        output: Option<&ExecOutput>,
        binding: Option<&Name>,
    ) -> Operation {
        self.declarations.require_import(SCRIPT, span, self.diagnostics);
        let (target, mut input) = match command {
            Command::Shell(text) => (None, self.shell_command(text, span)),
            Command::Script { name, stdin } => {
                if let Some(known) =
                    self.surroundings.hosted_scripts.filter(|known| !known.contains(&*name.text))
                {
                    let message = format!("the script manifest has no `{name}`");
                    let otherwise = "pin it in the file that `--script-manifest` names";
                    self.diagnostics.unknown(
                        Code::CapabilityNotDeclared,
                        name,
                        message,
                        known,
                        otherwise,
                    );
                }
                (
                    Some(name.text.clone()),
                    vec![("stdin", stdin.as_ref().map(|value| self.operand(value)))],
                )
            }
        };
        let mut parsed = None;
        match output {
            Some(ExecOutput::One(written)) => {
                parsed = Some(self.declarations.resolve(written, self.diagnostics))
            }
            Some(ExecOutput::Each(class)) => {
                self.check_recordable(class);
                input.push(("each", Some(string(class.text.clone()))));
                if let Some(name) = binding {
                    let message = "`-> each` records facts, and has no result to name";
                    self.report(
                        Code::IncompatibleClause,
                        name.span,
                        message,
                        format!("remove `as {name}`, and match the facts"),
                    );
                }
            }
            None => {}
        }
        input.push(("parse", Some(truth(parsed.is_some()))));
        let plain = Operation::new(Kind::Exec, target, input);
        let plain = Operation { failure: builtin::object(builtin::EXEC_FAILURE), ..plain };
        match parsed {
            Some(ty) => Operation { output: ty.to_ir(), success: ty, ..plain },
            None => plain,
        }
    }

    /// Keeps each value apart from the text around it, even a constant, so that no shell parses one.
    fn shell_command(&mut self, command: &Prompt, span: Span) -> Vec<(&'static str, Option<Expr>)> {
        if self.surroundings.hosted_scripts.is_some() {
            let message = "the hosted profile runs no shell command";
            self.report(
                Code::RawExecDisabled,
                span,
                message,
                "pin a script, and write `exec NAME with x`",
            );
        }
        let (mut parts, mut literal) = (Vec::new(), String::new());
        for part in &command.parts {
            match part {
                TemplatePart::Placeholder(path) => {
                    parts.push(string(std::mem::take(&mut literal)));
                    parts.push(Expr::Template(vec![self.placeholder(path)]));
                }
                TemplatePart::Text(text) => literal.push_str(text),
            }
        }
        parts.push(string(literal));
        vec![("command", Some(self.template(&command.parts))), ("parts", Some(array(parts)))]
    }

    /// An undeclared capability compiles, and blocks its effect.
    pub(super) fn call_capability(
        &mut self,
        capability: &Name,
        record: Option<&tree::Expr>,
    ) -> Operation {
        let input = [("record", record.map(|value| self.operand(value)))];
        let mut operation = Operation::new(Kind::Call, Some(capability.text.clone()), input);
        let mut contracts =
            self.declarations.packages.iter().flat_map(|manifest| manifest.contracts());
        if let Some(contract) = contracts.find(|contract| contract.id == *capability.text)
            && let (Some(schema), Validation::RuntimeBoundary) =
                (&contract.output_schema, contract.validation)
        {
            operation.success = self.schema_type(schema, format!("call#{capability}").into());
            operation.output = operation.success.to_ir();
        }
        operation
    }

    /// An object becomes a class of the IR named `name`.
    fn schema_type(&mut self, schema: &Schema, name: Text) -> Type {
        match schema {
            Schema::String => Type::String,
            Schema::Int => Type::Int,
            Schema::Float => Type::Float,
            Schema::Bool => Type::Bool,
            Schema::Null => Type::Null,
            Schema::Any => Type::Any,
            Schema::Array(item) => Type::Array(self.schema_type(item, name).into()),
            Schema::Object(_) if self.declarations.classes.contains(&name) => Type::Object(name),
            Schema::Object(fields) => {
                let field = |(key, inner): &(String, Schema)| {
                    (Text::from(&**key), self.schema_type(inner, format!("{name}#{key}").into()))
                };
                let shape = Shape::of(fields.iter().map(field).collect::<Vec<_>>());
                self.declarations.shapes.insert(name.clone(), shape.into());
                self.declarations.classes.insert(name.clone());
                Type::Object(name)
            }
        }
    }
}
