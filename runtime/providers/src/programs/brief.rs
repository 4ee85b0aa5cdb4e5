//! The text that a native program reads on stdin.

use crate::call::Call;
use crate::provider::Message;
use crate::schema::json_schema;
use serde_json::json;

/// It always begins with a heading, since these programs take a leading `/` for a command.
pub(super) fn text(call: &Call, thread: &[Message]) -> String {
    let mut sections = vec![call.context()];
    if !thread.is_empty() {
        let lines: Vec<_> = thread.iter().map(|message| json!(message).to_string()).collect();
        sections.push(format!("# Our conversation so far\n\n{}", lines.join("\n")));
    }
    sections.push(format!("# Task\n\n{}", call.prompt()));
    if let Some(output) = call.output() {
        let schema = json_schema(call.job.program(), &output);
        let request = "End with a message that is only a JSON value of this JSON Schema:";
        sections.push(format!("# Answer\n\n{request}\n\n{schema}"));
    }
    sections.retain(|section| !section.is_empty());
    sections.join("\n\n")
}
