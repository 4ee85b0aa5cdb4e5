//! Shrinks a case that a user wrote. An edit changes what is right, so each smaller case gets its
//! expectation from the oracle.

use super::{Pass, changed, edits, reduce};
use crate::campaign::gist;
use crate::expectation::laid_out;
use crate::target::{Budget, Fault};
use serde_json::{Value as Json, json};
use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use whip_conformance::differential::DivergenceKind;
use whip_conformance::interrupt;
use whip_conformance::suite::{Bundle, Entry, Verdict};
use whip_core::command::{Command, Refusal, Reply};
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::kernel::{Inconsistent, Kernel, Sink};
use whip_core::state::{Effect, InstanceStatus, Snapshot};
use whip_reference::Reference;

/// The oracle gives up on the user's own case after so many moves.
const MOST_MOVES: u64 = 20_000;

/// An edit may end a loop's guard. A smaller case has twice the moves of the first, and this many.
const SPARE_MOVES: u64 = 50;

/// The fine edits of a source take memory in the square of its size.
const FINE_BYTES: usize = 8 << 10;

pub type NewOracle = Rc<dyn Fn(Arc<Program>) -> Box<dyn Kernel>>;

pub struct Shrinker<'a> {
    /// Runs a case on these kernels of ours, and gives the `expect` that it meets.
    pub observe: &'a dyn Fn(Entry, NewOracle) -> Result<Json, String>,
    /// Runs a case on the target.
    pub examine: &'a dyn Fn(Entry) -> Verdict,
    /// Whether the target's choices go unseen, so that a case must end alike in any order.
    pub is_opaque: bool,
    pub runs: u64,
}

pub struct Shrunk {
    pub bundle: Bundle,
    /// What the target does wrong in it.
    pub problem: String,
    pub runs: u64,
}

#[derive(Clone, PartialEq)]
struct Draft {
    sources: Vec<String>,
    description: Json,
    files: Vec<(std::path::PathBuf, Vec<u8>)>,
}

impl Shrinker<'_> {
    /// Gives `None` if the target passes the case. After a signal it gives the smallest so far.
    pub fn shrink(&self, given: &Bundle) -> Result<Option<Shrunk>, String> {
        let description = whip_core::document::value(&given.json)?;
        let first =
            Draft { sources: given.sources.clone(), description, files: given.files.clone() };
        let (bundle, moves) = self.judged(given, &first, MOST_MOVES)?;
        let problem = match (self.examine)(Entry::try_from(bundle.clone())?) {
            Verdict::Failed(problem) => problem.problem,
            Verdict::Skipped(why) => return Err(format!("the target cannot run the case: {why}")),
            _ => return Ok(None),
        };
        let refusal =
            |bundle: &Bundle| Entry::try_from(bundle.clone()).ok()?.case.description.expect.error;
        let (wanted, refused, budget) = (fault(&problem), refusal(&bundle), Budget::new(self.runs));
        let mut best = Shrunk { bundle, problem, runs: 1 };
        let mut fails = |_: &Draft, draft: &Draft| {
            let judged = self.judged(given, draft, 2 * moves + SPARE_MOVES).ok();
            let Some((bundle, _)) = judged.filter(|it| refusal(&it.0) == refused) else {
                return false;
            };
            let mut seen = String::new();
            let shows = budget.shows(&wanted, || {
                best.runs += 1;
                let entry = Entry::try_from(bundle.clone()).ok()?;
                let Verdict::Failed(problem) = (self.examine)(entry) else { return None };
                seen = problem.problem;
                Some(fault(&seen))
            });
            if shows {
                (best.bundle, best.problem) = (bundle, seen);
            }
            shows
        };
        let coarse: [Pass<Draft>; 3] = [
            |draft| with_sources(draft, |source| vec![plain(source)]),
            smaller_descriptions,
            |draft| with_sources(draft, edits::without_runs),
        ];
        let fine: [Pass<Draft>; 7] = [
            |draft| with_sources(draft, as_service),
            |draft| with_sources(draft, edits::without_runs),
            |draft| {
                with_sources(draft, |it| {
                    if it.len() > 8 * FINE_BYTES { vec![] } else { edits::without_lines(it, 1) }
                })
            },
            smaller_descriptions,
            fewer_files,
            smaller_together,
            |draft| {
                with_sources(
                    draft,
                    |it| if it.len() > FINE_BYTES { vec![] } else { edits::smaller(it) },
                )
            },
        ];
        interrupt::catch(|| {
            let rough = reduce(first, &coarse, &mut fails, &|| budget.is_spent());
            reduce(rough, &fine, &mut fails, &|| budget.is_spent())
        });
        Ok(Some(best))
    }

    /// The case with the oracle's expectation, and how many moves the oracle made.
    fn judged(
        &self,
        given: &Bundle,
        draft: &Draft,
        most_moves: u64,
    ) -> Result<(Bundle, u64), String> {
        let bundle = |description: &Json| Bundle {
            name: given.name.clone(),
            json: laid_out(description),
            sources: draft.sources.clone(),
            files: draft.files.clone(),
        };
        let mut description = draft.description.clone();
        let as_written = bundle(&description);
        // The oracle follows a recording as it runs, and the limits of its steps bound it.
        if Entry::try_from(as_written.clone())?.case.recording().is_some() {
            return Ok((as_written, 0));
        }
        let observed = |takes_last| {
            let left = Rc::new(Cell::new(most_moves));
            let fuel = left.clone();
            let oracle: NewOracle = Rc::new(move |program| {
                Box::new(Bounded {
                    oracle: Reference::new(program),
                    fuel: fuel.clone(),
                    takes_last,
                })
            });
            let seen = (self.observe)(Entry::try_from(as_written.clone())?, oracle);
            match left.get() {
                0 => Err(format!("the case does not come to rest in {most_moves} moves")),
                left => seen.map(|seen| (seen, most_moves - left)),
            }
        };
        let (expect, moves) = observed(false)?;
        if self.is_opaque && expect.get("status").is_some() && observed(true)?.0 != expect {
            return Err(
                "the case's ending depends on an order that an implementation may choose".into()
            );
        }
        description["expect"] = expect;
        Ok((bundle(&description), moves))
    }
}

