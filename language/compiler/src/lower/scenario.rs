//! `test` blocks. Whatever is wrong in one makes that test invalid, and leaves the program alone.

use super::call::effect_kind;
use super::scope::{Context, Scope};
use super::{Lowerer, compare, object};
use crate::declare::builtin;
use crate::diagnostic::Diagnostic;
use crate::syntax::tree::{self, Name, Payload, Test, flow_rule};
use crate::types::{Shape, Type};
use whip_core::catalogue::Kind;
use whip_core::decode;
use whip_core::ir::{self, ArithmeticOp, CompareOp, Expr, Program};
use whip_core::scenario::{Answer, Expectation, Given, Plan, Stub, Surface};
use whip_core::time::{NANOS_PER_MILLI, Time};
use whip_core::value::Value;

/// Only the compiler's own lowerings request these, so a test cannot name them.
const INTERNAL_KINDS: [Kind; 2] = [Kind::Answer, Kind::Scope];

/// Or why the test is invalid.
type Valid<T> = Result<T, String>;

/// The value of a constant expression. A number has no sign, so `0 - 1` counts as one.
fn evaluate(expr: &Expr) -> Valid<Value> {
    match expr {
        Expr::Constant(value) => Ok(value.clone()),
        Expr::Array(items) => items.iter().map(evaluate).collect::<Valid<_>>().map(Value::Array),
        Expr::Object(fields) => {
            let fields = fields.iter().map(|(name, value)| Ok((name.clone(), evaluate(value)?)));
            fields.collect::<Valid<_>>().map(Value::Object)
        }
        Expr::Arithmetic(ArithmeticOp::Subtract, zero, number) => match (&**zero, &**number) {
            (Expr::Constant(Value::Int(0)), Expr::Constant(Value::Int(n))) => Ok(Value::Int(-n)),
            (
                Expr::Constant(Value::Int(0) | Value::Float(0.0)),
                Expr::Constant(Value::Float(n)),
            ) => Ok(Value::Float(0.0 - n)),
            _ => Err(NOT_CONSTANT.into()),
        },
        _ => Err(NOT_CONSTANT.into()),
    }
}

const NOT_CONSTANT: &str = "the values of a given or a stub must be constants";

/// With no `given input`, an input that the workflow reads is null, which its type must allow.
fn left_out(input: &ir::Contract) -> Valid<ir::Contract> {
    match &input.ty {
        ir::Type::Union(members) if members.contains(&ir::Type::Null) => Ok(input.clone()),
        _ => Err(format!("the workflow reads its input `{}`; add `given input`", input.name)),
    }
}

fn explain(Diagnostic { message, suggestion, .. }: &Diagnostic) -> String {
    format!("{message}; {suggestion}")
}

