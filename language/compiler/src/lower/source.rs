//! Sources, which turn what they observe into signals.

use super::scope::{Context, Role};
use super::{Lowerer, Typed};
use crate::declare::{builtin, timezone};
use crate::diagnostic::Code;
use crate::syntax::tree::{Name, Source, Watches};
use crate::types::Type;
use whip_core::ir::Expr;
use whip_core::ir::resources::{Part, SignalSource, Watched};
use whip_core::value::Value;

/// The observation stands in expressions as the first matched fact.
const OBSERVATION: Expr = Expr::Fact(0);

fn part(expr: &Expr, source: &Name) -> Option<Part> {
    match expr {
        Expr::Constant(value) => Some(Part::Constant(value.clone())),
        Expr::Field(_, name) if &**name == "schedule_name" => {
            Some(Part::Constant(Value::String(source.text.clone())))
        }
        Expr::Field(holder, name) if **holder == OBSERVATION => Some(Part::Observed(name.clone())),
        _ => None,
    }
}

impl Lowerer<'_> {
    pub(super) fn source(&mut self, source: &Source) {
        let Source { name, observation, signal, payload, .. } = source;
        let shape = match source.watches {
            Watches::Lines { .. } => builtin::OBSERVED_LINE,
            Watches::Files { .. } => builtin::OBSERVED_FILE,
            Watches::Clock { .. } => builtin::OBSERVED_TIME,
        };
        let observed = Typed::new(OBSERVATION, builtin::object(shape));
        let watches = self.watched(&source.watches, &observed);
        if !self.declarations.check_declared("signal", signal, self.diagnostics) {
            return;
        }
        self.scope.context = Context::TableRow;
        self.bind(observation, observed, Role::Value);
        let mut fields = Vec::new();
        for (field, value) in self.fields(&signal.text, payload) {
            let wants_text =
                self.declarations.shapes[&signal.text].fields[&field].ty.present() == Type::String;
            let is_time = matches!(&value, Expr::Field(_, name) if name.ends_with("_at"));
            // One part alone would give its value, so an empty second one asks for its text.
            let as_text = |parts: &[Expr]| {
                let pad = (parts.len() == 1).then(|| Some(Part::Constant(Value::string(""))));
                parts
                    .iter()
                    .map(|written| part(written, name))
                    .chain(pad)
                    .collect::<Option<Vec<_>>>()
            };
            let parts = match &value {
                Expr::Template(parts) => as_text(parts),
                _ if wants_text && is_time => as_text(&[value]),
                _ => part(&value, name).map(|only| vec![only]),
            };
            let Some(parts) = parts else {
                let written = payload.fields.iter().find(|(name, _)| name.text == field);
                let span = written.map_or(payload.span, |(name, _)| name.span);
                let message = format!("a source cannot compute `{field}`");
                let suggestion = "give a field of the observation, a constant, or a template of those; \
                                  compute the rest in a rule";
                self.report(Code::InvalidClauseValue, span, message, suggestion);
                continue;
            };
            fields.push((field, parts));
        }
        let source = SignalSource { watches, signal: signal.text.clone(), fields };
        self.declarations.resources.sources.insert(name.text.clone(), source);
    }

    fn watched(&mut self, watches: &Watches, observed: &Typed) -> Watched {
        let mut checked = |dedup: &Option<Name>| {
            self.field(observed.clone(), dedup.as_ref()?);
            dedup.as_ref().map(|field| field.text.clone())
        };
        match watches {
            Watches::Lines { path, dedup } => {
                Watched::Lines { path: path.clone(), dedup: checked(dedup) }
            }
            Watches::Files { glob, dedup } => {
                Watched::Files { glob: glob.clone(), dedup: checked(dedup) }
            }
            Watches::Clock { schedule, timezone: zone, missed } => Watched::Clock {
                schedule: schedule.clone(),
                timezone: zone.as_ref().map(|name| timezone(name, self.diagnostics)),
                missed: *missed,
            },
        }
    }
}
