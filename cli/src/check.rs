//! `whip check`: compile, and show what the rules lower to.

use crate::cli::Context;
use crate::failure::{Exit, Failure};
use crate::governance::Judgement;
use crate::output::counted;
use crate::source::{self, Loaded};
use clap::{Args, ValueEnum};
use serde::Serialize;
use whip_compiler::{Diagnostic, RuleLowering};
use whip_core::Text;
use whip_core::ir::Program;
use whip_policy::Report;

#[derive(Args)]
pub struct Arguments {
    #[arg(value_name = "FILE", required = true)]
    files: Vec<String>,
    #[command(flatten)]
    source: source::Args,
    /// Print the compiled program in place of the lowering
    #[arg(long)]
    emit: Option<Form>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Form {
    /// The IR as JSON, a line for each file
    Ir,
    /// The IR as a term of the Maude semantics
    Maude,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
enum Entry<'a> {
    Ok {
        path: &'a str,
        workflow: Text,
        diagnostics: Vec<Diagnostic>,
        lowering: Vec<RuleLowering>,
        #[serde(skip_serializing_if = "Option::is_none")]
        ir: Option<std::sync::Arc<Program>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        maude: Option<String>,
    },
    Error {
        path: &'a str,
        error: Failure,
    },
}

#[derive(Serialize)]
struct Checked<'a> {
    #[serde(flatten)]
    entry: Entry<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    guarantee_report: Option<Report>,
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let emits = |form| arguments.emit == Some(form);
    let args = source::Args { without_lines: true, ..arguments.source.clone() };
    let mut entries = vec![];
    for path in &arguments.files {
        let judged = source::judge(context, path, &args);
        let judgement = judged.as_ref().ok().and_then(|judged| judged.judgement.as_ref());
        let guarantee_report = judgement.map(Judgement::report);
        let loaded = judged.and_then(|judged| judged.admit(context, path));
        guarantee_report.iter().for_each(|report| context.output.warn(report));
        let entry = match loaded {
            Ok(Loaded { program, warnings, .. }) => Entry::Ok {
                path,
                workflow: program.workflow.clone(),
                diagnostics: warnings,
                lowering: whip_compiler::lowering(&program),
                maude: emits(Form::Maude).then(|| whip_maude::program_term(&program)),
                ir: emits(Form::Ir).then_some(program),
            },
            Err(error) => {
                context.output.warn(format_args!("error: {}", error.message));
                Entry::Error { path, error }
            }
        };
        entries.push(Checked { entry, guarantee_report });
    }
    context.output.report(&entries, || entries.iter().map(|it| it.entry.text()).collect())?;
    let accepted = entries.iter().all(|it| matches!(it.entry, Entry::Ok { .. }));
    Ok(if accepted { Exit::Success } else { Exit::Refused })
}

impl Entry<'_> {
    fn text(&self) -> String {
        match self {
            Self::Ok { ir: Some(program), .. } => program.to_json() + "\n",
            Self::Ok { maude: Some(term), .. } => format!("{term}\n"),
            Self::Ok { path, workflow, lowering, diagnostics, .. } => {
                let warnings = counted(diagnostics.len() as u64, "warning");
                let rules =
                    lowering.iter().map(|rule| format!("\n{}\n", rule.to_string().trim_end()));
                format!(
                    "{path}: workflow {workflow} is ok, {warnings}\n{}",
                    rules.collect::<String>()
                )
            }
            Self::Error { .. } => String::new(),
        }
    }
}
