//! Runs a schedule on any kernel, tells it in words, and says where it has led.

use serde::Serialize;
use serde_json::Value as Json;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::command::{Command, Refusal, Reply};
use whip_core::event::{Block, Event};
use whip_core::ir::{BODY, Ending, Program, Request, Rule};
use whip_core::kernel::Kernel;
use whip_core::standing::{self, Standing, as_written, verb};
use whip_core::state::{Effect, EffectStatus, InstanceStatus, Outcome, Settled, Snapshot};
use whip_core::time::Millis;

/// How an instance finished.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum End {
    Complete { name: Text, rule: Text },
    Fail { name: Text, rule: Text },
    AutoFail { binding: Text, rule: Text, outcome: Settled },
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Story {
    /// A line for each thing that happens.
    pub story: Vec<String>,
    pub status: InstanceStatus,
    /// The payload, or null.
    pub terminal: Json,
    pub standing: Standing,
    pub false_assertions: Vec<Text>,
}

impl End {
    pub(super) fn of(event: &Event) -> Option<Self> {
        Some(match event.clone() {
            Event::Ended { rule, terminal } => match terminal.ending {
                Ending::Complete => Self::Complete { name: terminal.name, rule },
                Ending::Fail => Self::Fail { name: terminal.name, rule },
            },
            Event::AutoFailed(it) => Self::AutoFail {
                binding: as_written(&it.binding).into(),
                rule: it.rule,
                outcome: it.status,
            },
            _ => return None,
        })
    }
}

impl std::fmt::Display for End {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Complete { name, rule } => write!(out, "`{rule}` completes with `{name}`"),
            Self::Fail { name, rule } => write!(out, "`{rule}` fails with `{name}`"),
            Self::AutoFail { binding, rule, outcome } => {
                write!(out, "automatic failure: `{binding}` of `{rule}` {}", verb(*outcome))
            }
        }
    }
}

pub(super) fn standing(program: &Program, state: &Snapshot, at_rest: bool) -> Standing {
    let works = |effect: &Effect| {
        !matches!(effect.status, EffectStatus::Settled(_)) && !effect.request.is(Kind::Scope)
    };
    let live_names = || state.facts.iter().map(|fact| fact.name.clone()).collect();
    Standing::of(program, state.status, !at_rest || state.effects.iter().any(works), live_names)
}

pub(super) fn false_assertions(
    program: &Program,
    kernel: &mut dyn Kernel,
) -> Result<Vec<Text>, Refusal> {
    let Reply::Asserted(verdicts) = kernel.execute(&Command::Assert, &mut vec![])? else {
        unreachable!("an assert replies with its verdicts")
    };
    let judged = program.assertions.iter().zip(verdicts);
    Ok(judged.filter(|(_, holds)| !holds).map(|(assertion, _)| assertion.text.clone()).collect())
}

/// The error is the number of a command, from 1, and its refusal. No command may be a `revise`.
pub fn replay(
    program: &Program,
    kernel: &mut dyn Kernel,
    schedule: &[Command],
) -> Result<Story, (usize, Refusal)> {
    let mut written = vec![];
    for (number, command) in (1..).zip(schedule) {
        let mut events = vec![];
        kernel.execute(command, &mut events).map_err(|refusal| (number, refusal))?;
        written.push(events);
    }
    let last = |refusal| (schedule.len(), refusal);
    let state = kernel.export().ok_or(last(Refusal::NotStarted))?;
    let at_rest = standing::is_at_rest(kernel).map_err(last)?;
    let standing = standing(program, &state, at_rest);
    let false_assertions = match standing {
        Standing::Busy => vec![],
        _ => false_assertions(program, kernel).map_err(last)?,
    };

    let (mut story, mut clock) = (vec![], None::<Millis>);
    for (position, (command, events)) in schedule.iter().zip(&written).enumerate() {
        if let Command::Step { now, .. } | Command::Claim { now, .. } | Command::Tick { now } =
            command
            && let Some(before) = clock.replace(*now).filter(|before| before < now)
        {
            story.push(format!("{} s pass", now.saturating_sub(before) as f64 / 1000.0));
        }
        story.extend(tell(program, &state, command, events, &schedule[position + 1..]));
    }
    let terminal = state.terminal.map_or(Json::Null, |terminal| terminal.payload.to_plain());
    Ok(Story { story, status: state.status, terminal, standing, false_assertions })
}

fn tell(
    program: &Program,
    state: &Snapshot,
    command: &Command,
    events: &[Event],
    later: &[Command],
) -> Option<String> {
    let named = |id: &u64| match state.effects.iter().find(|effect| effect.request.id == *id) {
        Some(effect) => format!("{} (effect {id})", label(program, effect)),
        None => format!("effect {id}"),
    };
    let block = |Block { rule, id, .. }: &Block| {
        format!("`{rule}` {}", if *id == BODY { "fires" } else { "continues" })
    };
    let told = events.iter().filter_map(|event| match event {
        Event::Committed(commit) => Some(block(&commit.block)),
        Event::Discarded { block: it, subject, fault, .. } => {
            Some(format!("{} and is discarded at `{subject}`: {fault}", block(it)))
        }
        Event::Settled { effect, outcome: Outcome { status, .. }, .. } => {
            let interrupted = matches!(status, Settled::TimedOut | Settled::Cancelled);
            interrupted.then(|| format!("{} {}", named(effect), verb(*status)))
        }
        _ => End::of(event).map(|end| end.to_string()),
    });
    let told = || told.collect::<Vec<_>>().join("; ");
    Some(match command {
        Command::Step { .. } => format!("step: {}", told()),
        Command::Tick { .. } => Some(told()).filter(|told| !told.is_empty())?,
        Command::Claim { effect, .. } => {
            match later.iter().find(|next| !matches!(next, Command::Admit { .. })) {
                Some(Command::Settle { effect: next, .. }) if next == effect => return None,
                _ => format!("{} starts", named(effect)),
            }
        }
        Command::Settle { effect, outcome, .. } => {
            let value = Some(&outcome.value).filter(|value| !value.is_null());
            let with = value.map(|value| format!(" with {}", value.to_plain()));
            format!("{} {}{}", named(effect), verb(outcome.status), with.unwrap_or_default())
        }
        Command::Notify { effect, name, .. } => format!("{} reaches \"{name}\"", named(effect)),
        Command::Admit { class, value, .. } => format!("`{class}` arrives: {}", value.to_plain()),
        Command::Start { .. } => return None,
        other => serde_json::to_string(other).expect("its maps have only string keys"),
    })
}

pub(super) fn label(program: &Program, effect: &Effect) -> String {
    standing::label(&effect.rule, request_of(program, effect))
}

pub(super) fn rule_of<'a>(program: &'a Program, effect: &Effect) -> &'a Rule {
    program.rules.iter().find(|rule| rule.name == effect.rule).expect("there is no revision")
}

pub fn request_of<'a>(program: &'a Program, effect: &Effect) -> &'a Request {
    let request = rule_of(program, effect).requests().nth(effect.request.site as usize);
    request.expect("a kernel holds only its program's effects")
}
