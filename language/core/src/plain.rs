//! A commit that only changes facts, in borrowed parts. Most events are such commits, and building
//! one costs about what its firing does.

use crate::Text;
use crate::event::{Block, Commit};
use crate::ir::BlockId;
use crate::state::{Fact, FactId, FiringId};
use crate::value::{Object, Value};

/// Calls [`CommitWriter::begin`] once, and then [`CommitWriter::record`] for each new fact.
pub type Describe<'a> = dyn Fn(&mut dyn CommitWriter) + 'a;

pub trait CommitWriter {
    fn begin(&mut self, heading: Heading);

    /// The fields are sorted by name, and none is null.
    fn record(&mut self, id: FactId, class: &Text, fields: &[(&Text, Cell)]);
}

#[derive(Clone, Copy)]
pub struct Heading<'a> {
    pub firing: FiringId,
    pub rule: &'a Text,
    pub block: BlockId,
    /// The fact that each pattern matched.
    pub facts: &'a [FactId],
    pub consumed: &'a [FactId],
}

/// A field's value. The commonest kinds need no allocation.
pub enum Cell<'a> {
    Int(i64),
    Float(f64),
    Text(&'a str),
    Value(Value),
}

impl Cell<'_> {
    fn to_value(&self) -> Value {
        match self {
            Self::Int(int) => Value::Int(*int),
            Self::Float(float) => Value::Float(*float),
            Self::Text(text) => Value::string(*text),
            Self::Value(value) => value.clone(),
        }
    }
}

impl Commit {
    pub fn described(describe: &Describe) -> Self {
        let mut built = None;
        describe(&mut built);
        built.expect("a description has a heading")
    }
}

impl CommitWriter for Option<Commit> {
    fn begin(&mut self, Heading { firing, rule, block, facts, consumed }: Heading) {
        *self = Some(Commit {
            block: Block { firing, rule: rule.clone(), facts: facts.to_vec(), id: block },
            recorded: vec![],
            consumed: consumed.to_vec(),
            requested: vec![],
            armed: vec![],
            terminal: None,
        });
    }

    fn record(&mut self, id: FactId, class: &Text, fields: &[(&Text, Cell)]) {
        let fields = fields.iter().map(|(name, cell)| ((*name).clone(), cell.to_value()));
        let value = Value::Object(Object::from_sorted(fields));
        let commit = self.as_mut().expect("the heading comes first");
        commit.recorded.push(Fact { id, name: class.clone(), value });
    }
}
