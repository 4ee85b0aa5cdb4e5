//! The parts of the language that an implementation may lack. `docs/implementer/cases.md` lists them.

use Feature::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use whip_core::catalogue::Kind;
use whip_core::command::Command;
use whip_core::ir::{
    ArithmeticOp, Expr, Field, Fold, Program, Request, Rule, Source, Statement, Trigger, Type,
};
use whip_core::value::Value;

macro_rules! features {
    ($($variant:ident $name:literal $description:literal)*) => {
        /// What has no feature is the base, which every implementation has: classes of ints, strings,
        /// bools, nulls, literals and bare enums, tables, rules with one pattern at most,
        /// comparisons, logic, `record`, `done`, `case`, terminals, and the commands `start` and
        /// `step`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Feature {
            $(#[doc = $description] $variant,)*
        }

        impl Feature {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub fn description(self) -> &'static str {
                match self {
                    $(Self::$variant => $description,)*
                }
            }
        }
    };
}

features! {
    Joins "joins" "Rules with more than one pattern"
    Queries "queries" "`count`, `exists` and `empty` over facts or effects"
    Arithmetic "arithmetic" "`+`, `-`, `*` and `/`"
    Rounding "rounding" "`%`, `floor` and `round`"
    Aggregates "aggregates" "`sum`, `min` and `max` over facts"
    Floats "floats" "Floats, and division, which can give one"
    TimeValues "time-values" "Times and durations"
    Templates "templates" "Text with values filled in"
    Collections "collections" "Arrays, maps and `json`, with indexing, `in` and lengths"
    Variants "variants" "Enum variants with fields, and conditional fields"
    Inputs "inputs" "Reading an input that is no fact"
    Assertions "assertions" "`assert`"
    Effects "effects" "Requests and their outcomes: `after`, `cancel`, `on failure`"
    LateHandlers "late-handlers" "A block for a failure that may be armed later than its effect is requested, or never"
    Timers "timers" "Due times, timeouts and `tick`"
    Agents "agents" "Turns, capacity and `is available`"
    Scopes "scopes" "Internal effects, `resolve` and `quiet`: typed actions and flows"
    Regions "regions" "`during` and `until`"
    Notices "notices" "Milestones and `notify`"
    Coercions "coercions" "`coerce`, `decide` and `prompt`"
    FanOut "fan-out" "`-> each` on a model call"
    Children "children" "`invoke`"
    Inbox "inbox" "Questions to a person"
    Trackers "trackers" "Issues, and their claims"
    Coordination "coordination" "Leases, counters and ledgers"
    Signals "signals" "Signals and their sources"
    Channels "channels" "Messages, sent and received"
    Exec "exec" "`exec`"
    Files "files" "File stores"
    Packages "packages" "Third-party packages and their capabilities"
    Admission "admission" "Facts from outside: `admit` and `withdraw`"
    Pause "pause" "`pause`, `resume`, and `cancel` of an instance"
    Retry "retry" "`retry`, and runs that are lost"
    Timelines "timelines" "`checkpoint`, `restore` and `fork`"
    Revisions "revisions" "`revise`"
    StaticChecks "static-checks" "Rejecting a wrong program, and warning of a doubtful one"
    Compile "compile" "Giving the IR of a program"
    Policies "policies" "Information-flow policies"
    TestBlocks "test-blocks" "`test` blocks and `whip test`"
}

impl Feature {
    /// Whether a kernel has only to request and settle effects for it, or nothing to do at all.
    /// Behind an adapter, our compiler, runtime and providers do the rest.
    pub fn is_outside_the_kernel(self) -> bool {
        let services =
            [Coercions, FanOut, Children, Inbox, Trackers, Coordination, Signals, Channels];
        services.contains(&self) || [Exec, Files, Packages, Policies, TestBlocks].contains(&self)
    }
}

