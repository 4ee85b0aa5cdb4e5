//! What a turn may call: its agent's `@tool` workflows, and the file operations that it is granted.

use super::api::ToolDefinition;
use super::client::Client;
use crate::call::Call;
use crate::link::ToolRequest;
use crate::provider::{Failure, ToolCall};
use crate::schema::{Ordered, Schema};
use serde_json::{Value as Json, json};
use whip_core::decode;
use whip_core::ir::Program;
use whip_core::ir::resources::Grant;

/// The most of one result that a model is given.
const RESULT_BYTES: usize = 128 << 10;

/// The longest name that all styles take.
const NAME_BYTES: usize = 64;

/// Each file tool's action, the operation that must be granted for it, and what it does.
const FILE_TOOLS: [(&str, &str, &str); 3] = [
    ("list", "read", "Lists the paths of the files that you may read in a store."),
    ("read", "read", "Gives the text of a file."),
    ("write", "write", "Writes a text file, and makes its folders."),
];

#[derive(Default)]
pub struct Toolbox<'a> {
    pub definitions: Vec<ToolDefinition>,
    /// What each definition runs, in the same order.
    tools: Vec<Tool<'a>>,
}

enum Tool<'a> {
    Workflow(&'a Program),
    Files { action: &'static str },
}

impl<'a> Toolbox<'a> {
    pub fn of(call: &Call<'a>) -> Result<Self, String> {
        let (mut toolbox, program) = (Self::default(), call.job.program());
        for name in call.job.agent().into_iter().flat_map(|agent| &agent.tools) {
            let workflow = program.children.get(name).ok_or_else(|| {
                format!(
                    "the instance's program does not hold the tool `{name}`; \
                     `include` its source, and start or revise the instance"
                )
            })?;
            toolbox.offer_workflow(workflow).map_err(|why| format!("the tool `{name}`: {why}"))?;
        }
        let mut grants = call.job.grants();
        grants.retain(|grant| program.resources.file_stores.contains_key(&grant.resource));
        for (action, operation, purpose) in FILE_TOOLS {
            let granted: Vec<_> = grants.iter().filter(|it| *it.operation == *operation).collect();
            if !granted.is_empty() {
                toolbox.definitions.push(file_offer(action, purpose, &granted));
                toolbox.tools.push(Tool::Files { action });
            }
        }
        Ok(toolbox)
    }

    fn offer_workflow(&mut self, program: &'a Program) -> Result<(), String> {
        let own = &*program.workflow;
        let fits = own.is_ascii() && own.len() <= NAME_BYTES;
        // No workflow's name has a dash, so these and the file tools' collide with none.
        let name = if fits { own.into() } else { format!("tool-{}", self.tools.len() + 1) };
        let description = (program.resources.tool_description.as_deref()).map_or_else(
            || format!("Runs the workflow {own}, and gives its result."),
            String::from,
        );
        let parameters = Schema::of_inputs(program)?.document;
        self.definitions.push(ToolDefinition { name, description, parameters });
        self.tools.push(Tool::Workflow(program));
        Ok(())
    }

    /// The inner error is for the model, and the turn goes on.
    pub fn run(&self, client: &Client, call: &ToolCall) -> Result<Result<String, String>, Failure> {
        let report = match self.tool_request(&call.name, client.run.scrub_json(&call.arguments)) {
            Ok(tool_request) => client.run.link.send(tool_request, &|| client.check_running())?,
            Err(problem) => Err(problem),
        };
        let told = |text: String| abridged(client.run.scrub(&text));
        Ok(report.map(told).map_err(told))
    }

    fn tool_request(&self, name: &str, mut arguments: Json) -> Result<ToolRequest, String> {
        let Some(at) = self.definitions.iter().position(|definition| definition.name == name)
        else {
            let names: Vec<_> =
                self.definitions.iter().map(|definition| &*definition.name).collect();
            return Err(format!("there is no tool `{name}` (tools: {})", names.join(", ")));
        };
        let Some(given) = arguments.as_object_mut() else {
            return Err("the arguments are not a JSON object with distinct keys".into());
        };
        let tool_request = match self.tools[at] {
            Tool::Workflow(program) => decode::input(program, &arguments)
                .map(|input| ToolRequest::Workflow { name: program.workflow.clone(), input })
                .map_err(|misfit| misfit.to_string()),
            Tool::Files { action } => {
                given.insert("action".into(), action.into());
                serde_json::from_value(arguments)
                    .map(ToolRequest::File)
                    .map_err(|it| it.to_string())
            }
        };
        tool_request.map_err(|why| format!("the arguments do not fit: {why}"))
    }
}

fn file_offer(action: &str, purpose: &str, granted: &[&Grant]) -> ToolDefinition {
    let scope = |Grant { resource, globs, .. }: &&Grant| match globs.is_empty() {
        true => format!(" In `{resource}`, any path that the store allows."),
        false => format!(" In `{resource}`, paths that match {}.", globs.join(" or ")),
    };
    let mut stores: Vec<_> = granted.iter().map(|grant| &*grant.resource).collect();
    stores.dedup();
    let mut properties = vec![("store", json!({"type": "string", "enum": stores}))];
    if action != "list" {
        properties
            .push(("path", json!({"type": "string", "description": "From the store's root"})));
    }
    if action == "write" {
        let description = "create needs a new file, replace an old one, and upsert takes either";
        let modes = ["create", "replace", "upsert", "append"];
        properties
            .push(("mode", json!({"type": "string", "enum": modes, "description": description})));
        properties.push(("content", json!({"type": "string"})));
    }
    let required = Ordered::Plain(properties.iter().map(|(name, _)| *name).collect());
    let properties = properties.into_iter().map(|(name, schema)| (name, Ordered::Plain(schema)));
    ToolDefinition {
        name: format!("files-{action}"),
        description: purpose.to_string() + &granted.iter().map(scope).collect::<String>(),
        parameters: Ordered::closed_object(Ordered::object(properties), required),
    }
}

fn abridged(mut text: String) -> String {
    let bytes = text.len();
    if bytes > RESULT_BYTES {
        text.truncate((0..=RESULT_BYTES).rfind(|at| text.is_char_boundary(*at)).unwrap_or(0));
        text += &format!("\n(Cut short: the whole has {bytes} bytes.)");
    }
    text
}
