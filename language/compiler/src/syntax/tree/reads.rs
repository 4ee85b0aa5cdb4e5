//! The names that a statement reads.

use super::*;
use crate::syntax::constructs::{EffectOperation, ResourceEffect};

/// The root of each path, and each other name that may stand for an effect.
#[derive(Default)]
pub(crate) struct Reads<'t>(pub Vec<&'t Name>);

impl<'t> Reads<'t> {
    /// Collects the names that the statement and the blocks inside it read.
    pub(crate) fn of(statement: &'t Statement) -> Self {
        let mut reads = Self::default();
        descendants(std::slice::from_ref(statement)).for_each(|inner| reads.statement(inner));
        reads
    }

    fn statement(&mut self, statement: &'t Statement) {
        match statement {
            Statement::Record { payload, .. } | Statement::Milestone { payload, .. } => {
                self.payload(payload)
            }
            Statement::Effect(effect) | Statement::Then { effect, .. } => self.effect(&effect.kind),
            Statement::Cancel(name) | Statement::After(After { effect: name, .. }) => {
                self.0.push(name)
            }
            Statement::Case { scrutinee, arms } => {
                self.expr(scrutinee);
                self.exprs(arms.iter().flat_map(|arm| &arm.guard));
            }
            Statement::When { condition: value, .. } | Statement::Return(value) => self.expr(value),
            Statement::Region(region) => self.expr(&region.condition),
            Statement::Terminal { value, .. } | Statement::Raise(value) => match value {
                TerminalValue::Payload(payload) => self.payload(payload),
                TerminalValue::Scalar(value) => self.expr(value),
            },
            Statement::Redact { source, .. } => self.0.push(&source.root),
            Statement::Done(_) | Statement::OnFailure { .. } | Statement::Handler(_) => {}
        }
    }

    fn effect(&mut self, kind: &'t EffectKind) {
        use EffectKind as Kind;
        match kind {
            Kind::Tell { agent, prompt } => {
                self.0.push(&agent.root);
                self.template(&prompt.parts);
            }
            Kind::Decide { prompt, .. }
            | Kind::Prompt { prompt, .. }
            | Kind::Ask(prompt)
            | Kind::Exec { command: Command::Shell(prompt), .. } => self.template(&prompt.parts),
            Kind::Coerce { arguments, .. } | Kind::Action(arguments) => self.exprs(arguments),
            Kind::Timer(value) | Kind::TimerUntil(value) | Kind::Acquire { key: value, .. } => {
                self.expr(value)
            }
            Kind::Invoke { input: payload, .. } | Kind::Append { entry: payload, .. } => {
                self.payload(payload)
            }
            Kind::Claim(name) | Kind::Renew(name) => self.0.push(name),
            Kind::Signal { instance, payload, .. } => {
                self.expr(instance);
                self.payload(payload);
            }
            Kind::Exec { command: Command::Script { stdin: value, .. }, .. }
            | Kind::Call { record: value, .. } => self.exprs(value),
            Kind::Construct(construct) => {
                if let EffectOperation::ResourceEffect(
                    ResourceEffect::Release { handle } | ResourceEffect::Finish { handle, .. },
                ) = construct.effect_operation()
                {
                    self.0.push(handle);
                }
                self.exprs(construct.expressions());
            }
        }
    }

    fn payload(&mut self, payload: &'t Payload) {
        self.0.extend(&payload.from);
        self.exprs(payload.fields.iter().flat_map(|(_, value)| value));
    }

    fn template(&mut self, parts: &'t [TemplatePart]) {
        for part in parts {
            if let TemplatePart::Placeholder(path) = part {
                self.0.push(&path.root);
            }
        }
    }

    fn exprs(&mut self, exprs: impl IntoIterator<Item = &'t Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    fn expr(&mut self, expr: &'t Expr) {
        match &expr.kind {
            ExprKind::Literal(_) => {}
            ExprKind::Template(parts) => self.template(parts),
            ExprKind::Path(path) => self.0.push(&path.root),
            ExprKind::Array(items)
            | ExprKind::And(items)
            | ExprKind::Or(items)
            | ExprKind::Call(_, items) => self.exprs(items),
            ExprKind::Object(_, payload) => self.payload(payload),
            ExprKind::Not(inner) => self.expr(inner),
            ExprKind::Index(left, right)
            | ExprKind::Arithmetic(_, left, right)
            | ExprKind::Compare(_, left, right)
            | ExprKind::In { item: left, collection: right, .. } => self.exprs([&**left, &**right]),
            ExprKind::Query(_, query) => self.exprs(&query.filter),
            ExprKind::Aggregate(_, value, query) => {
                self.exprs(query.filter.iter().chain([&**value]))
            }
        }
    }
}
