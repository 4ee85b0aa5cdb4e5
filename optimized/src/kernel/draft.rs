//! Evaluates a block into the changes that it would make, without making them.

use crate::compile::{Record, Rule, Site, Statement};
use crate::evaluate::Scope;
use crate::history::History;
use crate::node::Node;
use crate::store::{Place, RelationId};
use crate::value::compare::{Digest, hash_row};
use crate::value::fit::{assemble, fit, fit_row};
use std::ops::Range;
use whip_core::Text;
use whip_core::event::Fault;
use whip_core::ir::{self, BlockId, Program, Target};
use whip_core::state::{EffectId, FactId, Requested, Terminal};
use whip_core::time::{Millis, NANOS_PER_MILLI};
use whip_core::value::Value;

/// One serves a whole step, so that a firing allocates nothing.
#[derive(Default)]
pub(super) struct Draft<'a> {
    /// The rows of `records`, end to end.
    pub cells: Vec<Value>,
    pub records: Vec<Drafted>,
    /// Patterns.
    pub consumes: Vec<usize>,
    pub requests: Vec<Requested>,
    pub settlements: Vec<Settlement<'a>>,
    pub armed: Vec<BlockId>,
    pub terminal: Option<Terminal>,
}

/// An effect of the firing that is to settle once the commit is applied.
pub(super) enum Settlement<'a> {
    Cancel(&'a [ir::Site]),
    Resolve { site: ir::Site, fails: bool, value: Value },
}

pub(super) struct Drafted {
    pub relation: RelationId,
    pub cells: Range<usize>,
    pub digest: Digest,
}

/// What a block's statements read.
pub(super) struct Setting<'a, 'b> {
    pub rule: &'a Rule,
    pub scope: Scope<'b>,
    pub tuple: &'b [Place],
    pub history: &'b History,
    pub last_effect: EffectId,
    pub now: Millis,
}

/// `discard`: the first fault, and its subject.
pub(super) type Spoiled = Box<(Fault, Text)>;

impl<'a> Draft<'a> {
    #[inline]
    pub(super) fn evaluate(
        &mut self,
        block: BlockId,
        setting: &Setting<'a, '_>,
    ) -> Result<(), Spoiled> {
        self.cells.clear();
        self.records.clear();
        self.consumes.clear();
        self.requests.clear();
        self.settlements.clear();
        self.armed.clear();
        self.terminal = None;
        self.statements(&setting.rule.body.blocks[block as usize].statements, setting)
    }

    fn statements(
        &mut self,
        statements: &'a [Statement],
        setting: &Setting<'a, '_>,
    ) -> Result<(), Spoiled> {
        let scope = &setting.scope;
        for statement in statements {
            match statement {
                Statement::Record(record) => {
                    let class = &scope.world.relations[record.relation].name;
                    self.record(record, &setting.rule.program, scope).map_err(about(class))?;
                }
                Statement::Consume(pattern) => self.consumes.push(*pattern),
                Statement::Request(site) => {
                    let site = &setting.rule.body.sites[*site as usize];
                    self.request(site, setting).map_err(about(&site.request.kind))?;
                }
                Statement::Cancel(sites) => self.settlements.push(Settlement::Cancel(sites)),
                Statement::Resolve { site, fails, value } => {
                    let value = limited(scope, value).map_err(|fault| (fault, "resolve".into()))?;
                    self.settlements.push(Settlement::Resolve {
                        site: *site,
                        fails: *fails,
                        value,
                    });
                }
                Statement::Arm(block) => self.armed.push(*block),
                Statement::Branch(arms) => {
                    if let Some((_, chosen)) = arms.iter().find(|(guard, _)| scope.holds(guard)) {
                        self.statements(chosen, setting)?;
                    }
                }
                Statement::Terminal { ending, name, payload, contract } => {
                    let fitted = |payload| fit(&setting.rule.program, contract, &payload);
                    let payload = scope.owned(payload).and_then(fitted).map_err(about(name))?;
                    self.terminal.get_or_insert(Terminal {
                        ending: *ending,
                        name: name.clone(),
                        payload,
                    });
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn record(&mut self, record: &Record, program: &Program, scope: &Scope) -> Result<(), Fault> {
        let start = self.cells.len();
        self.cells.resize_with(start + record.width, Value::default);
        let row = &mut self.cells[start..];
        for (column, value) in &record.given {
            row[*column] = scope.owned(value)?;
        }
        fit_row(program, &record.declared, row)?;
        if !record.is_in_place {
            let whole = Value::Object(assemble(&record.declared, row));
            self.cells.splice(start.., scope.world.relations[record.relation].to_row(&whole));
        }
        let digest = Digest::new(hash_row(&self.cells[start..]));
        self.records.push(Drafted {
            relation: record.relation,
            cells: start..self.cells.len(),
            digest,
        });
        Ok(())
    }

    #[inline(never)]
    fn request(&mut self, site: &Site, setting: &Setting) -> Result<(), Fault> {
        let (rule, scope, request) = (setting.rule, &setting.scope, &site.request);
        let target = match (&site.agent, &request.target) {
            (Some(agent), _) => match scope.owned(agent)? {
                Value::String(name) if rule.program.agents.contains_key(&name) => Some(name),
                _ => return Err(Fault::WrongOperand),
            },
            (None, Target::Named(name)) => Some(name.clone()),
            (None, _) => None,
        };
        let input = limited(scope, &site.input)?;
        let due = match site.due.as_ref().map(|due| scope.owned(due)).transpose()? {
            Some(Value::Duration(delay)) => Some(after(setting.now, delay.nanos())),
            Some(Value::Time(time)) => Some(after(0, time.nanos())),
            Some(_) => return Err(Fault::WrongOperand),
            None => None,
        };
        let facts: Vec<FactId> = setting.tuple.iter().map(|place| place.id).collect();
        self.requests.push(Requested {
            id: setting.last_effect + self.requests.len() as EffectId + 1,
            site: request.site,
            key: setting.history.key(rule.epoch, &rule.name, &facts, request.site),
            kind: request.kind.clone(),
            target,
            input,
            due,
            deadline: deadline_from(setting.now, request),
        });
        Ok(())
    }
}

fn limited(scope: &Scope, node: &Node) -> Result<Value, Fault> {
    Some(scope.owned(node)?).filter(Value::within_limits).ok_or(Fault::TooLarge)
}

fn about(subject: &Text) -> impl FnOnce(Fault) -> Spoiled {
    move |fault| Box::new((fault, subject.clone()))
}

pub(super) fn deadline_from(now: Millis, request: &ir::Request) -> Option<Millis> {
    request.timeout_seconds.map(|seconds| after(now, i128::from(seconds) * 1000 * NANOS_PER_MILLI))
}

/// Rounds up to a millisecond, and saturates.
fn after(start: Millis, nanos: i128) -> Millis {
    let millis = i128::from(start) - (-nanos).div_euclid(NANOS_PER_MILLI);
    millis.clamp(Millis::MIN.into(), Millis::MAX.into()) as Millis
}
