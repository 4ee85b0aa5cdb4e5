//! The facts that a run loads. There may be millions, so they wait as a table and not as objects.

use serde_json::Value as Json;
use whip_core::Text;
use whip_core::decode::{self, Misfit};
use whip_core::ir::{Field, Program};
use whip_core::value::{Object, Value};

#[derive(Debug, Default)]
pub struct Facts {
    pub class: Text,
    /// The fields by name, each with its position in a row.
    sorted: Vec<(Text, usize)>,
    /// Row after row, each in the order of the class.
    cells: Vec<Value>,
    /// A class may have no fields.
    count: usize,
}

impl Facts {
    pub fn new(class: &Text, fields: &[Field]) -> Self {
        let mut sorted: Vec<_> = fields.iter().map(|field| field.name.clone()).zip(0..).collect();
        sorted.sort();
        Self { class: class.clone(), sorted, cells: vec![], count: 0 }
    }

    /// Adds the row that has `given` for the class's `fields`, and gives its values.
    pub(crate) fn read(
        &mut self,
        program: &Program,
        fields: &[Field],
        given: &[Option<Json>],
    ) -> Result<&[Value], Misfit> {
        let first = self.cells.len();
        decode::row(program, fields, given, &mut self.cells)
            .inspect_err(|_| self.cells.truncate(first))?;
        self.count += 1;
        Ok(&self.cells[first..])
    }

    /// Adds a value of the class.
    pub fn push(&mut self, fields: &[Field], row: &Value) {
        self.cells.extend(fields.iter().map(|field| row.field(&field.name).clone()));
        self.count += 1;
    }

    pub(crate) fn pop(&mut self) {
        self.count -= 1;
        self.cells.truncate(self.count * self.sorted.len());
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = Value> {
        (0..self.count).map(|number| {
            let row = &self.cells[number * self.sorted.len()..][..self.sorted.len()];
            let mut present = self.sorted.iter().filter(|(_, at)| !row[*at].is_null());
            // A range tells its length, and so the object is allocated once.
            let fields = (0..present.clone().count()).map(|_| {
                let (name, at) = present.next().expect("they were counted");
                (name.clone(), row[*at].clone())
            });
            Value::Object(Object::from_sorted(fields))
        })
    }
}
