//! Templates, and the prompts of coercions.

use super::scope::{Binding, Context, Role, Scope};
use super::{Lowerer, Typed, constant, object, string};
use crate::declare::builtin;
use crate::diagnostic::Span;
use crate::syntax::tree::{Name, Path, Prompt, TemplatePart};
use crate::types::{ClosedKind, Type};
use indexmap::IndexSet;
use whip_core::Text;
use whip_core::ir::Expr;
use whip_core::value::Value;

const CONTEXT: &str = "ctx";

/// About the text that takes as much room as one expression.
const BYTES_PER_PART: usize = 64;

impl Lowerer<'_> {
    pub(super) fn template(&mut self, written: &[TemplatePart]) -> Expr {
        let mut parts = Vec::new();
        let mut plain = String::new();
        for part in written {
            match part {
                TemplatePart::Placeholder(path) => {
                    let value = self.placeholder(path);
                    if let Some(text) = constant(&value).and_then(Value::as_str) {
                        plain.push_str(text);
                        continue;
                    }
                    parts.extend((!plain.is_empty()).then(|| string(std::mem::take(&mut plain))));
                    parts.push(value);
                }
                TemplatePart::Text(text) => plain.push_str(text),
            }
        }
        if parts.is_empty() {
            return string(plain);
        }
        parts.extend((!plain.is_empty()).then(|| string(plain)));
        Expr::Template(parts)
    }

    /// `placeholder-bound`: the value of `{{ path }}`.
    pub(super) fn placeholder(&mut self, path: &Path) -> Expr {
        let name = &path.root;
        if path.fields.is_empty()
            && self.lookup(&name.text).is_none()
            && !self.is_result(&name.text)
        {
            let otherwise = format!("write `{{{{ '{{{{' }}}} {name} }}}}` if the braces are text");
            return self.report_unbound(name, &otherwise).ir;
        }
        let value = self.path(path);
        self.as_text(value).ir
    }

    /// A prompt that may read `ctx.output_format`, unless the author has another `ctx`.
    pub(super) fn prompt_for(&mut self, prompt: &Prompt, output: &Type, span: Span) -> Expr {
        let is_context = |part: &&TemplatePart| match part {
            TemplatePart::Placeholder(path) => {
                &*path.root.text == CONTEXT && !path.fields.is_empty()
            }
            TemplatePart::Text(_) => false,
        };
        let uses = prompt.parts.iter().filter(is_context).count();
        self.scoped(|this| {
            if uses > 0 && this.scope.names.lookup(CONTEXT).is_none() {
                let value = this.context(output, uses, span);
                this.scope.names.bind(CONTEXT.into(), Binding::new(value, Role::Value));
            }
            this.template(&prompt.parts)
        })
    }

    fn context(&mut self, output: &Type, uses: usize, span: Span) -> Typed {
        if !self.budget.is_exhausted() {
            let format = self.output_format(output);
            if self.spend(uses * format.len() / BYTES_PER_PART, span) {
                let context = object(vec![("output_format".into(), string(format))]);
                return Typed::new(context, builtin::object(builtin::PROMPT_CONTEXT));
            }
        }
        Typed::reported()
    }

    /// Describes `output`, and each class and enum that it reaches, to a model.
    fn output_format(&self, output: &Type) -> String {
        let mut named = IndexSet::new();
        collect_named(output, &mut named);
        let mut lines = vec![format!("Answer with one JSON value of the type {}.", output.to_ir())];
        while let Some(name) = named.get_index(lines.len() - 1).cloned() {
            let mut members = |shape: &Text| {
                let fields = self.declarations.shapes[shape].fields.iter().map(|(name, field)| {
                    collect_named(&field.ty, &mut named);
                    format!("\"{name}\": {}", field.ty.to_ir())
                });
                fields.collect::<Vec<_>>()
            };
            let definition = match self.declarations.types.get(&name).and_then(Type::as_closed) {
                None => format!("{{ {} }}", members(&name).join(", ")),
                Some(closed) => {
                    let variants =
                        closed.names.iter().map(|variant| match closed.payloads.get(variant) {
                            Some(shape) => {
                                let tag = vec![format!("\"variant\": \"{variant}\"")];
                                format!("{{ {} }}", [tag, members(shape)].concat().join(", "))
                            }
                            None => format!("\"{variant}\""),
                        });
                    variants.collect::<Vec<_>>().join(" | ")
                }
            };
            lines.push(format!("{name} is {definition}"));
        }
        lines.join("\n")
    }

    /// Checks each coercion's prompt once, whether or not it is called.
    pub(super) fn check_coercion_prompts(&mut self) {
        for (name, coercion) in self.declarations.coercions.clone() {
            self.scope = Scope::default();
            self.scope.context = Context::CoercionPrompt;
            for (position, (name, field)) in coercion.parameters.fields.iter().enumerate() {
                let value = Typed::new(Expr::Fact(position), field.ty.clone());
                self.scope.names.bind(name.clone(), Binding::new(value, Role::Value));
            }
            let prompt = self.prompt_for(
                &coercion.written.prompt,
                &coercion.output,
                coercion.written.name.span,
            );
            self.prompts.insert(name, prompt);
        }
    }

    /// The prompt of `function`, with `arguments` for its parameters. `None` past the budget.
    pub(super) fn coercion_prompt(&mut self, function: &Name, arguments: &[Expr]) -> Option<Expr> {
        let prompt = &self.prompts[&function.text];
        let sizes: Vec<usize> = arguments.iter().map(|argument| size(argument, &[])).collect();
        (self.budget.spend(size(prompt, &sizes), function.span, self.diagnostics))
            .then(|| substitute(prompt, arguments))
    }
}

fn collect_named(ty: &Type, named: &mut IndexSet<Text>) {
    match ty {
        Type::Object(name) => drop(named.insert(name.clone())),
        Type::Closed(closed) => {
            if let ClosedKind::Enum(name) = &closed.kind {
                named.insert(name.clone());
            }
        }
        Type::Array(item) | Type::Map(item) => collect_named(item, named),
        Type::Union(members) => members.iter().for_each(|member| collect_named(member, named)),
        _ => {}
    }
}

fn substitute(prompt: &Expr, arguments: &[Expr]) -> Expr {
    match prompt {
        Expr::Fact(position) => arguments[*position].clone(),
        Expr::Field(inner, name) => Expr::Field(substitute(inner, arguments).into(), name.clone()),
        Expr::Template(parts) => {
            Expr::Template(parts.iter().map(|part| substitute(part, arguments)).collect())
        }
        constant => constant.clone(),
    }
}

/// The parts of `expr`, where `Expr::Fact(n)` has the nth of `argument_sizes`, if there is one.
pub(super) fn size(expr: &Expr, argument_sizes: &[usize]) -> usize {
    match expr {
        Expr::Fact(position) => argument_sizes.get(*position).copied().unwrap_or(1),
        Expr::Constant(value) => 1 + value.to_plain().to_string().len() / BYTES_PER_PART,
        Expr::Fit(inner, ty) => {
            size(inner, argument_sizes) + 1 + ty.to_string().len() / BYTES_PER_PART
        }
        _ => {
            1 + expr
                .operands()
                .into_iter()
                .map(|operand| size(operand, argument_sizes))
                .sum::<usize>()
        }
    }
}
