//! Compiles a `record`, and works out which of its fields need no `fit`.

use super::Compiler;
use super::expression::Variables;
use crate::node::Node;
use crate::store::{Column, RelationId};
use crate::value::compare::identical;
use crate::value::fit::{conform, overhead_bytes};
use crate::value::word::Word;
use hashbrown::HashMap;
use std::sync::Arc;
use whip_core::ir::{self, Field, Source, Type};
use whip_core::value::Value;
use whip_core::{Text, limits};

pub(crate) struct Record {
    pub relation: RelationId,
    /// The fields of the class.
    pub declared: Arc<[Field]>,
    /// Whether the relation's columns are just `declared`.
    pub is_in_place: bool,
    /// The given fields in the order of evaluation, each with its position in `declared`.
    pub given: Vec<(usize, Node)>,
    /// If the row can be written word by word, with no object built, this has a column for each of
    /// `declared`.
    pub direct: Option<Vec<Column>>,
    /// How many bytes the size limit leaves for the text in its fields.
    pub bytes_left: usize,
}

impl Compiler<'_> {
    pub(super) fn record(
        &mut self,
        class: &Text,
        fields: &[(Text, ir::Expr)],
        variables: &mut Variables,
    ) -> Record {
        let relation = self.relation(&Source::Facts(class.clone()));
        let declared: Arc<[Field]> = self.program.classes[class].fields[..].into();
        let name = |field: &Field| field.name.clone();
        let is_in_place = (self.store.relations[relation].columns.as_ref())
            .is_some_and(|columns| columns.iter().map(name).eq(declared.iter().map(name)));
        let positions: HashMap<_, _> = declared.iter().map(|field| &field.name).zip(0..).collect();
        let given: Vec<_> = fields
            .iter()
            .map(|(name, value)| (positions[name], self.node(value, variables)))
            .collect();
        let bytes_left = limits::VALUE_BYTES.checked_sub(overhead_bytes(&declared));
        let is_direct = self.store.switches.direct_records
            && is_in_place
            && bytes_left.is_some()
            && declared.iter().all(|field| is_flat(&field.ty));
        let direct = is_direct.then(|| self.columns(&declared, &given, variables)).flatten();
        Record {
            relation,
            declared: declared.clone(),
            is_in_place,
            given,
            direct,
            bytes_left: bytes_left.unwrap_or(0),
        }
    }

    /// `None` if a field is given twice.
    fn columns(
        &self,
        declared: &[Field],
        given: &[(usize, Node)],
        variables: &Variables,
    ) -> Option<Vec<Column>> {
        let mut values = vec![None; declared.len()];
        if given.iter().any(|(at, value)| values[*at].replace(value).is_some()) {
            return None;
        }
        let column = |(field, value): (&Field, Option<&Node>)| {
            let value = value.cloned().unwrap_or(Node::Scalar(Word::NULL));
            let is_proven = self.always_fits(&field.ty, &value, variables);
            let takes_ints = self.fits_as_is(&field.ty, &Value::Int(0));
            Column { value, ty: field.ty.clone(), takes_ints, is_proven }
        };
        Some(declared.iter().zip(values).map(column).collect())
    }

    fn always_fits(&self, ty: &Type, value: &Node, variables: &Variables) -> bool {
        match *value {
            Node::Scalar(word) => self.fits_as_is(ty, &self.store.arena.pool.value(word)),
            // After a revision, a fact may have been fitted to another program's types.
            Node::Cell { variable, column } if self.store.programs.len() == 1 => {
                let columns = self.store.relations[variables.relations[variable]].columns.as_ref();
                columns.is_some_and(|all| all[column].ty == *ty && all[column].when.is_none())
            }
            _ => false,
        }
    }

    fn fits_as_is(&self, ty: &Type, scalar: &Value) -> bool {
        conform(self.program, ty, scalar).is_some_and(|fitted| identical(&fitted, scalar))
    }
}

/// Whether values of this type are normally scalars. If one turns out not to be, the record falls
/// back to the general path.
fn is_flat(ty: &Type) -> bool {
    match ty {
        Type::Json | Type::Class(_) | Type::Array(_) | Type::Map(_) => false,
        Type::Union(members) => members.iter().all(is_flat),
        _ => true,
    }
}
