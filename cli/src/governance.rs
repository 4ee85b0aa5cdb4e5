//! Holds a compiled program against the flow policy in force, and words what is denied.

use crate::cli::Context;
use crate::envelope;
use crate::failure::{Failure, Kind};
use crate::output::{counted, printable};
use serde::Serialize;
use whip_compiler::{Bundle, Diagnostic};
use whip_core::Text;
use whip_core::ir::{Program, Workflow};
use whip_policy::diagram::Diagram;
use whip_policy::{
    Denial, ENVELOPE_REJECTED, Governance, Policy, Repair, Report, Source, Step, Verdict,
};

/// A path through a long chain of rules is shown by its two ends. The JSON has all of it.
const SHOWN_STEPS: usize = 24;

/// What the policy says of one bundle.
pub struct Judgement {
    governance: Governance,
    workflows: Vec<Workflow>,
    verdict: Verdict,
}

/// A denial as `--json` prints it.
#[derive(Debug, Serialize)]
pub struct Denied {
    code: &'static str,
    workflow: Text,
    rule: Text,
    source: Source,
    sink: Text,
    path: Vec<Waypoint>,
    repair: Repair,
}

#[derive(Debug, Serialize)]
struct Waypoint {
    rule: Text,
    does: &'static str,
    handle: Text,
    /// `None` in a version that the instance ran earlier, whose text is not at hand.
    at: Option<String>,
}

/// `None` if no policy is named.
pub fn in_force(context: &mut Context) -> Result<Option<Governance>, Failure> {
    let Some(path) = context.host.setting("IFC_ENVELOPE") else { return Ok(None) };
    match envelope::load(context, path) {
        Ok((policy, honours_crossings)) => {
            if policy == Policy::default() {
                let warning = format!("the policy `{path}` has no statement, so it labels nothing");
                context.output.warnings(vec![warning]);
            }
            let user = || context.host.variables.get("USER").map(String::as_str);
            let principal = context.host.setting("PRINCIPAL").or_else(user).map(String::from);
            let folder = context.host.path(".");
            let policy_folder = context.host.path(path).parent().map(Into::into);
            let plain = Governance::new(policy);
            Ok(Some(Governance { honours_crossings, principal, folder, policy_folder, ..plain }))
        }
        Err(cause) => {
            let message = format!("the policy `{path}` is rejected: {}", printable(&cause));
            let advice = "correct the file that WHIPPLESCRIPT_IFC_ENVELOPE names, or sign it again";
            context
                .output
                .warn(format_args!("error[{ENVELOPE_REJECTED}]: {message}\n  = help: {advice}\n"));
            let diagnostics = vec![Diagnostic::error(ENVELOPE_REJECTED, message, advice.into())];
            let failure =
                Failure::new(Kind::Diagnostics, "no program runs under a rejected policy");
            Err(Failure { diagnostics, ..failure })
        }
    }
}

impl Judgement {
    /// `earlier` are the versions that the instance has run, whose facts it may still hold.
    pub fn of(workflows: Vec<Workflow>, earlier: &[Program], governance: Governance) -> Self {
        let programs = earlier.iter().flat_map(|root| root.children.values().chain([root]));
        let stored =
            |program: &Program| Workflow { program: program.clone(), notes: <_>::default() };
        let earlier: Vec<_> = programs.map(stored).collect();
        let verdict = whip_policy::check_revision(&workflows, &earlier, &governance);
        Self { governance, workflows, verdict }
    }

    pub fn report(&self) -> Report {
        self.verdict.report(&self.workflows, &self.governance)
    }

    pub fn diagram(&self) -> Diagram {
        self.verdict.diagram(&self.workflows, &self.governance.policy)
    }

    /// Shows each denial on stderr, and fails if there is one.
    pub fn enforce(
        &self,
        context: &mut Context,
        bundle: &Bundle,
        path: &str,
    ) -> Result<(), Failure> {
        let Verdict { denials, unlisted, .. } = &self.verdict;
        if denials.is_empty() {
            return Ok(());
        }
        let (diagnostics, denials): (Vec<_>, Vec<_>) =
            denials.iter().map(|denial| self.word(denial, bundle)).unzip();
        context.output.diagnostics(|color| bundle.render(&diagnostics, color));
        let count = counted((denials.len() + unlisted) as u64, "flow");
        let failure =
            Failure::new(Kind::Diagnostics, format!("the policy denies {count} in `{path}`"));
        Err(Failure { diagnostics, denials, ..failure })
    }

    fn word(&self, denial: &Denial, bundle: &Bundle) -> (Diagnostic, Denied) {
        let Denial { code, workflow, rule, source, sink, message, path, repair } = denial.clone();
        let position =
            |step: &Step| (step.unit < self.workflows.len()).then(|| bundle.position(step.place));
        let waypoint = |step: &Step| Waypoint {
            rule: step.rule.clone(),
            does: step.verb,
            handle: step.handle.clone(),
            at: position(step).map(|it| format!("{}:{}:{}", it.path, it.line, it.column)),
        };
        let waypoints: Vec<_> = path.iter().map(waypoint).collect();
        let advice = format!("it flows this way:\n{}to allow it, {repair}", listed(&waypoints));
        let mut diagnostic = Diagnostic::error(code.text(), printable(&message), advice);
        if let Some(end) = path.last().and_then(position) {
            (diagnostic.source_span, diagnostic.path) =
                (end.span, end.is_included.then_some(end.path));
        }
        let code = code.text();
        (diagnostic, Denied { code, workflow, rule, source, sink, path: waypoints, repair })
    }
}

fn listed(path: &[Waypoint]) -> String {
    let line = |Waypoint { rule, does, handle, at }: &Waypoint| {
        let at = at.as_deref().unwrap_or("an earlier version");
        format!("  {}\n", printable(&format!("rule {rule} {does} `{handle}`, at {at}")))
    };
    let lines = |steps: &[Waypoint]| steps.iter().map(line).collect::<String>();
    if path.len() <= SHOWN_STEPS {
        return lines(path);
    }
    let (first, last) = (&path[..SHOWN_STEPS / 2], &path[path.len() - SHOWN_STEPS / 2..]);
    format!("{}  … {} more steps\n{}", lines(first), path.len() - SHOWN_STEPS, lines(last))
}
