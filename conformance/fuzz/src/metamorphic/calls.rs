//! The templates of calls: the action's body, with its arguments in place of its parameters.

use super::markers::{self, CallMarkers, suffixed};
use super::names::{Form, is_bound_once, other_meanings, renamable, substituted, uses};
use super::tree::{Node, braces, with_parse};
use std::collections::{BTreeMap, BTreeSet};

/// A call that is a statement of its own.
#[derive(Clone, Copy)]
struct Call<'t> {
    file: Node<'t>,
    /// The rule or the action that it stands in.
    host: Node<'t>,
    effect: Node<'t>,
    action: Node<'t>,
}

pub(super) fn inline(file: Node) -> String {
    each_call(file, &["rule_item", "action"], |call| {
        call.action.find("ty").is_none().then(|| Some(apart(call.body()?))).flatten()
    })
}

pub(super) fn typed(file: Node) -> String {
    let written_out = |file: Node| each_call(file, &["rule_item"], |call| call.typed());
    let text = written_out(file);
    if text == file.text() {
        return text;
    }
    // The calls that were inside those are now in rules too.
    let text = with_parse(&text, written_out);
    // The classes of an action's markers stand beside it, where its types can be named.
    with_parse(&text, |file| {
        file.with_parts(&mut |item| {
            let mut types = item.all("ty").filter(|_| item.is("action")).map(Node::text);
            let classes =
                types.next().map(|result| CallMarkers(item.name()).classes(result, types.next()));
            Some(item.text().to_owned() + &classes.unwrap_or_default())
        })
    })
}

/// A block in which a `then` holds back nothing of the caller's.
fn apart(body: String) -> String {
    format!("case true {{ _ => {body} }}")
}

fn each_call(file: Node, hosts: &[&str], written_out: fn(Call) -> Option<String>) -> String {
    file.with_parts(&mut |host| {
        // `on failure` changes what a turn's name means, and a region lists the effects in it.
        if !hosts.contains(&host.rule()) || host.has("on_failure") {
            return Some(host.text().into());
        }
        Some(host.with_parts(&mut |node| match node.rule() {
            "region" | "then" => Some(node.text().into()),
            "effect" => {
                let action = file.only("action", node.first().find("callee")?.text())?;
                written_out(Call { file, host, effect: node, action })
            }
            _ => None,
        }))
    })
}

impl Call<'_> {
    /// The action's block, in which its own names are those of this call alone.
    fn body(self) -> Option<String> {
        let (block, others) = (self.action.last(), other_meanings(self.file));
        let own = renamable(block, &others);
        let inside = uses(block);
        if inside.iter().any(|it| it.form == Form::Binder && !own.contains(it.word)) {
            return None;
        }
        let fresh = |word| (word, suffixed(word, self.effect.start()));
        let mut meanings = BTreeMap::from_iter(own.iter().copied().map(fresh));
        for (parameter, argument) in
            self.action.all("parameter").zip(self.effect.first().all("expr"))
        {
            let forms = inside.iter().filter(|it| it.word == parameter.name()).map(|it| it.form);
            let meaning = self.argument(parameter, argument, &Vec::from_iter(forms), &others)?;
            meanings.insert(parameter.name(), meaning).is_none().then_some(())?;
        }
        Some(substituted(block, &meanings))
    }

    /// The text that stands for a parameter, if the argument means the same wherever that is used.
    fn argument(
        self,
        parameter: Node,
        argument: Node,
        forms: &[Form],
        others: &BTreeSet<&str>,
    ) -> Option<String> {
        let is_result =
            |word| self.host.within("effect").any(|effect| effect.alias() == Some(word));
        let is_doubtful = |word| others.contains(word) || is_result(word);
        let may_change = argument.has("call") || argument.text().contains(".usage");
        // A quotient may stand for an `int` parameter, but not be written as an operand of `%`.
        let is_retyped = argument.text().contains('/') && self.action.text().contains('%');
        if may_change
            || is_retyped
            || others.contains(parameter.name())
            || uses(argument).iter().any(|it| is_doubtful(it.word))
        {
            return None;
        }
        let is_path = argument.children().count() == 1 && argument.first().is("path");
        let is_name = is_path && argument.first().children().count() == 1;
        let ty = parameter.last().text().trim();
        // Any other type changes how its argument is read.
        let is_taken_as_it_is = ["int", "string", "bool"].contains(&ty)
            || is_path && self.file.only("class", ty).is_some();
        match is_taken_as_it_is {
            true if is_name || is_path && !forms.contains(&Form::Name) => {
                Some(argument.text().trim().into())
            }
            true if forms.iter().all(|form| *form == Form::Operand) => {
                Some(format!("({}\n)", argument.text()))
            }
            _ => None,
        }
    }

    fn typed(self) -> Option<String> {
        let result = self.action.find("ty")?.text();
        let name = self.effect.alias().unwrap_or(self.action.name());
        let is_typed = |callee: Node| {
            self.file.only("action", callee.text()).is_some_and(|it| it.find("ty").is_some())
        };
        let body = self.action.last();
        if !(self.is_awaited_plainly(name)
            && is_plain_body(body)
            && body.within("callee").all(is_typed))
        {
            return None;
        }
        let markers = CallMarkers(self.action.name());
        let body = with_parse(&format!("rule body => {}", self.body()?), |file| {
            with_markers(self, file.first().last(), markers)
        });
        Some([markers.scopes(result, name), body, markers.quiet(name)].join("\n"))
    }

    /// Whether the caller does nothing with the call that it could not do with any effect.
    fn is_awaited_plainly(self, name: &str) -> bool {
        let failure =
            self.action.all("ty").nth(1).and_then(|ty| self.file.only("class", ty.text().trim()));
        let own_fields =
            failure.into_iter().flat_map(|class| class.within("field")).map(Node::name);
        let own_fields =
            Vec::from_iter(own_fields.chain(["domain", "causes"]).map(|it| format!(".{it}")));
        let is_plain = |after: Node| match after.find("predicate").map(|it| it.text().trim()) {
            Some("succeeds") => true,
            Some("fails") => {
                !after.has("copying") && !own_fields.iter().any(|it| after.text().contains(it))
            }
            _ => false,
        };
        let first = uses(self.host).into_iter().find(|it| it.word == name);
        first.is_none_or(|it| it.form == Form::Binder && is_bound_once(self.host, name))
            && self.host.within("after").filter(|after| after.name() == name).all(is_plain)
            && self.host.within("cancel").all(|cancel| cancel.name() != name)
            && !self.host.text().contains("outcome(")
    }
}