impl Lowerer<'_> {
    pub(crate) fn plan(&mut self, test: &Test, program: &Program) -> Valid<Plan> {
        let of_program = std::mem::take(self.diagnostics);
        let plan = self.unchecked_plan(test, program);
        let of_test = std::mem::replace(self.diagnostics, of_program).into_sorted();
        of_test.iter().find(|found| found.is_error()).map_or(plan, |error| Err(explain(error)))
    }

    fn unchecked_plan(&mut self, test: &Test, program: &Program) -> Valid<Plan> {
        let mut plan = Plan {
            // A test that gives no input starts the workflow without any.
            program: Program { assertions: Vec::new(), inputs: Vec::new(), ..program.clone() },
            input: Value::Object(std::iter::empty::<(&str, _)>().collect()),
            clock: None,
            givens: Vec::new(),
            stubs: Vec::new(),
            steps: test.steps,
            expectations: Vec::new(),
        };
        self.scope = Scope::default();
        (self.scope.context, self.scope.is_test) = (Context::TableRow, true);
        for given in &test.givens {
            self.given(given, program, &mut plan)?;
        }
        plan.stubs = test.stubs.iter().map(|stub| self.stub(stub)).collect::<Valid<_>>()?;
        (self.scope.context, self.scope.is_test) = (Context::Assertion, false);
        for (text, written) in &test.expectations {
            let expectation = self.expectation(written, text, &mut plan.program)?;
            plan.expectations.push((text.clone(), expectation));
        }
        if plan.program.inputs.is_empty() {
            plan.program.inputs.clone_from(&program.inputs);
            let read = plan.program.inputs_read().into_iter().map(left_out);
            plan.program.inputs = read.collect::<Valid<_>>()?;
        }
        Ok(plan)
    }

    fn constant_fields(&mut self, shape: &str, payload: &Payload) -> Valid<Value> {
        evaluate(&object(self.fields(&shape.into(), payload)))
    }

    fn given(&mut self, given: &tree::Given, program: &Program, plan: &mut Plan) -> Valid<()> {
        let misfit = |misfit: decode::Misfit| format!("a given does not fit: {misfit}");
        match given {
            tree::Given::Input(payload) => {
                let own = &self.surroundings.workflows[&program.workflow];
                let input = self
                    .start_input(own, payload)
                    .map_or(Ok(Value::Null), |input| evaluate(&input))?;
                plan.input = decode::input(program, &input.to_plain()).map_err(misfit)?;
                plan.program.inputs.clone_from(&program.inputs);
            }
            tree::Given::Fact(name, payload) | tree::Given::Signal(name, payload) => {
                let is_known = match given {
                    tree::Given::Signal(..) => {
                        self.declarations.check_declared("signal", name, self.diagnostics)
                    }
                    _ => {
                        self.declarations.is_admitted(&name.text)
                            || self.declarations.check_class(name, self.diagnostics)
                    }
                };
                if is_known {
                    let class = name.text.clone();
                    plan.program.classes.entry(class.clone()).or_insert_with(|| self.class(&class));
                    let value = self.constant_fields(&class, payload)?.to_plain();
                    let value =
                        decode::typed(&plan.program, &ir::Type::Class(class.clone()), &value)
                            .map_err(misfit)?;
                    plan.givens.push(Given::Fact { class, value });
                }
            }
            tree::Given::Clock(text) => {
                let time = Time::parse(&text.text).ok_or_else(|| {
                    format!("\"{text}\" is not a time such as \"2030-01-01T09:00:00Z\"")
                })?;
                plan.clock = time.nanos().div_euclid(NANOS_PER_MILLI).try_into().ok();
            }
            tree::Given::Issue(tracker, payload) => {
                let tracker = self.resource("tracker", Some(tracker));
                plan.givens.push(Given::Issue {
                    tracker,
                    fields: self.constant_fields(builtin::NEW_ISSUE, payload)?,
                });
            }
            tree::Given::File { store, path, content } => plan.givens.push(Given::File {
                store: self.resource("file store", Some(store)),
                path: path.text.clone(),
                content: content.text.clone(),
            }),
        }
        Ok(())
    }

    fn stub(&mut self, stub: &tree::Stub) -> Valid<Stub> {
        let tree::Stub { surface, name, outcome, value } = stub;
        // A tool's or a child's agents and coercions are stubbed by their names too.
        let workflows = || self.surroundings.workflows.values();
        let (surface, output) = match &*surface.text {
            "agent" => {
                if !workflows().any(|workflow| workflow.declares_agent(&name.text)) {
                    self.declarations.check_agent(name, self.diagnostics);
                }
                (
                    Surface::Agent,
                    self.anonymous_type(
                        "turn#stub".into(),
                        Shape::of([("summary".into(), Type::String)]),
                    ),
                )
            }
            "coerce" => match self.declarations.coercions.get(&name.text) {
                Some(coercion) => (Surface::Coerce, coercion.output.clone()),
                None if workflows().any(|workflow| workflow.declares_coercion(&name.text)) => {
                    (Surface::Coerce, Type::Any)
                }
                None => return Err(format!("there is no coercion `{name}` to stub")),
            },
            _ => {
                return Err(format!(
                    "`{surface}` cannot be stubbed; write `stub agent` or `stub coerce`"
                ));
            }
        };
        let answer = match (value, &**outcome) {
            (Some(value), _) => Answer::Returns(evaluate(&self.fit(value, &output))?),
            (None, "succeeds") => Answer::Succeeds,
            (None, "fails") => Answer::Fails,
            _ => {
                return Err(format!(
                    "a stub `succeeds`, `fails` or `returns` a value, and `{outcome}` is none of those"
                ));
            }
        };
        Ok(Stub { surface, name: name.text.clone(), answer })
    }

    fn expectation(
        &mut self,
        written: &tree::Expectation,
        text: &whip_core::Text,
        program: &mut Program,
    ) -> Valid<Expectation> {
        let known_kind = |name: &Name| {
            let kind = effect_kind(&name.text);
            let is_known = Kind::of(&kind, None).is_some_and(|it| !INTERNAL_KINDS.contains(&it));
            is_known.then_some(kind).ok_or_else(|| format!("`{name}` is not a kind of effect"))
        };
        Ok(match written {
            tree::Expectation::Completed => Expectation::Completed,
            tree::Expectation::Failed(Some(name))
                if !self.declarations.failures.contains_key(&name.text) =>
            {
                return Err(format!("the workflow has no failure named `{name}`"));
            }
            tree::Expectation::Failed(with) => {
                Expectation::Failed { with: with.as_ref().map(|name| name.text.clone()) }
            }
            tree::Expectation::Fired(name, times) => {
                let mut spellings = [name.text.clone(), flow_rule(&name.text)].into_iter();
                let rule = spellings.find(|spelled| {
                    program.rules.iter().any(|rule| rule.name == *spelled && !rule.table)
                });
                Expectation::Fired {
                    rule: rule.ok_or_else(|| format!("there is no rule `{name}`"))?,
                    times: *times,
                }
            }
            tree::Expectation::Effect { kind, status } => {
                let status = Some(status.text.clone()).filter(|status| &**status != "requested");
                Expectation::Effect { kind: known_kind(kind)?, status }
            }
            tree::Expectation::NoEffect(name) if self.declarations.is_class(&name.text) => {
                let none =
                    tree::Expectation::Facts { name: name.clone(), filter: None, count: Some(0) };
                self.expectation(&none, text, program)?
            }
            tree::Expectation::NoEffect(kind) => Expectation::NoEffect { kind: known_kind(kind)? },
            tree::Expectation::Diagnostic(code) => {
                Expectation::Diagnostic { code: code.text.clone() }
            }
            tree::Expectation::Facts { name, filter, count } => {
                let matching = self.matching(name, filter.as_ref());
                let (op, number) = count.map_or((CompareOp::Greater, 0), |count| {
                    (CompareOp::Equal, count.cast_signed())
                });
                let condition = compare(op, matching, Expr::Constant(Value::Int(number)));
                program.assertions.push(ir::Assertion {
                    text: text.clone(),
                    tags: Vec::new(),
                    description: None,
                    condition,
                });
                Expectation::Assertion(program.assertions.len() - 1)
            }
        })
    }

    /// The number of live facts of a name for which the filter holds.
    fn matching(&mut self, name: &Name, filter: Option<&tree::Expr>) -> Expr {
        let family = name.text.split_once('.').map(|(family, _)| family);
        let is_untyped = family.is_some_and(is_runtime_family);
        let is_typed = self.declarations.is_admitted(&name.text) && &*name.text != builtin::LAPSE
            || !is_untyped && self.declarations.check_class(name, self.diagnostics);
        self.scope.rows.push(if is_typed { Type::Object(name.text.clone()) } else { Type::Any });
        let filter = filter.map(|filter| self.condition(filter));
        self.scope.rows.pop();
        Expr::Count(ir::Query { source: ir::Source::Facts(name.text.clone()), filter }.into())
    }
}

/// Whether the names of some facts that the runtime makes begin with this word.
fn is_runtime_family(word: &str) -> bool {
    let mut of_effects = Kind::ALL.iter().filter_map(|kind| kind.name().split_once('.'));
    ["effect", "progression"].contains(&word) || of_effects.any(|(first, _)| first == word)
}
