//! The facts that a run loads. There may be a million, so they wait as bytes and not as objects.

use whip_core::Text;
use whip_core::binary::{Reader, Writer};
use whip_core::ir::Field;
use whip_core::limits::{ROW_VALUES, ROWS};
use whip_core::value::{Object, Value};

#[derive(Debug, Default)]
pub struct Facts {
    pub class: Text,
    /// By name.
    columns: Vec<Column>,
    /// Row after row, each in the order of the columns.
    cells: Writer,
    rows: usize,
    values: usize,
}

#[derive(Debug)]
struct Column {
    name: Text,
    /// Among the fields of the class.
    position: usize,
    guess: usize,
}

impl Facts {
    pub fn new(class: &Text, fields: &[Field]) -> Self {
        let column = |(position, field): (_, &Field)| Column {
            name: field.name.clone(),
            position,
            guess: 0,
        };
        let mut columns: Vec<_> = fields.iter().enumerate().map(column).collect();
        columns.sort_by(|left, right| left.name.cmp(&right.name));
        Self { class: class.clone(), columns, ..Self::default() }
    }

    /// Adds a value of the class. After an error the facts must not be used.
    pub fn push(&mut self, row: &Value) -> Result<(), String> {
        self.push_with(|column| row.field(&column.name))
    }

    /// Likewise, for the values of its fields in the order of the class.
    pub(crate) fn push_cells(&mut self, cells: &[Value]) -> Result<(), String> {
        self.push_with(|column| &cells[column.position])
    }

    fn push_with<'v>(&mut self, cell: impl Fn(&Column) -> &'v Value) -> Result<(), String> {
        for column in &mut self.columns {
            self.values += weight(cell(column));
            column.guess = self.cells.value(cell(column), column.guess);
        }
        self.rows += 1;
        let past = |limit, what| format!("past the limit of {limit} {what}; split the rows up");
        match (self.rows > ROWS, self.values > ROW_VALUES) {
            (true, _) => Err(past(ROWS, "rows")),
            (_, true) => Err(past(ROW_VALUES, "values in all rows")),
            _ => Ok(()),
        }
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = Value> {
        let (mut cells, mut fields) = (Reader::new(self.cells.written()), vec![]);
        (0..self.rows).map(move |_| {
            for column in &self.columns {
                match cells.value().expect("a value was written") {
                    Value::Null => {}
                    value => fields.push((column.name.clone(), value)),
                }
            }
            Value::Object(Object::from_sorted(fields.drain(..)))
        })
    }
}

/// What it counts as towards [`ROW_VALUES`], which is about in step with the memory that it takes.
fn weight(value: &Value) -> usize {
    match value {
        Value::Null | Value::Bool(_) | Value::Int(_) | Value::Float(_) => 1,
        Value::String(_) => 2,
        Value::Time(_) | Value::Duration(_) => 5,
        Value::Array(items) => items.iter().fold(5, |sum, item| sum + weight(item)),
        Value::Object(object) => {
            object.fields().iter().fold(8, |sum, (_, it)| sum + 4 + weight(it))
        }
    }
}