/// Two failures are alike if their first words are, such as `facts` or an adapter's cause.
fn fault(problem: &str) -> Fault {
    let line = problem.lines().next().unwrap_or_default();
    let (head, rest) = line.split_once(": ").unwrap_or((line, ""));
    // Of a rejection's list of codes, only the first must stay.
    let mut symptom =
        head.split([',', ']']).next().unwrap_or(head).replace(|it: char| it.is_ascii_digit(), "");
    // A command that fails is named with its words, which hold an instance's id.
    if let Some(command) = head.strip_prefix('`') {
        let name = command.split([' ', '`']).next().unwrap_or_default();
        symptom =
            format!("{name} {} {}", gist(head), gist(rest.rsplit(": ").next().unwrap_or(rest)));
    }
    let hangs = head == "hang" || head.contains("gave no answer");
    let kind = if hangs { DivergenceKind::Unanswered } else { DivergenceKind::Difference };
    Fault::new(kind, symptom, "")
}

fn with_sources(draft: &Draft, edit: fn(&str) -> Vec<String>) -> Vec<Draft> {
    let of_one = |at: usize| {
        let sources =
            edit(&draft.sources[at]).into_iter().filter(move |it| *it != draft.sources[at]);
        sources.map(move |source| changed(draft, |it| it.sources[at] = source))
    };
    (0..draft.sources.len()).flat_map(of_one).collect()
}

/// The source as the edits expect one: with no comment, tab, carriage return or empty line.
fn plain(source: &str) -> String {
    let (mut is_quoted, mut text) = (false, String::new());
    for line in whip_core::document::split_lines(source.trim_start_matches('\u{feff}')) {
        let (mut end, mut is_escaped) = (line.len(), false);
        for (at, next) in line.char_indices() {
            if !is_quoted && (next == '#' || line[at..].starts_with("//")) {
                end = at;
                break;
            }
            is_quoted ^= next == '"' && !is_escaped;
            is_escaped = next == '\\' && !is_escaped;
        }
        let code = line[..end].replace('\t', "  ");
        text.extend(Some(code.trim_end()).filter(|it| !it.is_empty()).map(|it| format!("{it}\n")));
    }
    text
}

/// A service needs no terminal, so the rule that has one can then go.
fn as_service(source: &str) -> Vec<String> {
    let is_plain = !source.contains("@service");
    Vec::from_iter(is_plain.then(|| source.replacen("workflow ", "@service workflow ", 1)))
}

fn smaller_together(draft: &Draft) -> Vec<Draft> {
    let is_small = draft.sources.concat().len() <= FINE_BYTES;
    let sources = if is_small { edits::smaller_together(&draft.sources) } else { vec![] };
    sources.into_iter().map(|sources| Draft { sources, ..draft.clone() }).collect()
}

fn fewer_files(draft: &Draft) -> Vec<Draft> {
    let without_file = |at| changed(draft, |it| drop(it.files.remove(at)));
    let without_last = (draft.sources.len() > 1).then(|| {
        changed(draft, |it| {
            it.sources.pop();
            it.description
                .get_mut("programs")
                .into_iter()
                .for_each(|n| *n = json!(it.sources.len()));
        })
    });
    (0..draft.files.len()).map(without_file).chain(without_last).collect()
}

