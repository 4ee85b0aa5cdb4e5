//! Builds the tree of a declaration.

use super::expressions::{expr, guard};
use super::parser::{Built, Node, Rule};
use super::statements::{block, payload};
use super::template::prompt;
use super::tree::{self, *};
use crate::diagnostic::{Code, Diagnostic, Span};
use std::mem::take;
use whip_core::ir::Ending;
use whip_core::limits::NESTING;

pub(super) fn workflow(node: &Node, annotations: Annotations, order: usize) -> Built<Workflow> {
    let mut items = Vec::new();
    let mut add = |ending, name: Name, ty| {
        let span = name.span;
        let contract = Contract { ending, name, payload: ContractPayload::Type(ty) };
        items.push(Item { kind: ItemKind::Contract(contract), span, order });
    };
    if let Some(signature) = node.find(Rule::signature) {
        for input in signature.all(Rule::input) {
            add(None, input.name(), ty(&input.one(Rule::ty), 0)?);
        }
        let terminals = [(Ending::Complete, "result"), (Ending::Fail, "error")];
        for (written, (ending, name)) in signature.all(Rule::ty).zip(terminals) {
            let ty = ty(&written, 0)?;
            add(Some(ending), Name { text: name.into(), span: ty.span }, ty);
        }
    }
    let braced = node.find(Rule::open_brace).is_some();
    Ok(Workflow { name: node.name(), annotations, braced, items })
}

/// Takes the annotations if the item is of a kind that has them.
pub(super) fn item(node: &Node, annotations: &mut Annotations) -> Built<ItemKind> {
    Ok(match node.rule() {
        Rule::import => ItemKind::Use(node.last().to_name()),
        Rule::contract => ItemKind::Contract(contract(node)?),
        Rule::class => ItemKind::Class { name: node.name(), fields: fields(&node.last())? },
        Rule::enumeration => {
            let variants = node.lines(Rule::variant, "variants")?;
            let variants = variants.iter().map(variant).collect::<Built<_>>()?;
            ItemKind::Enum { name: node.name(), variants }
        }
        Rule::harness => ItemKind::Harness { name: node.name(), kind: node.last().to_name() },
        Rule::agent => ItemKind::Agent(Box::new(agent(node))),
        Rule::coercion => ItemKind::Coercion(coercion(node)?),
        Rule::table => ItemKind::Table(Table {
            annotations: take(annotations),
            name: node.name(),
            class: node.all(Rule::name).nth(1).expect("a table names its class").to_name(),
            rows: node.all(Rule::payload).map(|row| payload(&row)).collect::<Built<_>>()?,
        }),
        Rule::rule_item | Rule::flow => ItemKind::Rule(rule(node, take(annotations))?),
        Rule::assertion => {
            let written = node.last();
            let condition = expr(&written, 0)?;
            let text = written.written(condition.span);
            ItemKind::Assert { annotations: take(annotations), condition, text }
        }
        Rule::action => ItemKind::Action(action(node)?),
        Rule::signal => signal(node)?,
        Rule::source => ItemKind::Source(super::source::source(node)?.into()),
        Rule::declaration => ItemKind::Resource(node.name(), super::constructs::declaration(node)?),
        Rule::test => ItemKind::Test(super::test_block::test(node)?),
        other => unreachable!("{other:?} is not a declaration"),
    })
}

fn action(node: &Node) -> Built<Action> {
    let mut types = node.all(Rule::ty).map(|written| ty(&written, 0));
    Ok(Action {
        name: node.name(),
        parameters: fields(node)?,
        result: types.next().transpose()?,
        failure: types.next().transpose()?,
        body: block(&node.last())?,
        span: node.span(),
    })
}

fn signal(node: &Node) -> Built<ItemKind> {
    let name = node.one(Rule::path).to_name();
    if !name.text.contains('.') || name.text.contains(char::is_uppercase) {
        let message = format!("`{name}` cannot name a signal");
        let suggestion = "write lowercase words with dots between them, such as `deploy.finished`";
        return Err(Diagnostic::new(Code::InvalidName, name.span, message, suggestion));
    }
    Ok(ItemKind::Signal { keyword: node.first().to_name(), name, fields: fields(&node.last())? })
}

fn contract(node: &Node) -> Built<Contract> {
    let ending = match node.first().rule() {
        Rule::kw_output => Some(Ending::Complete),
        Rule::kw_failure => Some(Ending::Fail),
        _ => None,
    };
    let payload = match node.find(Rule::fields) {
        Some(written) => ContractPayload::Fields(fields(&written)?),
        None => ContractPayload::Type(ty(&node.last(), 0)?),
    };
    Ok(Contract { ending, name: node.name(), payload })
}

/// The fields or parameters directly inside `node`.
pub(super) fn fields(node: &Node) -> Built<Vec<Field>> {
    let field = |node: Node| {
        let condition = node.find(Rule::condition).map(|when| (when.name(), when.last().to_name()));
        let key = node.find(Rule::key).is_some();
        Ok(Field { name: node.name(), ty: ty(&node.one(Rule::ty), 0)?, key, condition })
    };
    let is_field = |child: &Node| matches!(child.rule(), Rule::field | Rule::parameter);
    node.children().filter(is_field).map(field).collect()
}

