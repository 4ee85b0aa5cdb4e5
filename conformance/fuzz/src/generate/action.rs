//! Actions, inline and typed, and the calls of them.

use super::declarations::Declarations;
use super::effect::{Request, Yield};
use super::expression::{DEPTH, Writer};
use super::features::Feature;
use super::rule::{Restraint, Usage};
use super::scope::{Context, Scope};
use super::statement::{BLOCK_DEPTH, Body, block};
use super::types::{Field, Type};
use whip_conformance::dice::Dice;

/// The class of the fact that an action may take, and consume.
const TAKEN: usize = 0;

/// What holds the statements being written.
#[derive(Clone, Default, PartialEq)]
pub(super) enum Host {
    #[default]
    Rule,
    InlineAction,
    /// A typed action, with the type that it returns.
    TypedAction(Type),
}

pub(super) struct Action {
    name: &'static str,
    parameters: Vec<Field>,
    pub declaration: String,
    usage: Usage,
}

/// The case's actions. A typed one may call those before it.
pub(super) fn declare(declared: &Declarations, dice: Dice) -> Vec<Action> {
    let mut actions = vec![];
    for (name, feature) in [
        ("jot", Feature::InlineActions),
        ("fetch", Feature::TypedActions),
        ("relay", Feature::TypedActions),
    ] {
        if declared.has(feature) {
            let writer = Writer::new(declared, dice.fork(name));
            let action = write(writer, name, feature == Feature::TypedActions, &actions);
            actions.push(action);
        }
    }
    actions
}

fn write(mut writer: Writer, name: &'static str, typed: bool, earlier: &[Action]) -> Action {
    let Writer { declared, dice } = &mut writer;
    let mut parameters = vec![Field::new("size", Type::Int)];
    let mut usage =
        Usage { host: Host::InlineAction, restraint: Restraint::Mild, ..Usage::default() };
    if dice.chance(30) {
        parameters.push(Field::new("job", Type::Class(TAKEN)));
        usage.matched.push(("job", TAKEN));
    }
    let mut scope = Scope::new(Context::Body);
    parameters.iter().for_each(|it| scope.bind(declared, &it.name, &it.ty));
    let signature: Vec<_> = parameters.iter().map(Field::to_string).collect();
    let mut head = format!("action {name}({})", signature.join(", "));
    if typed {
        let result = dice.pick(&[Type::Int, Type::Int, Type::String, Type::Class(1)]);
        head += &format!(" -> {result} ! Trace");
        usage.host = Host::TypedAction(result);
    }

    let mut body = Body::new(writer, earlier, usage);
    let mut statements = body.opening_statements(&mut scope, BLOCK_DEPTH - 1);
    statements.extend(body.conclusion(&scope, 10));
    let declaration = format!("{head} {}", block(&statements));
    Action { name, parameters, declaration, usage: body.usage }
}

impl Body<'_> {
    /// In a typed action, `return`, or `percent` times in 100 `fail`.
    pub fn conclusion(&mut self, scope: &Scope, percent: usize) -> Option<String> {
        let Host::TypedAction(result) = &self.usage.host else { return None };
        Some(match self.writer.dice.chance(percent) {
            true => format!("fail {{ text {} }}", self.writer.value(&Type::String, scope, DEPTH)),
            false => format!("return {}", self.writer.value(result, scope, DEPTH)),
        })
    }

    pub fn inline_call(&mut self, scope: &Scope) -> Option<String> {
        self.call(scope, |host| *host == Host::InlineAction).map(|(call, _)| call)
    }

    pub fn typed_call(&mut self, scope: &Scope) -> Option<Request> {
        match self.call(scope, |host| *host != Host::InlineAction)? {
            (call, Host::TypedAction(result)) => Some(Request::new(call, Yield::Returned(result))),
            _ => None,
        }
    }

    /// Calls an action whose fact, if it takes one, is at hand. What it does counts as the caller's.
    fn call(&mut self, scope: &Scope, wanted: impl Fn(&Host) -> bool) -> Option<(String, Host)> {
        let Self { writer, usage, actions, .. } = self;
        let fact = usage.matched.iter().find(|(_, class)| *class == TAKEN).map(|(name, _)| *name);
        let callable = |action: &&Action| {
            wanted(&action.usage.host)
                && (action.usage.matched.is_empty() || fact.is_some())
                && (action.usage.consumed.is_empty() || usage.restraint != Restraint::Meek)
        };
        let action = writer.dice.among(actions.iter().filter(callable))?;
        let argument = |parameter: &Field| match (&parameter.ty, fact) {
            (Type::Class(_), Some(fact)) => fact.into(),
            (ty, _) => writer.value(ty, scope, DEPTH),
        };
        let arguments: Vec<String> = action.parameters.iter().map(argument).collect();
        usage.recorded.extend(&action.usage.recorded);
        usage.consumed.extend(fact.filter(|_| !action.usage.consumed.is_empty()));
        usage.has_effects |= action.usage.has_effects;
        Some((format!("{}({})", action.name, arguments.join(", ")), action.usage.host.clone()))
    }
}
