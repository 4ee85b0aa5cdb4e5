//! The inbox: questions for people, and their answers.
//!
//! The store only numbers the questions. Whether one is open is the status of its `human.answer`
//! effect, so a timeout, a `cancel` or the end of the instance withdraws it with no second write.

use crate::Error;
use crate::driver::Driver;
use crate::instance::Instance;
use crate::log::Log;
use crate::providers::{Answer, Provider};
use crate::runs::Run;
use crate::view::Lifecycle;
use crate::view::Status;
use serde::Serialize;
use serde_json::json;
use std::collections::hash_map::{Entry, HashMap};
use std::fmt;
use whip_core::Text;
use whip_core::catalogue::{Kind, input};
use whip_core::command::{Command, Refusal};
use whip_core::ir::Type;
use whip_core::kernel::{Kernel, Sink};
use whip_core::state::{EffectId, InstanceStatus, Outcome, Settled};
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_providers::job::Job;
use whip_providers::shape::shaped;
use whip_store::{Question, Store};

const RECEIVED: &str = "human.answer.received";

/// The notice that holds an answer while its instance is paused, when no effect can be claimed.
const HELD: &str = "answer";

#[derive(Clone, Debug, Serialize)]
pub struct Item {
    pub id: String,
    pub instance_id: Text,
    pub effect_id: Text,
    pub prompt: String,
    pub choices: Vec<String>,
    pub status: ItemStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ItemStatus {
    Pending,
    Answered,
    Withdrawn,
}

impl fmt::Display for ItemStatus {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Reply<'a> {
    pub choice: Option<&'a str>,
    pub text: Option<&'a str>,
    pub by: &'a str,
}

impl Item {
    fn of(number: u64, question: &Question, lifecycle: &Lifecycle, now: Millis) -> Self {
        let effect = lifecycle.timeline.effect(question.effect).ok();
        let status = match effect.filter(|effect| effect.effect_id == question.key) {
            Some(effect) if effect.status == Status::Completed || effect.has_notice => {
                ItemStatus::Answered
            }
            Some(effect)
                if effect.is_pending()
                    && !lifecycle.is_finished()
                    && effect.deadline_at.is_none_or(|deadline| now < deadline) =>
            {
                ItemStatus::Pending
            }
            _ => ItemStatus::Withdrawn,
        };
        let Question { instance: instance_id, asked_by: effect_id, prompt, choices, .. } =
            question.clone();
        Self { id: item_id(number), instance_id, effect_id, prompt, choices, status }
    }

    fn accepts(&self, reply: Reply) -> Result<(), Error> {
        let Self { id, status, choices, .. } = self;
        if *status != ItemStatus::Pending {
            return Err(Error::Declined(format!("{id} is {status}, and takes no answer")));
        }
        if !choices.is_empty() && !choices.iter().any(|choice| Some(&**choice) == reply.choice) {
            let choices = choices.join(", ");
            return Err(Error::Declined(format!("{id} needs --choice with one of: {choices}")));
        }
        Ok(())
    }
}

fn item_id(number: u64) -> String {
    format!("Q-{number}")
}

/// Every item of the store or of one instance, oldest first, and a warning for each instance whose
/// items are left out because it is damaged.
pub fn items(
    store: &dyn Store,
    instance: Option<&str>,
    now: Millis,
) -> Result<(Vec<Item>, Vec<String>), Error> {
    instance.map(|id| Log::open(store, id)).transpose()?;
    let (mut items, mut warnings, mut lifecycles) = (vec![], vec![], HashMap::new());
    for (number, question) in store.questions(instance)? {
        let lifecycle = match lifecycles.entry(question.instance.clone()) {
            Entry::Occupied(read) => read.into_mut(),
            Entry::Vacant(unread) => unread.insert(
                match Log::open(store, &question.instance).and_then(|it| Lifecycle::read(&it)) {
                    Err(damage @ Error::Unreadable { .. }) if instance.is_none() => {
                        warnings.push(damage.to_string());
                        None
                    }
                    read => Some(read?),
                },
            ),
        };
        items.extend(lifecycle.as_ref().map(|it| Item::of(number, &question, it, now)));
    }
    Ok((items, warnings))
}

pub fn item(store: &dyn Store, id: &str, now: Millis) -> Result<Item, Error> {
    let (number, question) = find(store, id)?;
    let lifecycle = Lifecycle::read(&Log::open(store, &question.instance)?)?;
    Ok(Item::of(number, &question, &lifecycle, now))
}

fn find(store: &dyn Store, id: &str) -> Result<(u64, Question), Error> {
    let number =
        id.strip_prefix("Q-").and_then(|it| it.parse().ok()).filter(|it| item_id(*it) == id);
    let found = number.zip(number.map(|it| store.question(it)).transpose()?.flatten());
    found.ok_or_else(|| Error::Declined(format!("the inbox has no item `{id}`")))
}

impl Driver<'_> {
    /// Also delivers the answers that came during the pause.
    pub fn resume(&mut self, instance: &mut Instance) -> Result<(), Error> {
        let now = self.now();
        instance.transact_seeing(|kernel, sink, _| {
            kernel.execute(&Command::Resume, sink)?;
            Ok(deliver_held_answers(kernel, sink, now)?)
        })
    }