fn variant(node: &Node) -> Built<Variant> {
    let fields = node.find(Rule::fields).as_ref().map(fields).transpose()?;
    Ok(Variant { name: node.name(), fields })
}

pub(super) fn ty(node: &Node, depth: usize) -> Built<Type> {
    if depth > NESTING {
        return Err(Diagnostic::too_deep("types", node.span()));
    }
    let members = node.children().map(|member| single_type(&member, depth));
    let mut members = members.collect::<Built<Vec<Type>>>()?;
    if members.len() == 1 {
        return Ok(members.remove(0));
    }
    let span = members[0].span.through(members[members.len() - 1].span);
    let height = members.iter().map(|member| member.height).max().unwrap_or(0);
    Ok(Type { kind: TypeKind::Union(members), span, height })
}

fn single_type(node: &Node, depth: usize) -> Built<Type> {
    let base = node.first();
    let leaf = |kind| Type { kind, span: base.span(), height: 0 };
    let mut built = match base.rule() {
        Rule::map_type => wrap(TypeKind::Map, ty(&base.one(Rule::ty), depth + 1)?, base.span())?,
        Rule::agent_type => {
            leaf(TypeKind::Agents(base.all(Rule::name).map(|name| name.to_name()).collect()))
        }
        Rule::string => leaf(TypeKind::Literal(base.to_name().text)),
        _ => leaf(TypeKind::Named(base.to_name())),
    };
    for suffix in node.all(Rule::type_suffix) {
        let kind = if suffix.text() == "?" { TypeKind::Optional } else { TypeKind::Array };
        built = wrap(kind, built, base.span().through(suffix.span()))?;
    }
    Ok(built)
}

fn wrap(kind: fn(Box<Type>) -> TypeKind, inner: Type, span: Span) -> Built<Type> {
    if inner.height == NESTING {
        return Err(Diagnostic::too_deep("types", span));
    }
    Ok(Type { height: inner.height + 1, kind: kind(Box::new(inner)), span })
}

fn agent(node: &Node) -> Agent {
    let setting = |node: Node| {
        let value = node.last();
        let values = match value.rule() {
            Rule::strings => value.strings(),
            Rule::paths => value.all(Rule::path).map(|path| path.to_name()).collect(),
            _ => vec![value.to_name()],
        };
        Setting { keyword: node.first().to_name(), values }
    };
    Agent {
        name: node.name(),
        harness: node.find(Rule::using).map(|using| using.name()),
        delegate: node.find(Rule::delegated).map(|delegated| delegated.last().to_name()),
        settings: node.all(Rule::setting).map(setting).collect(),
    }
}

fn coercion(node: &Node) -> Built<Coercion> {
    let mut coercion = Coercion {
        name: node.name(),
        parameters: fields(node)?,
        output: ty(&node.one(Rule::ty), 0)?,
        prompt: Prompt::default(),
        provider: None,
    };
    let clause_values = node.all(Rule::coercion_clause).map(|clause| clause.last());
    for value in clause_values.chain([node.last()]) {
        match value.rule() {
            Rule::string | Rule::long_string => coercion.prompt = prompt(&value),
            Rule::kind => coercion.provider = Some(value.to_name()),
            _ => {}
        }
    }
    Ok(coercion)
}

fn rule(node: &Node, annotations: Annotations) -> Built<tree::Rule> {
    let mut clauses = Vec::new();
    for child in node.children() {
        match child.rule() {
            Rule::clause | Rule::flow_clause => clauses.push(clause(&child)?),
            Rule::clause_group => {
                for entry in child.lines(Rule::clause, "clauses")? {
                    clauses.push(clause(&entry)?);
                }
            }
            _ => {}
        }
    }
    let is_flow = node.rule() == Rule::flow;
    Ok(tree::Rule { annotations, name: node.name(), is_flow, clauses, body: block(&node.last())? })
}

fn clause(node: &Node) -> Built<Clause> {
    let written = node.first();
    let form = match written.rule() {
        Rule::started => ClauseForm::Started,
        Rule::class_clause => ClauseForm::Class(written.name()),
        Rule::fact_clause => ClauseForm::Fact(written.one(Rule::path).to_name()),
        Rule::available => ClauseForm::Available(written.first().to_path()),
        Rule::turn_clause => ClauseForm::CompletedTurn(written.name()),
        Rule::issue_clause => {
            let state = written.children().nth(2).expect("the clause has a state").to_name();
            ClauseForm::Issue { tracker: written.name(), state }
        }
        Rule::answer_clause => ClauseForm::Answer(written.first().span()),
        Rule::message_clause => ClauseForm::Message(written.name()),
        Rule::signal_clause => ClauseForm::Signal(written.one(Rule::path).to_name()),
        _ => {
            return Err(Diagnostic::new(
                Code::UnsupportedWhenPattern,
                Span::new(written.span().start, written.text().trim_end().len()),
                "this is not a form of `when` clause",
                "write `Class as x`, `started`, `AGENT is available`, `AGENT completed turn`, \
                 `fact NAME as x`, `SIGNAL as x`, `TRACKER has ready issue as x`, \
                 `human answered as x` or `message from CHANNEL as x`",
            ));
        }
    };
    Ok(Clause { form, binding: written.alias(), guard: guard(node, 0)? })
}
