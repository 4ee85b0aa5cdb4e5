//! `case` statements.

use super::condition::filtered;
use super::expression::DEPTH;
use super::scope::{Context, Place, Scope};
use super::statement::{Body, block};
use super::types::{SHAPES, Type};

/// One arm of a `case`: its pattern, and the scope of its guard and block.
pub(super) type Arm = (String, Scope);

impl Body<'_> {
    pub fn case(&mut self, scope: &Scope, depth: usize) -> Option<String> {
        let declared = self.writer.declared;
        let matchable = |place: &&Place| {
            !place.ty.members().is_empty() || matches!(place.ty, Type::Shape | Type::Optional(_))
        };
        let Place { path, ty, .. } = self.writer.dice.among(scope.all().filter(matchable))?;
        let mut arms: Vec<Arm> = vec![];
        let mut arm = |pattern: String, learn: &dyn Fn(&mut Scope)| {
            let mut scope = scope.clone();
            learn(&mut scope);
            arms.push((pattern, scope));
        };
        let name = self.fresh("v");
        match ty {
            Type::Optional(present) => {
                arm(format!("Some {name}"), &|scope| scope.bind(declared, &name, present));
                arm("None".into(), &|_| {});
            }
            Type::Shape => {
                arm("Dot".into(), &|_| {});
                for (variant, field, ty) in SHAPES {
                    let bind =
                        |scope: &mut Scope| scope.bind(declared, &format!("{name}.{field}"), ty);
                    arm(format!("{variant} as {name}"), &bind);
                }
            }
            _ => ty.members().iter().for_each(|member| match *member {
                "\"card\"" => arm(member.to_string(), &|scope| scope.learn_card(path)),
                _ => arm(member.to_string(), &|_| {}),
            }),
        }
        Some(self.case_over(path, arms, scope, depth))
    }

    /// A `case` that covers the patterns of `arms`, some of them by a last `_`.
    pub fn case_over(
        &mut self,
        path: &str,
        mut arms: Vec<Arm>,
        scope: &Scope,
        depth: usize,
    ) -> String {
        let dice = &mut self.writer.dice;
        let turn = dice.below(arms.len());
        arms.rotate_left(turn);
        let guarded =
            (0..dice.pick(&[0, 0, 1, 1, 2])).map(|_| dice.pick(&arms)).collect::<Vec<_>>();
        let named = dice.below(arms.len() + 1);
        if named < arms.len() {
            arms.truncate(named);
            arms.push((dice.pick(&["_", "default"]).into(), scope.clone()));
        }
        // Arms may bind one effect name, which a block after the `case` then awaits.
        let shared = self.writer.dice.chance(15).then(|| self.shared_effect(scope)).flatten();

        let mut lines = vec![];
        for (at, (pattern, scope)) in guarded.iter().chain(&arms).enumerate() {
            let guard = (at < guarded.len())
                .then(|| self.writer.condition(&scope.within(Context::Filter), DEPTH));
            let mut statements = self.inner_statements(scope, depth);
            if let Some((request, _)) = &shared {
                statements.insert(0, request.clone());
            }
            let head = filtered(pattern, guard.into_iter().collect());
            lines.push(format!("{head} => {}", block(&statements)));
        }
        let case = format!("case {path} {}", block(&lines));
        let Some((_, effect)) = shared else { return case };
        self.usage.effects.push(effect.clone());
        format!("{case}\n{}", self.continuation(&effect, scope, depth))
    }
}