/// What a kernel needs to carry out a command, or to refuse it. A revision's program is included.
pub fn of_command(command: &Command) -> BTreeSet<Feature> {
    match command {
        Command::Start { .. } | Command::Step { .. } => [].into(),
        Command::Claim { .. } | Command::Block { .. } | Command::Settle { .. } => [Effects].into(),
        Command::Lose { .. } | Command::Retry { .. } => [Effects, Retry].into(),
        Command::Tick { .. } => [Timers].into(),
        Command::Admit { .. } | Command::Withdraw { .. } => [Admission].into(),
        Command::Notify { .. } => [Effects, Notices].into(),
        Command::Assert => [Assertions].into(),
        Command::Pause | Command::Resume | Command::Cancel => [Pause].into(),
        Command::CancelFiring { .. } => [Effects, Pause].into(),
        Command::Checkpoint { .. } | Command::Restore { .. } | Command::Fork { .. } => {
            [Timelines].into()
        }
        Command::Revise { program, .. } => &of_program(program) | &[Revisions].into(),
    }
}

#[derive(Debug, thiserror::Error)]
#[error("no feature is named `{0}` (known: {known})", known = known_names())]
pub struct UnknownFeature(String);

fn known_names() -> String {
    Feature::ALL.iter().map(|feature| feature.name()).collect::<Vec<_>>().join(", ")
}

impl FromStr for Feature {
    type Err = UnknownFeature;

    fn from_str(name: &str) -> Result<Self, UnknownFeature> {
        let found = Self::ALL.iter().find(|feature| feature.name() == name);
        found.copied().ok_or_else(|| UnknownFeature(name.into()))
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name())
    }
}

impl Serialize for Feature {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Feature {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        String::deserialize(source)?.parse().map_err(de::Error::custom)
    }
}

/// How the names of the runtime's facts begin, for those that need no effect of a known kind.
const OTHER_FACTS: &[(&str, Feature)] = &[
    ("effect.", Effects),
    ("workflow.milestone", Notices),
    ("progression.region.", Regions),
    ("human.", Inbox),
    ("tracker.", Trackers),
    ("signal.", Signals),
    ("message.", Channels),
];

fn of_kind(kind: Kind) -> Feature {
    kind.service().feature().parse().expect("a test shows that each service has its feature")
}

/// Everything in the program and in its children counts, whether or not a run reaches it.
pub fn of_program(program: &Program) -> BTreeSet<Feature> {
    let mut used = Used::default();
    used.program(program);
    used.0
}

#[derive(Default)]
struct Used(BTreeSet<Feature>);

impl Used {
    fn add(&mut self, features: &[Feature]) {
        self.0.extend(features);
    }

    fn add_if(&mut self, is_used: bool, feature: Feature) {
        self.0.extend(is_used.then_some(feature));
    }

    fn program(&mut self, program: &Program) {
        program.classes.values().for_each(|class| self.fields(&class.fields));
        for fields in program.enums.values().flatten().flat_map(|variant| &variant.fields) {
            self.add(&[Variants]);
            self.fields(fields);
        }
        let contracts = program.inputs.iter().chain(&program.outputs).chain(&program.failures);
        contracts.for_each(|contract| self.ty(&contract.ty));
        for assertion in &program.assertions {
            self.add(&[Assertions]);
            self.expr(&assertion.condition);
        }
        self.add_if(!program.resources.signals.is_empty(), Signals);
        program.rules.iter().for_each(|rule| self.rule(rule));
        program.children.values().for_each(|child| self.program(child));
    }

    fn fields(&mut self, fields: &[Field]) {
        for field in fields {
            self.add_if(field.when.is_some(), Variants);
            self.ty(&field.ty);
        }
    }

    fn ty(&mut self, ty: &Type) {
        match ty {
            Type::Float => self.add(&[Floats]),
            Type::Time | Type::Duration => self.add(&[TimeValues]),
            Type::Json => self.add(&[Collections]),
            Type::Array(item) | Type::Map(item) => {
                self.add(&[Collections]);
                self.ty(item);
            }
            Type::Union(members) => members.iter().for_each(|member| self.ty(member)),
            Type::Null | Type::Bool | Type::Int | Type::String => {}
            Type::Literal(_) | Type::Class(_) | Type::Enum(_) => {}
        }
    }

