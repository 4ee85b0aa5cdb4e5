//! Holds a compiled program against the flow policy in force, and words what is denied.

use crate::cli::Context;
use crate::envelope;
use crate::failure::{Failure, Kind};
use crate::output::{counted, printable};
use serde::Serialize;
use whip_compiler::{Bundle, Diagnostic};
use whip_core::Text;
use whip_core::ir::Workflow;
use whip_engine::governed::{Terms, roots_in};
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
    /// `None` in a stored program, whose text is not at hand.
    at: Option<String>,
}

/// The policy that a command's new instances get, and how it applies in the working directory.
pub struct InForce {
    pub terms: Terms,
    pub governance: Governance,
}

/// `None` if no policy is named.
pub fn in_force(context: &mut Context) -> Result<Option<InForce>, Failure> {
    let Some(path) = context.host.setting("IFC_ENVELOPE") else { return Ok(None) };
    let (host, mut terms) = (context.host, load(context, path)?);
    // A command that needs no store works without one. The engine reads them again for a start.
    let store = host.places.store(false);
    let workspace = if store.is_ok() { &host.workspace } else { &<_>::default() };
    terms.roots = roots_in(store.ok().flatten().as_deref(), workspace, &host.directory)?;
    let governance = terms.governance(&host.directory, host.places.store_folder().as_deref())?;
    if governance.policy == Policy::default() {
        let warning = format!("the policy `{path}` has no statement, so it labels nothing");
        context.output.warnings(vec![warning]);
    }
    Ok(Some(InForce { terms, governance }))
}

/// The variables that give this shell's policy to a command in another folder.
pub fn variables(context: &mut Context) -> Result<Vec<(String, String)>, Failure> {
    let Some(InForce { terms, .. }) = in_force(context)? else { return Ok(vec![]) };
    let path = context.host.setting("IFC_ENVELOPE").map(|path| context.host.path(path));
    let settings = [
        ("IFC_ENVELOPE", path.unwrap_or_default().to_string_lossy().into_owned()),
        ("IFC_PUBLIC_KEY", String::new()),
        ("IFC_ALLOW_UNSIGNED", u8::from(terms.honours_crossings).to_string()),
        ("PRINCIPAL", terms.principal.unwrap_or_default()),
    ];
    Ok(settings.map(|(name, value)| (format!("WHIPPLESCRIPT_{name}"), value)).into())
}

/// Shows on stderr why a policy is rejected.
pub fn load(context: &mut Context, path: &str) -> Result<Terms, Failure> {
    match envelope::load(context, path) {
        Ok(terms) => Ok(terms),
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
    pub fn of(workflows: Vec<Workflow>, governance: Governance) -> Self {
        let verdict = whip_policy::check(&workflows, &governance);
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
        match &self.verdict {
            Verdict { denials, .. } if denials.is_empty() => Ok(()),
            Verdict { denials, unlisted, .. } => {
                Err(refusal(context, (bundle, self.workflows.len()), path, denials, *unlisted))
            }
        }
    }

    pub fn into_workflows(self) -> Vec<Workflow> {
        self.workflows
    }
}

/// Shows each denial on stderr. The first `units` workflows that were judged are the bundle's.
pub fn refusal(
    context: &mut Context,
    (bundle, units): (&Bundle, usize),
    path: &str,
    denials: &[Denial],
    unlisted: usize,
) -> Failure {
    let (diagnostics, denials) = worded(denials, Some((bundle, units)));
    context.output.diagnostics(|color| bundle.render(&diagnostics, color));
    let count = counted((denials.len() + unlisted) as u64, "flow");
    let failure = Failure::new(Kind::Diagnostics, format!("the policy denies {count} in `{path}`"));
    Failure { diagnostics, denials, ..failure }
}

/// With no bundle, they are all of stored programs.
pub fn worded(
    denials: &[Denial],
    text: Option<(&Bundle, usize)>,
) -> (Vec<Diagnostic>, Vec<Denied>) {
    let position = |step: &Step| {
        text.filter(|(_, units)| step.unit < *units).map(|(bundle, _)| bundle.position(step.place))
    };
    let waypoint = |step: &Step| Waypoint {
        rule: step.rule.clone(),
        does: step.verb,
        handle: step.handle.clone(),
        at: position(step).map(|it| format!("{}:{}:{}", it.path, it.line, it.column)),
    };
    let word = |denial: &Denial| {
        let Denial { code, workflow, rule, source, sink, message, path, repair } = denial.clone();
        let waypoints: Vec<_> = path.iter().map(waypoint).collect();
        let advice = format!("it flows this way:\n{}to allow it, {repair}", listed(&waypoints));
        let mut diagnostic = Diagnostic::error(code.text(), printable(&message), advice);
        if let Some(end) = path.last().and_then(position) {
            (diagnostic.source_span, diagnostic.path) =
                (end.span, end.is_included.then_some(end.path));
        }
        let code = code.text();
        (diagnostic, Denied { code, workflow, rule, source, sink, path: waypoints, repair })
    };
    denials.iter().map(word).unzip()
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