fn smaller_descriptions(draft: &Draft) -> Vec<Draft> {
    let mut drafts = vec![];
    // What must hold after each command forbids nearly every other edit.
    let unchecked = changed(draft, |it| {
        let commands = it.description.get_mut("schedule").and_then(Json::as_array_mut);
        let commands = commands.into_iter().flatten().filter_map(Json::as_object_mut);
        commands.for_each(|command| drop(command.remove("then")));
    });
    drafts.extend(Some(unchecked).filter(|it| it != draft));
    // A script's line and a command go whole, but an input may lose any part.
    for (key, depth) in [("schedule", 1), ("script", 1), ("switches_off", 1), ("input", usize::MAX)]
    {
        let smaller = smaller_values(&draft.description[key], depth).into_iter();
        drafts.extend(smaller.map(|value| changed(draft, |it| it.description[key] = value)));
    }
    drafts
}

/// Each without some items or one field, down to `depth`.
fn smaller_values(value: &Json, depth: usize) -> Vec<Json> {
    let mut smaller = vec![];
    match value {
        _ if depth == 0 => {}
        Json::Array(items) => {
            let mut sizes = Vec::from([2, 8, 64].map(|parts| items.len() / parts + 1));
            sizes.dedup();
            for size in sizes {
                let without =
                    |at: usize| [&items[..at], &items[items.len().min(at + size)..]].concat();
                smaller.extend((0..items.len()).step_by(size).rev().map(without).map(Json::Array));
            }
            for (at, item) in items.iter().enumerate().take(8) {
                let inner = smaller_values(item, depth - 1).into_iter();
                smaller.extend(inner.map(|less| changed(value, |it| it[at] = less)));
            }
        }
        Json::Object(fields) => {
            for (name, field) in fields {
                smaller.push(Json::Object(changed(fields, |it| drop(it.remove(name)))));
                let inner = smaller_values(field, depth - 1).into_iter();
                smaller.extend(inner.map(|less| changed(value, |it| it[name] = less)));
            }
        }
        _ => {}
    }
    smaller
}

/// The oracle, with a bound on its moves that all the instances of a case share.
struct Bounded {
    oracle: Reference,
    fuel: Rc<Cell<u64>>,
    /// Whether it makes the last of the moves that `priority` allows, in place of the first.
    takes_last: bool,
}

impl Kernel for Bounded {
    fn execute(&mut self, command: &Command, sink: &mut dyn Sink) -> Result<Reply, Refusal> {
        let Command::Step { now, limit } = *command else {
            return self.oracle.execute(command, sink);
        };
        interrupt::check();
        // Issues match in filing order, so there is no other.
        let has_choice = self.oracle.program().resources.watched_trackers.is_empty();
        let mut moves = 0;
        while self.takes_last
            && has_choice
            && moves < limit.min(self.fuel.get())
            && let Some(last) = self.oracle.allowed().pop()
        {
            self.oracle.follow(&last, now, sink);
            moves += 1;
        }
        let limit = limit.min(self.fuel.get()) - moves;
        let mut reply = self.oracle.execute(&Command::Step { now, limit }, sink)?;
        if let Reply::Stepped(progress) = &mut reply {
            progress.commits += moves;
            // A discarded firing is no commit, so a step that is cut short takes all that is left.
            let is_cut = !progress.at_rest && limit + moves == self.fuel.get();
            self.fuel.update(|fuel| if is_cut { 0 } else { fuel.saturating_sub(progress.commits) });
        }
        match self.fuel.get() {
            0 => Err(Refusal::Diverged { report: "it runs too long".into() }),
            _ => Ok(reply),
        }
    }

    fn replay(&mut self, event: &Event) -> Result<(), Inconsistent> {
        self.oracle.replay(event)
    }

    fn status(&self) -> Option<InstanceStatus> {
        self.oracle.status()
    }

    fn pending(&self) -> Vec<Effect> {
        self.oracle.pending()
    }

    fn export(&self) -> Option<Snapshot> {
        self.oracle.export()
    }

    fn import(&mut self, snapshot: &Snapshot) -> Result<(), Inconsistent> {
        self.oracle.import(snapshot)
    }
}

#[test]
fn a_plain_source_keeps_what_is_in_its_strings() {
    let source = "\u{feff}# a \"{\r\n\r\nclass A {\r\n\ts \"\\\"#//\" // it's {\r\n}";
    assert_eq!(plain(source), "class A {\n  s \"\\\"#//\"\n}\n");
}
