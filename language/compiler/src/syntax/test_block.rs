//! Builds the tree of a `test`.

use super::expressions::{expr, guard};
use super::parser::{Built, Node, Rule};
use super::statements::payload;
use super::tree::{Expectation, Given, Stub, Test};
use crate::diagnostic::{Code, Diagnostic};

pub(super) fn test(node: &Node) -> Built<Test> {
    let mut test = Test {
        name: node.one(Rule::string).to_name(),
        workflow: None,
        givens: Vec::new(),
        stubs: Vec::new(),
        steps: None,
        expectations: Vec::new(),
    };
    let mut runs = Vec::new();
    for clause in node.all(Rule::test_clause).map(|clause| clause.last()) {
        match clause.rule() {
            Rule::given => test.givens.push(given(&clause)?),
            Rule::stub => test.stubs.push(stub(&clause)?),
            Rule::run => runs.push(clause.find(Rule::int).map(|n| n.to_count()).transpose()?),
            Rule::expectation => {
                let text = format!("expect {}", one_line(&clause));
                test.expectations.push((text.into(), expectation(&clause)?));
            }
            _ => test.workflow = Some(clause.to_name()),
        }
    }
    // Several runs follow each other, so any that goes to the end decides.
    let total = runs.iter().try_fold(0u64, |total, steps| Some(total.saturating_add((*steps)?)));
    test.steps = total.filter(|_| !runs.is_empty());
    if test.expectations.is_empty() {
        let message = format!("the test \"{}\" expects nothing", test.name);
        let suggestion = "add an `expect`, such as `expect workflow completed`";
        return Err(Diagnostic::new(Code::MissingRequirement, test.name.span, message, suggestion));
    }
    Ok(test)
}

/// The node's text up to its last token, without line breaks.
fn one_line(node: &Node) -> String {
    let end = super::scan::tokens(node.text(), 0).last().map_or(0, |token| token.span.end);
    node.text()[..end].lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

fn given(node: &Node) -> Built<Given> {
    let (dotted, last) = (|| node.one(Rule::path).to_name(), node.last());
    Ok(match node.first().rule() {
        Rule::kw_input => Given::Input(payload(&last)?),
        Rule::kw_fact => Given::Fact(dotted(), payload(&last)?),
        Rule::kw_signal => Given::Signal(dotted(), payload(&last)?),
        Rule::kw_clock => Given::Clock(last.to_name()),
        Rule::kw_file => Given::File {
            store: node.name(),
            path: node.one(Rule::string).to_name(),
            content: last.to_name(),
        },
        _ => Given::Issue(node.name(), payload(&last)?),
    })
}

fn stub(node: &Node) -> Built<Stub> {
    let words: Vec<_> = node.all(Rule::path).map(|word| word.to_name()).collect();
    let value = node.find(Rule::expr).map(|value| expr(&value, 0)).transpose()?;
    let outcome = words[2..].iter().map(|word| &*word.text).collect::<Vec<_>>().join(" ").into();
    Ok(Stub { surface: words[0].clone(), name: words[1].clone(), outcome, value })
}

fn expectation(node: &Node) -> Built<Expectation> {
    let name = || node.one(Rule::path).to_name();
    let number = node.find(Rule::int).map(|number| number.to_count()).transpose()?;
    let has = |keyword| node.find(keyword).is_some();
    Ok(match node.first().rule() {
        Rule::kw_workflow if has(Rule::kw_completed) => Expectation::Completed,
        Rule::kw_workflow => Expectation::Failed(node.find(Rule::name).map(|name| name.to_name())),
        Rule::kw_rule if has(Rule::kw_did) => Expectation::Fired(name(), Some(0)),
        Rule::kw_rule => Expectation::Fired(name(), number),
        Rule::kw_effect => Expectation::Effect { kind: name(), status: node.last().to_name() },
        Rule::kw_no => Expectation::NoEffect(name()),
        Rule::kw_diagnostic => Expectation::Diagnostic(name()),
        _ => Expectation::Facts { name: name(), filter: guard(node, 0)?, count: number },
    })
}
