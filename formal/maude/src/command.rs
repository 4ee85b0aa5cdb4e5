//! Commands and the spellings of keys, as terms of `semantics/vocabulary.maude` and `state.maude`.

use crate::process::MaudeError;
use crate::term::{call, list, set, string, value};
use whip_core::command::Command;
use whip_core::event::{Block, Event};
use whip_core::keys::effect_key;
use whip_core::state::{BlockCategory, Outcome, Settled, Timeline};

pub(crate) fn command(it: &Command) -> Result<String, MaudeError> {
    Ok(match it {
        Command::Start { instance, version, input } => {
            call!("start", string(instance), string(version), value(input))
        }
        Command::Step { now, limit } => call!("step", now, limit),
        Command::Claim { effect, now, provider, worker } => {
            call!("claim", effect, now, string(provider), string(worker))
        }
        Command::Block { effect, obstacle } => {
            let category = string(category(obstacle.category));
            call!("block", effect, call!("obstacle", category, string(&obstacle.detail)))
        }
        Command::Settle { effect, attempt, generation: 0, outcome: reported } => {
            call!("settle", effect, attempt, outcome(reported))
        }
        Command::Tick { now } => call!("tick", now),
        Command::Admit { class, value: content, key } => {
            call!("admit", string(class), value(content), string(key))
        }
        Command::Withdraw { key } => call!("withdraw", string(key)),
        Command::Notify { effect, name, value: content } => {
            call!("notify", effect, string(name), value(content))
        }
        Command::Assert => "assert".into(),
        _ => return Err(MaudeError::Unmodelled(format!("{it:?}"))),
    })
}

fn category(it: BlockCategory) -> &'static str {
    match it {
        BlockCategory::Capacity => "capacity",
        BlockCategory::Profile => "profile",
        BlockCategory::Capability => "capability",
        BlockCategory::Provider => "provider",
    }
}

fn outcome(it: &Outcome) -> String {
    let status = match it.status {
        Settled::Completed => "completed",
        Settled::Failed => "failed",
        Settled::TimedOut => "timedOut",
        Settled::Cancelled => "cancelled",
    };
    call!("outcome", status, string(&it.summary), value(&it.value))
}

/// The hash function, as a table over the requests in a kernel's log.
///
/// The model works out by itself what each key is derived from, and looks that up here. The hashes
/// are computed afresh and not copied from the log, so the model's key equals the kernel's only if
/// both derived it from the same things.
pub(crate) fn spellings<'a>(log: impl IntoIterator<Item = &'a Event>) -> String {
    let (mut timeline, mut table) = (None, vec![]);
    for event in log {
        match (event, &timeline) {
            (Event::Created { instance, version }, _) => {
                let (instance, version) = (instance.clone(), version.clone());
                timeline = Some(Timeline { instance, generation: 0, version, epoch: 0 });
            }
            (Event::Committed(commit), Some(timeline)) => {
                let Block { rule, facts, .. } = &commit.block;
                let (instance, version) = (string(&timeline.instance), string(&timeline.version));
                for site in commit.requested.iter().map(|request| request.site) {
                    let key = call!("key", instance, version, string(rule), list(facts), site);
                    let hash = effect_key(timeline, rule, facts, site);
                    table.push(call!("spelled", key, string(&hash)));
                }
            }
            _ => {}
        }
    }
    set("", table)
}
