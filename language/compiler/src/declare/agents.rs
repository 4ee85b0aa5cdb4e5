//! Agents and harnesses.

use super::{Declarations, report_repeated};
use crate::diagnostic::{Code, Diagnostics};
use crate::syntax::tree::{self, Item, ItemKind, Name, Setting};
use indexmap::{IndexMap, IndexSet};
use whip_core::Text;
use whip_core::ir::Agent;

const PROVIDER_KINDS: &str = "owned fixture native-fixture command codex claude pi";

/// The runtime holds the conversation for these kinds, and delegates it for all others.
const MANAGED_KINDS: [&str; 2] = ["owned", "fixture"];

const FEATURES: &str = "context.compact context.auto_compact session.resume session.fork \
    session.clone session.export turn.cancel turn.steer turn.follow_up subagent.spawn \
    subagent.observe subagent.steer skill.attach plugin.load hook.lifecycle \
    native.command.dispatch permission.policy model.select reasoning.select goal.track \
    command.list feature.report";

impl Declarations<'_> {
    pub(super) fn declare_agents(&mut self, items: &[&Item], diagnostics: &mut Diagnostics) {
        let mut harnesses = IndexMap::new();
        for item in items {
            if let ItemKind::Harness { name, kind } = &item.kind {
                check_provider(kind, diagnostics);
                harnesses.insert(name.text.clone(), kind.text.clone());
            }
        }
        for item in items {
            if let ItemKind::Agent(written) = &item.kind {
                let provider = provider(written, &harnesses, diagnostics);
                let agent = self.agent(written, provider, diagnostics);
                self.agents.insert(written.name.text.clone(), agent);
            }
        }
    }

    /// `provider` is `None` if it has been reported as unknown.
    fn agent(
        &mut self,
        written: &tree::Agent,
        provider: Option<Text>,
        diagnostics: &mut Diagnostics,
    ) -> Agent {
        let mut agent = Agent { profile: "no-repo".into(), capacity: 1, ..Agent::default() };
        for (option, value) in [("harness", &written.harness), ("delegated", &written.delegate)] {
            agent.options.extend(value.iter().map(|value| (option.into(), value.text.clone())));
        }
        for setting @ Setting { keyword, values } in &written.settings {
            check_option_values(setting, diagnostics);
            if let Some(provider) = &provider {
                check_delegation(keyword, provider, diagnostics);
            }
            match &*keyword.text {
                "provider" => {}
                "profile" => agent.profile = values[0].text.clone(),
                "capacity" => agent.capacity = capacity(&values[0], diagnostics),
                "capabilities" => agent.capabilities = distinct("capability", values, diagnostics),
                "skills" => agent.skills = distinct("skill", values, diagnostics),
                "requires" => agent.requires = distinct("feature", values, diagnostics),
                "tools" => agent.tools = distinct("tool", values, diagnostics),
                option => {
                    if option == "returns" {
                        self.check_class(&values[0], diagnostics);
                    }
                    agent.options.insert(keyword.text.clone(), values[0].text.clone());
                }
            }
        }
        Agent { provider: provider.unwrap_or_default(), ..agent }
    }

    /// Whether `name` is an agent. Reports it if not.
    pub(crate) fn check_agent(&self, name: &Name, diagnostics: &mut Diagnostics) -> bool {
        let is_known = self.agents.contains_key(&name.text);
        if !is_known {
            let (message, otherwise) =
                (format!("there is no agent `{name}`"), format!("declare `agent {name}`"));
            diagnostics.unknown(Code::UnknownAgent, name, message, self.agents.keys(), &otherwise);
        }
        is_known
    }
}

fn provider(
    agent: &tree::Agent,
    harnesses: &IndexMap<Text, Text>,
    diagnostics: &mut Diagnostics,
) -> Option<Text> {
    let direct = agent.settings.iter().rfind(|setting| &*setting.keyword.text == "provider");
    if let Some(direct) = direct.filter(|_| agent.harness.is_some() || agent.delegate.is_some()) {
        let message = format!("the header of `{}` already gives it a provider", agent.name);
        diagnostics.report(
            Code::CardinalityConflict,
            direct.keyword.span,
            message,
            "remove this setting",
        );
    }
    if let Some(harness) = &agent.harness {
        let kind = harnesses.get(&harness.text);
        if kind.is_none() {
            let message = format!("there is no harness `{harness}`");
            let otherwise = format!("declare `harness {harness}: KIND`");
            diagnostics.unknown(
                Code::UnknownHarness,
                harness,
                message,
                harnesses.keys(),
                &otherwise,
            );
        }
        return kind.cloned();
    }
    if let Some(kind) = agent.delegate.as_ref().filter(|kind| MANAGED_KINDS.contains(&&*kind.text))
    {
        let message = format!("the runtime runs `{kind}` agents itself, so nothing is delegated");
        let suggestion = format!("write `agent {} {{ provider {kind} }}`", agent.name);
        diagnostics.report(Code::IncompatibleClause, kind.span, message, suggestion);
    }
    match agent.delegate.as_ref().or(direct.map(|setting| &setting.values[0])) {
        Some(kind) => check_provider(kind, diagnostics).then(|| kind.text.clone()),
        None => Some("owned".into()),
    }
}

fn check_provider(kind: &Name, diagnostics: &mut Diagnostics) -> bool {
    check_among(Code::UnknownProviderKind, kind, "a kind of provider", PROVIDER_KINDS, diagnostics)
}

fn check_option_values(Setting { keyword, values }: &Setting, diagnostics: &mut Diagnostics) {
    let known = match &*keyword.text {
        "requires" => FEATURES,
        "compaction" => "summarize hard_reset tool_results none",
        "thread" => "continue fresh",
        "settings" => "project user none",
        _ => return,
    };
    for value in values {
        check_among(
            Code::UnknownOption,
            value,
            &format!("a value of `{keyword}`"),
            known,
            diagnostics,
        );
    }
}

fn check_among(
    code: Code,
    value: &Name,
    what: &str,
    known: &str,
    diagnostics: &mut Diagnostics,
) -> bool {
    let is_known = known.split(' ').any(|word| word == &*value.text);
    if !is_known {
        diagnostics.unknown(code, value, format!("`{value}` is not {what}"), known.split(' '), "");
    }
    is_known
}

fn check_delegation(keyword: &Name, provider: &str, diagnostics: &mut Diagnostics) {
    let (wanted, suggestion) = match (&*keyword.text, MANAGED_KINDS.contains(&provider)) {
        ("settings", true) => ("a delegated agent", "remove it, or write `delegated to KIND`"),
        ("compaction" | "thread", false) => ("an agent that the runtime manages", "remove it"),
        _ => return,
    };
    let message = format!("`{keyword}` is for {wanted}, and this one's provider is `{provider}`");
    diagnostics.report(Code::IncompatibleClause, keyword.span, message, suggestion);
}

fn capacity(written: &Name, diagnostics: &mut Diagnostics) -> u64 {
    written.text.parse().ok().filter(|capacity| *capacity > 0).unwrap_or_else(|| {
        let message = "a capacity is at least 1, and has at most 64 bits";
        let suggestion = "give the number of turns that the agent may run at once";
        diagnostics.report(Code::InvalidClauseValue, written.span, message, suggestion);
        1
    })
}

fn distinct(what: &str, values: &[Name], diagnostics: &mut Diagnostics) -> Vec<Text> {
    let mut seen = IndexSet::new();
    for repeated in values.iter().filter(|value| !seen.insert(value.text.clone())) {
        report_repeated(what, repeated, diagnostics);
    }
    seen.into_iter().collect()
}
