//! Builds the tree of a `source`, and checks that its clauses go together.

use super::parser::{Built, Node, Rule};
use super::statements::optional_payload;
use super::statements::seconds;
use super::tree::{Name, Source, Watches};
use crate::diagnostic::wording::suggest;
use crate::diagnostic::{Code, Diagnostic};
use whip_core::ir::resources::{Missed, Schedule};

const DAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

struct Clauses<'s> {
    source: Name,
    /// The clauses that have not been taken yet.
    left: Vec<Node<'s>>,
}

impl<'s> Clauses<'s> {
    /// The one clause that starts with any of these keywords.
    fn take(&mut self, keywords: &[Rule]) -> Built<Option<Node<'s>>> {
        let mut found =
            self.left.extract_if(.., |clause| keywords.contains(&clause.first().rule()));
        match (found.next(), found.next()) {
            (Some(first), Some(second)) => {
                let (first, second) = (first.first(), second.first());
                let message = format!("this source already has `{}`", first.text());
                let code = Code::CardinalityConflict;
                Err(Diagnostic::new(code, second.span(), message, "keep one of them"))
            }
            (first, _) => Ok(first),
        }
    }

    fn require(&mut self, keywords: &[Rule], wanted: &str) -> Built<Node<'s>> {
        self.take(keywords)?.ok_or_else(|| {
            let message = format!("the source `{}` lacks a clause", self.source);
            let suggestion = format!("add {wanted}");
            Diagnostic::new(Code::MissingRequirement, self.source.span, message, suggestion)
        })
    }
}

pub(super) fn source(node: &Node) -> Built<Source> {
    let (kind, name) = (node.name(), node.one(Rule::alias).name());
    let left = node.all(Rule::source_clause).collect();
    let mut clauses = Clauses { source: name.clone(), left };
    let watches = match &*kind.text {
        "clock" => clock(&mut clauses)?,
        "file" => file(&mut clauses)?,
        _ => {
            return Err(unknown(
                Code::UnknownProvider,
                &kind,
                "a kind of source",
                &["clock", "file"],
            ));
        }
    };
    let observation = clauses.require(&[Rule::kw_observe], "`observe as NAME`")?.last().name();
    let emit = clauses.require(&[Rule::kw_emit], "`emit SIGNAL { … }`")?;
    if let Some(extra) = clauses.left.first().map(Node::first) {
        let message = format!("a {kind} source takes no `{}`", extra.text());
        return Err(Diagnostic::new(Code::IncompatibleClause, extra.span(), message, "remove it"));
    }
    let signal = emit.one(Rule::path).to_name();
    let payload = optional_payload(&emit, signal.span)?;
    Ok(Source { name, watches, observation, signal, payload })
}

fn file(clauses: &mut Clauses) -> Built<Watches> {
    let place =
        clauses.require(&[Rule::kw_path, Rule::kw_watch], "`path \"FILE\"` or `watch \"GLOB\"`")?;
    let dedup = clauses.take(&[Rule::kw_dedup])?.map(|clause| clause.last().last().to_name());
    let text = place.last().to_name().text;
    Ok(match place.first().rule() {
        Rule::kw_path => Watches::Lines { path: text, dedup },
        _ => Watches::Files { glob: text, dedup },
    })
}

fn clock(clauses: &mut Clauses) -> Built<Watches> {
    let when = clauses.require(&[Rule::kw_every, Rule::kw_at], "`every 5m` or `at 09:00`")?;
    let policy = match when.first().rule() {
        Rule::kw_at => clauses.take(&[Rule::kw_missed])?,
        _ => {
            let wanted = "`missed skip`, `missed coalesce` or `missed catch_up limit N`";
            Some(clauses.require(&[Rule::kw_missed], wanted)?)
        }
    };
    Ok(Watches::Clock {
        schedule: schedule(&when)?,
        timezone: clauses.take(&[Rule::kw_timezone])?.map(|clause| clause.last().to_name()),
        missed: policy.map_or(Ok(Missed::Skip), |clause| missed(&clause.last()))?,
    })
}

fn schedule(clause: &Node) -> Built<Schedule> {
    let value = clause.last();
    if value.rule() == Rule::delay {
        return Ok(Schedule::Every { seconds: seconds(&value)? });
    }
    let parts: Vec<u8> = value.text().split(':').filter_map(|part| part.parse().ok()).collect();
    let [hour @ ..24, minute @ ..60] = parts[..] else {
        let message = format!("`{}` is not a time of day", value.text());
        let suggestion = "write one from `00:00` to `23:59`";
        return Err(Diagnostic::new(Code::InvalidLiteral, value.span(), message, suggestion));
    };
    let weekdays = match clause.find(Rule::name).map(|day| day.to_name()) {
        None => Vec::new(),
        Some(day) if &*day.text == "day" => (1..=7).collect(),
        Some(day) if &*day.text == "weekday" => (1..=5).collect(),
        Some(day) => match DAYS.into_iter().zip(1..).find(|(known, _)| *known == &*day.text) {
            Some((_, number)) => vec![number],
            None => {
                let known = [&["day", "weekday"], &DAYS[..]].concat();
                return Err(unknown(Code::UnknownOption, &day, "a day", &known));
            }
        },
    };
    Ok(Schedule::At { hour, minute, weekdays })
}

fn missed(value: &Node) -> Built<Missed> {
    match value.text() {
        "skip" => Ok(Missed::Skip),
        "coalesce" => Ok(Missed::Coalesce),
        _ if value.rule() == Rule::int => match value.to_count()? {
            0 => {
                let (message, suggestion) = ("a limit of 0 admits nothing", "give at least 1");
                Err(Diagnostic::new(Code::InvalidClauseValue, value.span(), message, suggestion))
            }
            limit => Ok(Missed::CatchUp { limit }),
        },
        _ => {
            let known = ["skip", "coalesce", "catch_up limit N"];
            Err(unknown(Code::UnknownOption, &value.to_name(), "a policy for missed times", &known))
        }
    }
}

fn unknown(code: Code, name: &Name, what: &str, known: &[&str]) -> Diagnostic {
    let message = format!("`{name}` is not {what}");
    Diagnostic::new(code, name.span, message, suggest(&name.text, known, ""))
}