    fn fact(&mut self, name: &str) {
        if let Some((_, feature)) = OTHER_FACTS.iter().find(|(start, _)| name.starts_with(start)) {
            return self.add(&[*feature]);
        }
        let Some((prefix, _)) = name.rsplit_once('.') else { return };
        // If several kinds leave this fact, only the request can tell which is meant.
        let mut kinds = Kind::ALL.iter().filter(|kind| *kind.family().prefix == *prefix);
        if let (Some(kind), None) = (kinds.next(), kinds.next()) {
            self.add(&[Effects, of_kind(*kind)]);
        }
    }

    fn rule(&mut self, rule: &Rule) {
        self.add_if(rule.patterns.len() > 1, Joins);
        self.add_if(rule.has_late_handler(), LateHandlers);
        rule.patterns.iter().for_each(|pattern| self.fact(&pattern.fact));
        rule.guards.iter().for_each(|guard| self.expr(guard));
        for statement in rule.statements() {
            statement.expressions().into_iter().for_each(|expr| self.expr(expr));
            match statement {
                Statement::Record { class, .. } => self.fact(class),
                Statement::Request(request) => self.request(request),
                Statement::Resolve(_) => self.add(&[Scopes]),
                Statement::Await(inner) => self.add(match inner.trigger {
                    Trigger::Outcome { .. } | Trigger::UnhandledFailure => &[Effects],
                    Trigger::Notice { .. } => &[Notices],
                    Trigger::Quiet { .. } => &[Scopes],
                    Trigger::Broken { .. } => &[Regions],
                }),
                Statement::Cancel(_) => self.add(&[Effects]),
                Statement::Consume(_) | Statement::Branch(_) | Statement::Terminal { .. } => {}
            }
        }
    }

    fn request(&mut self, request: &Request) {
        self.add(&[Effects]);
        self.0.extend(request.known_kind().map(of_kind));
        self.ty(&request.output);
        self.add_if(request.is(Kind::Coerce) && request.loaded_class().is_some(), FanOut);
        self.add_if(request.due.is_some() || request.timeout_seconds.is_some(), Timers);
        self.add_if(request.internal, Scopes);
    }

    fn expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Constant(value) => self.value(value),
            Expr::Index(..) | Expr::Array(_) | Expr::In(..) | Expr::Length(_) => {
                self.add(&[Collections])
            }
            Expr::Template(_) => self.add(&[Templates]),
            Expr::Arithmetic(ArithmeticOp::Divide, ..) => self.add(&[Arithmetic, Floats]),
            Expr::Arithmetic(ArithmeticOp::Remainder, ..) | Expr::Round(..) => {
                self.add(&[Arithmetic, Rounding])
            }
            Expr::Aggregate(fold, ..) => {
                self.add(&[Queries, Aggregates]);
                if let Fold::Sum(zero) = fold {
                    self.value(zero);
                }
            }
            Expr::Arithmetic(..) => self.add(&[Arithmetic]),
            Expr::Count(query) => self.add(match query.source {
                Source::Facts(_) => &[Queries],
                Source::Effects(_) => &[Queries, Effects],
            }),
            Expr::Input(_) => self.add(&[Inputs]),
            Expr::Available(_) => self.add(&[Agents]),
            Expr::Effect(_) => self.add(&[Scopes]),
            Expr::Fit(_, ty) => self.ty(ty),
            Expr::Fact(_) | Expr::Row(_) | Expr::Outcome(_) | Expr::Field(..) => {}
            Expr::Object(_) | Expr::Not(_) | Expr::And(_) | Expr::Or(_) | Expr::Compare(..) => {}
        }
        expr.operands().into_iter().for_each(|operand| self.expr(operand));
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::Float(_) => self.add(&[Floats]),
            Value::Time(_) | Value::Duration(_) => self.add(&[TimeValues]),
            Value::Array(items) => {
                self.add(&[Collections]);
                items.iter().for_each(|item| self.value(item));
            }
            Value::Object(object) => object.fields().iter().for_each(|(_, item)| self.value(item)),
            Value::Null | Value::Bool(_) | Value::Int(_) | Value::String(_) => {}
        }
    }
}

#[test]
fn each_kind_of_effect_has_a_feature() {
    for kind in Kind::ALL {
        assert_eq!(of_kind(*kind).name(), kind.service().feature());
    }
}
