//! What a run takes from outside: its input, its files, the workspace, what arrives and what people
//! answer. Each is drawn from its source's dice, which are the same in both runs only if the
//! observer knows that source.

use super::draws::Draws;
use super::folder::{Folder, Place, outer, places};
use super::generate::vocabulary::{ASKED, KEYED, PROVIDERS, TRACKERS};
use super::observer::Observer;
use serde_json::json;
use std::collections::BTreeSet;
use std::fs;
use whip_core::dice::Dice;
use whip_core::ir::{Program, Type};
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_engine::governed::Terms;
use whip_engine::instance::Instance;
use whip_engine::{Error, ingress};
use whip_policy::Premise;
use whip_store::workspace::{NewIssue, Resource, Stamp, Workspace};

/// Things arrive in this many ticks at the start of a run.
pub(super) const ARRIVAL_TICKS: usize = 3;

pub(super) struct World<'a> {
    pub observer: &'a Observer<'a>,
    pub terms: &'a Terms,
    /// The rule that the engine's checks do without.
    pub without: Option<Premise>,
    /// Those that the case touches.
    pub handles: &'a BTreeSet<String>,
    pub dice: Dice,
    /// Whether it is the second of two runs, in which all that the observer does not know is changed.
    pub is_changed: bool,
    pub answers: Answers,
}

/// What both runs must get alike from outside, whatever they ask. Observers that agree on this can
/// share their first run.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Answers {
    /// Whether a model answers. It can always withhold an answer, which is a run that does not end.
    /// So this is fixed where a prompt may hold an untrusted model's words.
    pub fixes_models_fates: bool,
    /// Whether a command, a package or a person does.
    pub fixes_other_fates: bool,
    /// What a marked coercion gives, and how it ends.
    pub fixes_crossings: bool,
}

impl Answers {
    pub fn for_observer(observer: &Observer, handles: &BTreeSet<String>) -> Self {
        let is_untrusted = |it: &&str| handles.contains(*it) && !observer.knows_model(it);
        Self {
            fixes_models_fates: observer.tests_robustness || PROVIDERS.iter().any(is_untrusted),
            fixes_other_fates: observer.tests_robustness,
            fixes_crossings: observer.relies_on_crossings(),
        }
    }
}

/// The class of an optional value, or of a collection's items.
fn held_class(ty: &Type) -> Option<&str> {
    match ty {
        Type::Class(name) => Some(name),
        Type::Array(item) | Type::Map(item) => held_class(item),
        Type::Union(members) => members.iter().find_map(held_class),
        _ => None,
    }
}

