//! Evaluates a block into the changes that it would make, without making them.

use super::Instance;
use crate::arena::Place;
use crate::compile::{Record, Rule, Site, Statement};
use crate::node::Node;
use crate::store::{Column, RelationId, Scope};
use crate::value::fit::{assemble, conform, fit, fit_row, fits_unchanged, payload_bytes};
use crate::value::word::{Pool, Word};
use std::ops::Range;
use whip_core::Text;
use whip_core::event::Fault;
use whip_core::ir::{self, BlockId, Program, Target};
use whip_core::state::{EffectId, FactId, Requested, Terminal};
use whip_core::time::{Millis, NANOS_PER_MILLI};
use whip_core::value::Value;

/// The changes that a block would make. One draft is reused for a whole step, so that a firing
/// allocates nothing.
#[derive(Default)]
pub(super) struct Draft<'a> {
    pub records: Records,
    /// The positions of the patterns whose facts are consumed.
    pub consumes: Vec<usize>,
    pub requests: Vec<Requested>,
    pub settlements: Vec<Settlement<'a>>,
    pub armed: Vec<BlockId>,
    pub terminal: Option<Terminal>,
    /// Whether the block may have done more than record and consume.
    pub is_complex: bool,
}

/// An effect of the firing that is to settle once the commit is applied.
pub(super) enum Settlement<'a> {
    Cancel(&'a [ir::Site]),
    Resolve { site: ir::Site, fails: bool, value: Value },
}

/// What a block's statements read.
pub(super) struct BlockContext<'a, 'b> {
    pub rule: &'a Rule,
    pub scope: Scope<'b>,
    pub tuple: &'b [Place],
    pub instance: &'b Instance,
    pub now: Millis,
}

/// `discard`: the first fault, its subject, and the position of its statement.
pub(super) type BlockFault = Box<(Fault, Text, u32)>;

impl<'a> Draft<'a> {
    #[inline(always)]
    pub(super) fn evaluate(
        &mut self,
        block: BlockId,
        context: &BlockContext<'a, '_>,
    ) -> Result<(), BlockFault> {
        self.records.clear();
        self.consumes.clear();
        if std::mem::take(&mut self.is_complex) {
            self.requests.clear();
            self.settlements.clear();
            self.armed.clear();
            self.terminal = None;
        }
        self.statements(&context.rule.body.blocks[block as usize].statements, context)
    }

    #[inline(always)]
    fn statements(
        &mut self,
        statements: &'a [Statement],
        context: &BlockContext<'a, '_>,
    ) -> Result<(), BlockFault> {
        let scope = &context.scope;
        for statement in statements {
            match statement {
                Statement::Record(record) => {
                    let class = |fault| {
                        let name = &scope.store.relations[record.relation].name;
                        about(name, statement, context.rule)(fault)
                    };
                    self.records.add(record, &context.rule.program, scope).map_err(class)?;
                }
                Statement::Consume(pattern) => self.consumes.push(*pattern),
                other => self.complex_statement(other, context)?,
            }
        }
        Ok(())
    }

    /// Handles every statement but `record` and `done`. It is not inlined, so that the loop over
    /// those two stays small.
    #[inline(never)]
    fn complex_statement(
        &mut self,
        statement: &'a Statement,
        context: &BlockContext<'a, '_>,
    ) -> Result<(), BlockFault> {
        let scope = &context.scope;
        self.is_complex = true;
        match statement {
            Statement::Record(_) | Statement::Consume(_) => {
                unreachable!("the caller handles these")
            }
            Statement::Request(site) => {
                let site = &context.rule.body.sites[*site as usize];
                self.request(site, context).map_err(about(
                    &site.request.kind,
                    statement,
                    context.rule,
                ))?;
            }
            Statement::Cancel(sites) => self.settlements.push(Settlement::Cancel(sites)),
            Statement::Resolve { site, fails, value } => {
                let value =
                    limited(scope, value).map_err(about("resolve", statement, context.rule))?;
                self.settlements.push(Settlement::Resolve { site: *site, fails: *fails, value });
            }
            Statement::Arm(block) => self.armed.push(*block),
            Statement::Branch(arms) => {
                if let Some((_, chosen)) = arms.iter().find(|(guard, _)| scope.holds(guard)) {
                    self.statements(chosen, context)?;
                }
            }
            Statement::Terminal { ending, name, payload, contract } => {
                let fitted = |payload| fit(&context.rule.program, contract, &payload);
                let payload = scope.owned(payload).and_then(fitted).map_err(about(
                    name,
                    statement,
                    context.rule,
                ))?;
                let terminal = Terminal { ending: *ending, name: name.clone(), payload };
                self.terminal.get_or_insert(terminal);
            }
        }
        Ok(())
    }

