//! Evaluates a block into the changes that it would make, without making them.

use super::Instance;
use super::records::Records;
use crate::compile::{Rule, Site, Statement};
use crate::evaluate::Scope;
use crate::node::Node;
use crate::store::Place;
use crate::value::fit::fit;
use whip_core::Text;
use whip_core::event::Fault;
use whip_core::ir::{self, BlockId, Target};
use whip_core::state::{EffectId, FactId, Requested, Terminal};
use whip_core::time::{Millis, NANOS_PER_MILLI};
use whip_core::value::Value;

/// One serves a whole step, so that a firing allocates nothing.
#[derive(Default)]
pub(super) struct Draft<'a> {
    pub records: Records,
    /// Patterns.
    pub consumes: Vec<usize>,
    pub requests: Vec<Requested>,
    pub settlements: Vec<Settlement<'a>>,
    pub armed: Vec<BlockId>,
    pub terminal: Option<Terminal>,
    /// Whether the block may have done more than record and consume.
    pub is_eventful: bool,
}

/// An effect of the firing that is to settle once the commit is applied.
pub(super) enum Settlement<'a> {
    Cancel(&'a [ir::Site]),
    Resolve { site: ir::Site, fails: bool, value: Value },
}

/// What a block's statements read.
pub(super) struct Setting<'a, 'b> {
    pub rule: &'a Rule,
    pub scope: Scope<'b>,
    pub tuple: &'b [Place],
    pub instance: &'b Instance,
    pub now: Millis,
}

/// `discard`: the first fault, and its subject.
pub(super) type Spoiled = Box<(Fault, Text)>;

impl<'a> Draft<'a> {
    #[inline(always)]
    pub(super) fn evaluate(
        &mut self,
        block: BlockId,
        setting: &Setting<'a, '_>,
    ) -> Result<(), Spoiled> {
        self.records.clear();
        self.consumes.clear();
        if std::mem::take(&mut self.is_eventful) {
            self.requests.clear();
            self.settlements.clear();
            self.armed.clear();
            self.terminal = None;
        }
        self.statements(&setting.rule.body.blocks[block as usize].statements, setting)
    }

    #[inline(always)]
    fn statements(
        &mut self,
        statements: &'a [Statement],
        setting: &Setting<'a, '_>,
    ) -> Result<(), Spoiled> {
        let scope = &setting.scope;
        for statement in statements {
            match statement {
                Statement::Record(record) => {
                    let class = |fault| about(&scope.world.relations[record.relation].name)(fault);
                    self.records.add(record, &setting.rule.program, scope).map_err(class)?;
                }
                Statement::Consume(pattern) => self.consumes.push(*pattern),
                other => self.eventful(other, setting)?,
            }
        }
        Ok(())
    }

    /// Kept apart, so that the loop over records and consumes is small.
    #[inline(never)]
    fn eventful(
        &mut self,
        statement: &'a Statement,
        setting: &Setting<'a, '_>,
    ) -> Result<(), Spoiled> {
        let scope = &setting.scope;
        self.is_eventful = true;
        match statement {
            Statement::Record(_) | Statement::Consume(_) => unreachable!("they are not eventful"),
            Statement::Request(site) => {
                let site = &setting.rule.body.sites[*site as usize];
                self.request(site, setting).map_err(about(&site.request.kind))?;
            }
            Statement::Cancel(sites) => self.settlements.push(Settlement::Cancel(sites)),
            Statement::Resolve { site, fails, value } => {
                let value = limited(scope, value).map_err(|fault| (fault, "resolve".into()))?;
                self.settlements.push(Settlement::Resolve { site: *site, fails: *fails, value });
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
                let terminal = Terminal { ending: *ending, name: name.clone(), payload };
                self.terminal.get_or_insert(terminal);
            }
        }
        Ok(())
    }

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
            id: setting.instance.effects.last() + self.requests.len() as EffectId + 1,
            site: request.site,
            key: setting.instance.history.key(rule.epoch, &rule.name, &facts, request.site),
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
