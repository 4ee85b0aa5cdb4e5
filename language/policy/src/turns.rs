//! Agents that are programs open files with tools of their own. To see how far they may, their
//! turns are judged as if each had been granted what those tools reach.

use crate::{Access, Folders, Label};
use serde::{Deserialize, Serialize};
use whip_core::Text;
use whip_core::ir::{Agent, Expr, Program, Request, Statement, Target, Workflow};
use whip_core::value::Value;

/// The handle of a working folder that no grant labels.
const WORKING_FOLDER: &str = "folder:.";

/// The most that such turns may do without a flow that the policy denies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Turns {
    /// Open no file.
    Blind,
    /// Read their working folder, but for the secret folders in it.
    Reading,
    /// Also write it, but for the trusted folders in it.
    Writing,
    /// Also reach the labelled folders.
    Open,
}

/// What an agent's own tools can do to files: nothing, read them, or write them too.
pub type Tools<'a> = &'a dyn Fn(&Agent) -> Option<Access>;

impl Turns {
    /// The workflows, with each turn granted this much. `None` if no agent has such tools.
    pub fn granted(
        self,
        workflows: &[Workflow],
        folders: &Folders,
        tools: Tools,
    ) -> Option<Vec<Workflow>> {
        let mut agents = workflows.iter().flat_map(|it| it.program.agents.values());
        agents.find_map(tools)?;
        let mut workflows = workflows.to_vec();
        let [reading, writing] = [Access::Read, Access::Write].map(|it| self.grants(it, folders));
        for Workflow { program: Program { agents, rules, .. }, .. } in &mut workflows {
            let mut grant = |request: &mut Request| {
                let Target::Agent(target) = &request.target else { return };
                let named = if let Expr::Constant(name) = target { name.as_str() } else { None };
                let may_get = agents.iter().filter(|it| named.is_none_or(|name| **it.0 == *name));
                let accesses: Vec<_> = may_get.filter_map(|(_, agent)| tools(agent)).collect();
                if !accesses.is_empty() {
                    add(
                        request,
                        if accesses.contains(&Access::Write) { &writing } else { &reading },
                    );
                }
            };
            rules.iter_mut().for_each(|rule| each_request(&mut rule.body, &mut grant));
        }
        Some(workflows)
    }

    fn grants(self, access: Access, folders: &Folders) -> Vec<Value> {
        let grant = |handle: Text, operation: &str| {
            let fields =
                [("resource", Value::string(handle)), ("operation", Value::string(operation))];
            Value::object(fields)
        };
        let reached = |is_withheld: fn(&Label) -> bool| {
            let is_reached = move |handle: &Text| {
                self == Self::Open || !is_withheld(folders.governance.policy.label(handle))
            };
            folders.all().into_iter().filter(is_reached).chain(folders.of_project(WORKING_FOLDER))
        };
        let mut grants = vec![];
        if self >= Self::Reading {
            grants.extend(reached(|label| !label.readers.is_empty()).map(|it| grant(it, "read")));
        }
        if self >= Self::Writing && access == Access::Write {
            grants.extend(reached(|label| *label != Label::default()).map(|it| grant(it, "write")));
        }
        grants
    }
}

fn each_request(statements: &mut [Statement], visit: &mut dyn FnMut(&mut Request)) {
    for statement in statements {
        match statement {
            Statement::Request(request) => visit(request),
            Statement::Await(inner) => each_request(&mut inner.body, visit),
            Statement::Branch(arms) => {
                arms.iter_mut().for_each(|arm| each_request(&mut arm.body, visit))
            }
            _ => {}
        }
    }
}

/// Adds to the grants in a turn's input.
fn add(request: &mut Request, grants: &[Value]) {
    let mut fields = match &request.input {
        Expr::Object(fields) => fields.clone(),
        Expr::Constant(Value::Object(input)) => {
            let constant =
                |(name, value): &(Text, Value)| (name.clone(), Expr::Constant(value.clone()));
            input.fields().iter().map(constant).collect()
        }
        other => vec![("prompt".into(), other.clone())],
    };
    let mut all = grants.to_vec();
    if let Some(at) = fields.iter().position(|(name, _)| &**name == "grants")
        && let Expr::Constant(Value::Array(own)) = fields.remove(at).1
    {
        all.extend(own.iter().cloned());
    }
    fields.push(("grants".into(), Expr::Constant(Value::Array(all.into()))));
    request.input = Expr::Object(fields);
}
