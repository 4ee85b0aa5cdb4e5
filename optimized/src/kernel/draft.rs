//! Evaluates a block into the changes that it would make, without making them.

use super::Instance;
use super::step::BlockRun;
use crate::compile::{Rule, Site, Statement};
use crate::store::{Code, RelationId, Row};
use crate::value::fit::fit;
use crate::value::{View, Word};
use smallvec::SmallVec;
use whip_core::Text;
use whip_core::event::Fault;
use whip_core::ir::{self, BlockId, Target};
use whip_core::state::{EffectId, Requested, Terminal};
use whip_core::time::{Millis, NANOS_PER_MILLI};
use whip_core::value::Value;

/// The changes that a block would make. One draft is reused, so that a firing allocates nothing.
#[derive(Default)]
pub(super) struct Draft {
    /// Each record's row. Once the draft is applied, only the new ones are left.
    pub records: Vec<(RelationId, Row)>,
    /// The patterns whose facts are consumed.
    pub consumes: Vec<usize>,
    pub requests: Vec<Requested>,
    pub settlements: Vec<Settlement>,
    pub armed: Vec<BlockId>,
    pub terminal: Option<Terminal>,
    /// Whether the block does more than record and consume.
    pub is_complex: bool,
}

/// An effect of the firing that is to settle once the commit is applied.
pub(super) enum Settlement {
    Cancel(Vec<ir::Site>),
    Resolve { site: ir::Site, fails: bool, value: Value },
}

/// `discard`: the first fault, its subject, and the position of its statement.
pub(super) type BlockFault = (Fault, Text, u32);

impl Instance {
    #[inline(always)]
    pub(super) fn draft_block(
        &mut self,
        run: BlockRun,
        now: Millis,
    ) -> Result<(), Box<BlockFault>> {
        let draft = &mut self.draft;
        draft.records.clear();
        draft.consumes.clear();
        if std::mem::take(&mut draft.is_complex) {
            draft.requests.clear();
            draft.settlements.clear();
            draft.armed.clear();
            draft.terminal = None;
        }
        self.statements(&run.rule.body.blocks[run.block as usize].statements, run.rule, now)
    }

    #[inline(always)]
    fn statements(
        &mut self,
        statements: &[Statement],
        rule: &Rule,
        now: Millis,
    ) -> Result<(), Box<BlockFault>> {
        for statement in statements {
            match statement {
                Statement::Record(record) => match record.evaluate(&mut self.store) {
                    Ok(row) => self.draft.records.push((record.relation, row)),
                    Err(fault) => {
                        let class = &self.store.relations[record.relation].name;
                        return Err(about(class, statement, rule)(*fault));
                    }
                },
                Statement::Consume(pattern) => self.draft.consumes.push(*pattern),
                other => self.other_statement(other, rule, now)?,
            }
        }
        Ok(())
    }

    /// It is not inlined, so that the loop over `record` and `done` stays small.
    #[inline(never)]
    fn other_statement(
        &mut self,
        statement: &Statement,
        rule: &Rule,
        now: Millis,
    ) -> Result<(), Box<BlockFault>> {
        self.draft.is_complex |= !matches!(statement, Statement::Branch(_));
        match statement {
            Statement::Record(_) | Statement::Consume(_) => {
                unreachable!("the caller handles these")
            }
            Statement::Request(site) => {
                let site = &rule.body.sites[*site as usize];
                self.request(site, rule, now).map_err(about(
                    &site.request.kind,
                    statement,
                    rule,
                ))?;
            }
            Statement::Cancel(sites) => {
                self.draft.settlements.push(Settlement::Cancel(sites.clone()))
            }
            Statement::Resolve { site, fails, value } => {
                let value = self.limited(value).map_err(about("resolve", statement, rule))?;
                self.draft.settlements.push(Settlement::Resolve {
                    site: *site,
                    fails: *fails,
                    value,
                });
            }
            Statement::Arm(block) => self.draft.armed.push(*block),
            Statement::Branch(arms) => {
                if let Some((_, chosen)) =
                    arms.iter().find(|(guard, _)| guard.holds(&mut self.store))
                {
                    self.statements(chosen, rule, now)?;
                }
            }
            Statement::Terminal { ending, name, payload, contract } => {
                let fitted = |payload| fit(&rule.program, contract, &payload);
                let payload =
                    self.limited(payload).and_then(fitted).map_err(about(name, statement, rule))?;
                self.draft.terminal.get_or_insert(Terminal {
                    ending: *ending,
                    name: name.clone(),
                    payload,
                });
            }
        }
        Ok(())
    }

    fn request(&mut self, site: &Site, rule: &Rule, now: Millis) -> Result<(), Fault> {
        let request = &site.request;
        let target = match (&site.agent, &request.target) {
            (Some(agent), _) => {
                let agent = self.word(agent)?;
                let View::Text(name) = self.store.pool.view(agent) else {
                    return Err(Fault::WrongOperand);
                };
                Some(rule.program.agents.get_key_value(name).ok_or(Fault::WrongOperand)?.0.clone())
            }
            (None, Target::Named(name)) => Some(name.clone()),
            (None, _) => None,
        };
        let input = self.limited(&site.input)?;
        let due = site.due.as_ref().map(|due| self.word(due)).transpose()?;
        let due = match due.map(|due| self.store.pool.view(due)) {
            Some(View::Duration(delay)) => Some(after(now, delay.nanos())),
            Some(View::Time(time)) => Some(after(0, time.nanos())),
            Some(_) => return Err(Fault::WrongOperand),
            None => None,
        };
        let facts: SmallVec<[_; 4]> =
            self.ordinals(self.tuple(rule.guards.patterns.len())).collect();
        self.draft.requests.push(Requested {
            id: self.effects.last() + self.draft.requests.len() as EffectId + 1,
            site: request.site,
            key: self.history.key(rule.epoch, &rule.name, &facts, request.site),
            kind: request.kind.clone(),
            target,
            input,
            due,
            deadline: deadline_from(now, request),
        });
        Ok(())
    }

    fn word(&mut self, code: &Code) -> Result<Word, Fault> {
        Some(code.run(&mut self.store))
            .filter(|it| *it != Word::FAULT)
            .ok_or_else(|| self.store.fault.clone())
    }

    fn limited(&mut self, code: &Code) -> Result<Value, Fault> {
        let word = self.word(code)?;
        self.store
            .pool
            .within_limits(word)
            .then(|| self.store.pool.value(word))
            .ok_or(Fault::TooLarge)
    }
}

fn about(
    subject: &str,
    statement: &Statement,
    rule: &Rule,
) -> impl FnOnce(Fault) -> Box<BlockFault> {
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