impl World<'_> {
    fn draws(&self, name: &str, is_known: bool) -> Draws {
        Draws { dice: self.dice.fork(name), is_inverted: self.is_changed && !is_known }
    }

    pub fn source(&self, handle: &str) -> Draws {
        self.draws(handle, self.observer.knows(handle))
    }

    /// The dice that say what a source has, and when, apart from the contents.
    pub fn presence(&self, handle: &str) -> Dice {
        let is_known = self.observer.tests_robustness || self.observer.knows(handle);
        self.dice.fork(handle).nth(u64::from(self.is_changed && !is_known))
    }

    pub fn model(&self, provider: &str) -> Draws {
        self.draws(provider, self.observer.knows_model(provider))
    }

    pub fn input(&self, program: &Program, instance: &str) -> Value {
        Value::object(program.inputs.iter().map(|input| {
            let handle = match &input.ty {
                Type::Class(class) => format!("fact:{class}"),
                _ => format!("input:{}", input.name),
            };
            let is_secret = held_class(&input.ty).is_some_and(|it| !self.observer.knows_class(it));
            let from = (&*handle, self.observer.knows(&handle) && !is_secret);
            (input.name.clone(), self.given(program, &input.ty, from, instance))
        }))
    }

    /// A part of an input. Each field is a source of its own, inside the one that holds it.
    fn given(
        &self,
        program: &Program,
        ty: &Type,
        (source, is_known): (&str, bool),
        instance: &str,
    ) -> Value {
        if let Type::Union(members) = ty
            && let [Type::Class(first), Type::Class(second)] = &members[..]
            // Shrinking may have emptied one.
            && [first, second].iter().all(|it| !program.classes[*it].fields.is_empty())
        {
            // The members' own fields are the same, but for the `unit` that tells them apart.
            let tag = format!("{first}.unit");
            let mut choice = self.draws(&tag, is_known && self.observer.knows_field(&tag));
            let unit = &program.classes[choice.pick(&[first, second])].fields[0].ty;
            let size = self.draws(source, is_known).value(program, &Type::Int);
            return Value::object([("unit", choice.value(program, unit)), ("size", size)]);
        }
        let Type::Class(class) = ty else {
            return self.draws(source, is_known).fork(instance).value(program, ty);
        };
        let fields = &program.classes[class].fields;
        let whole = Value::object(fields.iter().map(|field| {
            let name = format!("{class}.{}", field.name);
            let from = (&*name, is_known && self.observer.knows_field(&name));
            (field.name.clone(), self.given(program, &field.ty, from, instance))
        }));
        let present = fields.iter().filter(|field| {
            field
                .when
                .as_ref()
                .is_none_or(|it| whole.field(&it.field).as_str() == Some(&*it.literal))
        });
        Value::object(present.map(|it| (it.name.clone(), whole.field(&it.name).clone())))
    }

    /// The folders that the case touches.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        places().filter(|(handle, _)| self.handles.contains(outer(handle)))
    }

    /// Even whether a file exists is its folder's secret.
    pub fn fill(&self, folder: &Folder) -> std::io::Result<()> {
        folder.clear(self.places().next().is_some())?;
        for (handle, place) in self.places() {
            let (mut dice, mut presence) = (self.source(handle), self.presence(handle));
            let lines = (0..presence.within(1..3)).map(|_| dice.text() + "\n").collect();
            let rows =
                (0..presence.below(3)).map(|_| row(&mut dice)).collect::<serde_json::Value>();
            let files = [("a.txt", 85, lines), ("b.txt", 50, dice.text() + "\n")];
            for (name, odds, content) in
                [("rows.json", 80, rows.to_string())].into_iter().chain(files)
            {
                if presence.chance(odds) {
                    fs::write(folder.path.join(place).join(name), content)?;
                }
            }
            if self.handles.contains(&format!("fact:{KEYED}")) {
                fs::write(folder.path.join(place).join("keyed.json"), self.keyed_rows(handle))?;
            }
        }
        Ok(())
    }

    /// Two rows, whose keys are equal or not. That is the secret of the key's field too.
    fn keyed_rows(&self, folder: &str) -> String {
        let (field, mut dice) = (format!("{KEYED}.n"), self.source(folder));
        let is_known = self.observer.knows(folder) && self.observer.knows_field(&field);
        let keys = [0, self.draws(&field, is_known).below(2)];
        json!(keys.map(|key| json!({"text": dice.text(), "n": key, "flag": true}))).to_string()
    }

    /// What others have done to the counters, leases and ledgers that have a label or are `shared`.
    pub fn stock(
        &self,
        program: &Program,
        workspace: &Workspace,
        now: Millis,
    ) -> Result<(), Error> {
        let (resources, stamp) = (&program.resources, Stamp { now, key: None });
        let used = |name, shared| {
            let owner = if shared { Resource::SHARED } else { &program.workflow };
            let amount = self.source(name).pick(&[0, 0, 1, 2]);
            let is_used = amount > 0 && (shared || self.observer.is_labelled(name));
            is_used.then_some((Resource { owner, name, key: "k" }, amount))
        };
        let today = &whip_core::clock::format(now)[.."2030-01-01".len()];
        for (name, counter) in &resources.counters {
            if let Some((budget, amount)) = used(name, counter.shared) {
                workspace.coordination()?.consume(budget, today, counter.cap, amount, stamp)?;
            }
        }
        for (name, lease) in &resources.leases {
            if let Some((slot, seconds)) = used(name, lease.shared) {
                workspace.coordination()?.acquire(slot, "other", (1, seconds * 1500), 0, stamp)?;
            }
        }
        for (name, ledger) in &resources.ledgers {
            if let Some((place, _)) = used(name, ledger.shared) {
                workspace.coordination()?.append(place, &json!({}), "other", 1 << 30, stamp)?;
            }
        }
        Ok(())
    }

    /// The contents of each thing that comes from this source in this tick.
    fn arrivals(&self, handle: &str, to: &str, tick: usize) -> impl Iterator<Item = Draws> {
        let (mut dice, mut presence) =
            (self.source(handle).fork(to), self.presence(handle).fork(to));
        let count = presence.pick(&[0, 1, 1, 1, 1, 2, 2]);
        let ticks = (0..count)
            .map(move |_| (presence.pick(&[0, 0, 0, 1, ARRIVAL_TICKS - 1]), dice.split()));
        ticks.filter(move |(due, _)| *due == tick).map(|(_, dice)| dice)
    }

    pub fn file_issues(
        &self,
        workspace: &Workspace,
        tick: usize,
        now: Millis,
    ) -> Result<(), Error> {
        let stamp = Stamp { now, key: None };
        for queue in TRACKERS.into_iter().filter(|it| self.handles.contains(*it)) {
            let mut presence = self.presence(queue).nth(tick as u64);
            for mut dice in self.arrivals(queue, "", tick) {
                let (title, is_labelled) = (dice.text(), self.observer.policy.labels(queue));
                let new =
                    NewIssue { queue: queue.into(), title, is_labelled, ..NewIssue::default() };
                let filed = workspace.tracker()?.file(&new, stamp)?;
                if let Some(issue) = filed.ok().filter(|_| presence.chance(20)) {
                    workspace.tracker()?.finish(&issue.id(), None, stamp)?.ok();
                }
            }
        }
        Ok(())
    }

    /// The messages and signals of this tick.
    pub fn deliver(&self, instance: &mut Instance, tick: usize, now: Millis) -> Result<(), Error> {
        let (program, id) =
            (instance.lifecycle().program().clone(), instance.lifecycle().id.clone());
        let is_matched = |class: &str| {
            program.rules.iter().flat_map(|rule| &rule.patterns).any(|it| *it.fact == *class)
        };
        let channels = program.resources.channels.keys();
        for channel in channels.filter(|it| is_matched(&format!("message.{it}"))) {
            for mut dice in self.arrivals(channel, &id, tick) {
                ingress::message(instance, channel, json!({"text": dice.text()}), now)?;
            }
        }
        // Anyone may send any signal, but mostly those of rules and sources are left to them.
        let is_sent = |signal: &str| signal == ASKED || self.dice.fork(signal).chance(15);
        for signal in program.resources.signals.iter().filter(|it| is_sent(it)) {
            for mut dice in self.arrivals(&format!("signal:{signal}"), &id, tick) {
                let payload = dice.value(&program, &Type::Class(signal.clone()));
                ingress::signal(instance, signal, &payload.to_plain(), None)?;
            }
        }
        Ok(())
    }
}

fn row(dice: &mut Draws) -> serde_json::Value {
    json!({"text": dice.text(), "n": dice.below(4), "flag": dice.chance(50)})
}
