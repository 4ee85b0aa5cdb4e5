//! `whip graph`: a workflow's facts, rules and effects as a diagram.

use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::source;
use clap::{Args, ValueEnum};
use serde::Serialize;
use serde_json::json;
use whip_compiler::draw;
use whip_core::diagram::Diagram;

#[derive(Args)]
pub struct Arguments {
    #[arg(value_name = "FILE")]
    file: String,
    #[command(flatten)]
    source: source::Args,
    /// The language of the diagram
    #[arg(long, default_value = "mermaid")]
    format: Format,
}

#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
enum Format {
    Mermaid,
    /// For Graphviz
    Dot,
}

impl Format {
    fn write(self, diagram: &Diagram) -> String {
        match self {
            Self::Mermaid => diagram.mermaid(),
            Self::Dot => diagram.dot(),
        }
    }
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let program = source::load(context, &arguments.file, &arguments.source)?.program;
    let (format, text) = (arguments.format, arguments.format.write(&draw(&program)));
    let report = json!({"workflow": program.workflow, "format": format, "diagram": text});
    context.output.succeed(&report, || text.clone())
}

/// `whip gov graph`. A denied program is drawn too.
pub fn flows(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let judged = source::judge(context, &arguments.file, &arguments.source)?;
    let no_policy =
        || Failure::new(Kind::Input, "set WHIPPLESCRIPT_IFC_ENVELOPE to a policy's file");
    let diagram = judged.judgement.ok_or_else(no_policy)?.diagram();
    let (format, text) = (arguments.format, arguments.format.write(&diagram));
    context.output.succeed(&json!({"format": format, "diagram": text}), || text.clone())
}