    /// Settles the item's effect and admits the answer's fact, in one transaction.
    pub fn answer(&self, id: &str, reply: Reply) -> Result<Item, Error> {
        let ((number, question), now) = (find(self.store(), id)?, self.now());
        let answer = json!({
            "choice": reply.choice.unwrap_or_default(),
            "text": reply.text.unwrap_or_default(),
            "answered_by": reply.by,
            "prompt": question.prompt,
            "inbox_item_id": id,
            "effect_id": question.asked_by,
        });
        let mut instance = self.open(&question.instance)?;
        // Only the history says how a question that a snapshot left out has ended.
        if instance.lifecycle().timeline.effect(question.effect).is_err() {
            instance.recall()?;
        }
        instance.transact_seeing(|kernel, sink, lifecycle| {
            Item::of(number, &question, lifecycle, now).accepts(reply)?;
            // A revision may have dropped every ask, while this firing keeps its old program.
            let mut programs = lifecycle.timeline.versions.iter().map(|it| &it.index.program);
            let asking = programs.rfind(|it| it.classes.contains_key(RECEIVED));
            let asking = asking.ok_or(Refusal::UnknownEffect)?;
            let value = shaped(asking, &Type::Class(RECEIVED.into()), &answer);
            if lifecycle.program().classes.contains_key(RECEIVED) {
                let key = format!("answer:{id}").into();
                let admit = Command::Admit { class: RECEIVED.into(), value: value.clone(), key };
                kernel.execute(&admit, sink)?;
            }
            let effect = question.effect;
            if lifecycle.status == InstanceStatus::Paused {
                kernel.execute(&Command::Notify { effect, name: HELD.into(), value }, sink)?;
                return Ok(());
            }
            Ok(deliver(kernel, sink, effect, value, now)?)
        })?;
        Ok(Item::of(number, &question, instance.lifecycle(), now))
    }
}

/// Settles the questions that were answered during a pause.
pub(crate) fn deliver_held_answers(
    kernel: &mut dyn Kernel,
    sink: &mut dyn Sink,
    now: Millis,
) -> Result<(), Refusal> {
    let mut questions = kernel.pending();
    questions.retain(|effect| effect.request.is(Kind::Answer));
    questions.into_iter().try_for_each(|mut effect| match effect.notices.remove(HELD) {
        Some(value) => deliver(kernel, sink, effect.request.id, value, now),
        None => Ok(()),
    })
}

fn deliver(
    kernel: &mut dyn Kernel,
    sink: &mut dyn Sink,
    effect: EffectId,
    value: Value,
    now: Millis,
) -> Result<(), Refusal> {
    let (run, _) =
        Run::claim(kernel, sink, effect, Provider::Inbox.name().into(), &"inbox".into(), now)?;
    let outcome = Outcome { status: Settled::Completed, summary: "answered".into(), value };
    run.settle(kernel, sink, &outcome).map(drop)
}

/// A `human.ask` posts its item and completes. Its `human.answer`, the next effect, waits; it posts
/// the item too, because a restore or a fork gives it a new key and so a new item.
pub(crate) fn ask(job: &Job, lifecycle: &Lifecycle, store: &dyn Store) -> Result<Answer, Error> {
    let asks = job.is(Kind::Ask);
    // Both have the same input.
    let input::Ask { prompt, choices, .. } = job.input();
    let effect = job.id() + u64::from(asks);
    let key_of = |effect| match lifecycle.timeline.effect(effect) {
        Ok(view) => Ok(view.effect_id.clone()),
        Err(_) => Err(Refusal::UnknownEffect),
    };
    let number = store.post(&Question {
        instance: job.instance.clone(),
        effect,
        key: key_of(effect)?,
        asked_by: key_of(effect - 1)?,
        prompt: prompt.into(),
        choices: choices.into_iter().map(String::from).collect(),
    })?;
    if !asks {
        return Ok(Answer::Waiting { place: None, wake: None });
    }
    let id = item_id(number);
    Ok(Answer::Ready(job.completed(format!("posted {id}"), &json!({"inbox_item_id": id}))))
}
