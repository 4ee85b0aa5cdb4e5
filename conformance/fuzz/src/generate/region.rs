//! Regions: `during` and `until`, with their `on lapse` arms.

use super::condition::filtered;
use super::expression::DEPTH;
use super::scope::{Context, Scope};
use super::statement::{Body, block};
use super::types::CLASSES;

impl Body<'_> {
    pub fn region(&mut self, scope: &Scope, depth: usize) -> String {
        let head = self.region_head(&scope.within(Context::Filter));
        self.usage.has_effects = true;
        let outside = self.usage.effects.len();
        let mut statements = vec![];
        // A block about an effect from outside keeps the region open, though it has none of its own.
        if self.writer.dice.chance(40) {
            statements.extend(self.later_continuation(scope, depth));
        }
        statements.extend(self.opening_statements(&mut scope.clone(), depth - 1));
        let step = self.writer.dice.among(self.usage.effects.drain(outside..));

        let mut arm = self.inner_statements(scope, depth);
        self.usage.effects.truncate(outside);
        let mut lapse = "on lapse".to_string();
        if let Some(step) = step.map(|effect| effect.name) {
            let view = self.fresh("v");
            let text = format!("{{{{ {view}.steps.{step} }}}} {{{{ {view}.{step} }}}}");
            arm.insert(0, format!("record Trace {{ text \"{text}\" }}"));
            lapse += &format!(" as {view}");
        }
        format!("{head} {} {lapse} {}", block(&statements), block(&arm))
    }

    /// Mostly a condition that holds at first, and that a later commit or admission breaks.
    fn region_head(&mut self, scope: &Scope) -> String {
        let writer = &mut self.writer;
        let class = writer.dice.below(writer.declared.classes.len());
        let (name, last) = (CLASSES[class], CLASSES[writer.declared.classes.len() - 1]);
        match writer.dice.percent() {
            0..30 => format!("until count({name}) > {}", 2 + writer.dice.below(5)),
            30..45 => format!("during exists({name})"),
            45..70 => {
                let row =
                    scope.with_row(&writer.declared.classes[writer.declared.classes.len() - 1]);
                format!("until exists({})", filtered(last, vec![writer.condition(&row, 0)]))
            }
            _ => {
                let keyword = writer.dice.pick(&["during", "until"]);
                format!("{keyword} ({})", writer.condition(scope, DEPTH))
            }
        }
    }
}