    fn request(&mut self, site: &Site, context: &BlockContext) -> Result<(), Fault> {
        let (rule, scope, request) = (context.rule, &context.scope, &site.request);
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
            Some(Value::Duration(delay)) => Some(after(context.now, delay.nanos())),
            Some(Value::Time(time)) => Some(after(0, time.nanos())),
            Some(_) => return Err(Fault::WrongOperand),
            None => None,
        };
        let facts: Vec<FactId> = context.tuple.iter().map(|place| place.id).collect();
        self.requests.push(Requested {
            id: context.instance.effects.last() + self.requests.len() as EffectId + 1,
            site: request.site,
            key: context.instance.history.key(rule.epoch, &rule.name, &facts, request.site),
            kind: request.kind.clone(),
            target,
            input,
            due,
            deadline: deadline_from(context.now, request),
        });
        Ok(())
    }
}

fn limited(scope: &Scope, node: &Node) -> Result<Value, Fault> {
    Some(scope.owned(node)?).filter(Value::within_limits).ok_or(Fault::TooLarge)
}

fn about(subject: &str, statement: &Statement, rule: &Rule) -> impl FnOnce(Fault) -> BlockFault {
    move |fault| Box::new((fault, subject.into(), rule.body.position_of(statement)))
}

pub(super) fn deadline_from(now: Millis, request: &ir::Request) -> Option<Millis> {
    request.timeout_seconds.map(|seconds| after(now, i128::from(seconds) * 1000 * NANOS_PER_MILLI))
}

/// The clock reading that is `nanos` after `start`, rounded up to a millisecond. It saturates.
fn after(start: Millis, nanos: i128) -> Millis {
    let millis = i128::from(start) - (-nanos).div_euclid(NANOS_PER_MILLI);
    millis.clamp(Millis::MIN.into(), Millis::MAX.into()) as Millis
}

/// The rows that a block would record.
#[derive(Default)]
pub(super) struct Records {
    pub rows: Vec<(RelationId, Range<usize>)>,
    /// The cells of all rows, end to end.
    pub words: Vec<Word>,
    /// Computed values, each with its position in `words`. Drafting may not change the pool, so
    /// they get their words only in [`Self::add_to`].
    computed: Vec<(usize, Value)>,
}

impl Records {
    #[inline]
    pub(super) fn clear(&mut self) {
        self.rows.clear();
        self.words.clear();
        if !self.computed.is_empty() {
            self.computed.clear();
        }
    }

    #[inline(always)]
    pub(super) fn add(
        &mut self,
        record: &Record,
        program: &Program,
        scope: &Scope,
    ) -> Result<(), Fault> {
        let start = self.words.len();
        if self.add_directly(record, program, scope).is_none() {
            self.add_fitted(start, record, program, scope)?;
        }
        self.rows.push((record.relation, start..self.words.len()));
        Ok(())
    }

    /// Writes the row word by word. It gives up on anything unusual, and [`Self::add_fitted`] then
    /// starts again and names the fault, if there is one.
    #[inline(always)]
    fn add_directly(&mut self, record: &Record, program: &Program, scope: &Scope) -> Option<()> {
        let mut bytes_left = record.bytes_left;
        for column in record.direct.as_ref()? {
            bytes_left = match column.word(scope, bytes_left) {
                Some((word, left)) => {
                    self.words.push(word);
                    left
                }
                None => self.compute(column, program, bytes_left, scope)?,
            };
        }
        Some(())
    }

    /// Evaluates one field on the general path, and gives the bytes that are left after it.
    #[inline(never)]
    fn compute(
        &mut self,
        column: &Column,
        program: &Program,
        bytes_left: usize,
        scope: &Scope,
    ) -> Option<usize> {
        let (value, ty) = (scope.owned(&column.value).ok()?, &column.ty);
        let left = bytes_left.checked_sub(payload_bytes(&value))?;
        self.push(if fits_unchanged(ty, &value) { value } else { conform(program, ty, &value)? });
        Some(left)
    }

    /// Evaluates and fits the whole row, in place of any cells that were already written from
    /// `start` on.
    #[inline(never)]
    fn add_fitted(
        &mut self,
        start: usize,
        record: &Record,
        program: &Program,
        scope: &Scope,
    ) -> Result<(), Fault> {
        self.words.truncate(start);
        self.computed.truncate(self.computed.partition_point(|(at, _)| *at < start));
        let mut row = vec![Value::Null; record.declared.len()];
        for (column, value) in &record.given {
            let name = &record.declared[*column].name;
            row[*column] = scope.owned(value).map_err(|fault| fault.in_field(name))?;
        }
        fit_row(program, &record.declared, &mut row)?;
        if !record.is_in_place {
            let whole = Value::Object(assemble(&record.declared, row));
            row = scope.store.relations[record.relation].to_row(&whole);
        }
        row.into_iter().for_each(|value| self.push(value));
        Ok(())
    }

    fn push(&mut self, value: Value) {
        self.computed.push((self.words.len(), value));
        self.words.push(Word::NULL);
    }

    /// Puts the computed values in the pool, and their words in `words`. The draft holds them until
    /// [`Self::release_from`].
    #[inline]
    pub(super) fn add_to(&mut self, pool: &mut Pool) {
        for (at, value) in &mut self.computed {
            self.words[*at] = pool.add(std::mem::take(value));
        }
    }

    #[inline]
    pub(super) fn release_from(&self, pool: &mut Pool) {
        self.computed.iter().for_each(|(at, _)| pool.release(self.words[*at]));
    }
}