/// Whether each effect of a typed action can be told by a name, and is requested in the order of the text.
fn is_plain_body(body: Node) -> bool {
    let all = uses(body);
    let is_named_first = |name| {
        is_bound_once(body, name)
            && all.iter().find(|it| it.word == name).is_some_and(|it| it.form == Form::Binder)
    };
    let covers = |block: Node| {
        let requests = |name| block.within("effect").any(|effect| effect.alias() == Some(name));
        let is_of_success =
            |after: &Node| after.find("predicate").is_some_and(|it| it.text().trim() == "succeeds");
        block
            .statements()
            .into_iter()
            .filter(|it| it.is("after") && !is_of_success(it))
            .all(|after| requests(after.name()))
    };
    body.has("effect")
        && !body.has_unnameable()
        && !["then", "region", "on_failure"].into_iter().any(|rule| body.has(rule))
        && !body.text().contains("outcome(")
        && body
            .descendants()
            .all(|it| !matches!(it.rule(), "raise" | "terminal") || !it.has("copying"))
        && body.within("effect").filter_map(Node::alias).all(is_named_first)
        && body.within("block").all(covers)
}

/// The body of a typed call, and then a block for each failure and timeout that it has none for.
fn with_markers(call: Call, body: Node, markers: CallMarkers) -> String {
    let mut effects = vec![];
    let text = body.rewritten(&mut |node| match node.rule() {
        "return_value" => Some(markers.value("return", node.last().text())),
        "raise" | "terminal" => Some(markers.value("fail", node.last().text())),
        "effect" => {
            let callee = node.first().find("callee");
            let unnamed = || markers::step(call.effect.start() * 100 + effects.len());
            let name = node.alias().map_or_else(unnamed, String::from);
            let text = node.alias().map_or_else(|| node.bound_as(&name), |_| node.text().into());
            effects.push((name, callee.is_some()));
            Some(text)
        }
        _ => None,
    });
    let mut lines = vec![apart(text)];
    for outcome in ["fails", "times out"] {
        for (name, is_call) in &effects {
            let takes = |after: Node| {
                let predicate = after.find("predicate").map_or("", |it| it.text().trim());
                after.name() == name && [outcome, "completes"].contains(&predicate)
            };
            if !(body.within("after").any(takes) || *is_call && outcome == "times out") {
                lines.push(format!("after {name} {outcome} {}", braces([markers.caught()])));
            }
        }
    }
    lines.join("\n")
}
