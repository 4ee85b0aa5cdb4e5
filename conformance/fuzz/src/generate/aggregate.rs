//! `sum`, `min` and `max` over a query, and `%`, `floor` and `round`.

use super::expression::Writer;
use super::features::Feature;
use super::scope::Scope;
use super::types::Type;

impl Writer<'_> {
    /// An aggregate that fits `ty`: a sum, or for an optional a least or greatest value.
    pub fn aggregate(&mut self, ty: &Type, scope: &Scope, depth: usize) -> Option<String> {
        if depth == 0 || !self.declared.has(Feature::Aggregates) {
            return None;
        }
        let (function, ty) = match ty {
            Type::Optional(inner) if inner.is_ordered() => {
                (self.dice.pick(&["min", "max"]), &**inner)
            }
            Type::Int | Type::Float | Type::Duration => ("sum", ty),
            _ => return None,
        };
        let class = self.dice.below(self.declared.classes.len());
        let row = scope.with_row(&self.declared.classes[class]);
        let is_wanted = |found: &Type| {
            let present = if let Type::Optional(inner) = found { inner } else { found };
            present == ty || (*ty == Type::Float && *present == Type::Int)
        };
        let field = self.dice.among(row.latest().filter(|place| is_wanted(&place.ty)));
        let value = match field {
            Some(field) if field.ty.is_number() && self.uses(Feature::Arithmetic, 30) => {
                // A quotient is a float, whatever is divided.
                let value = self.arithmetic(&field.path, ty, &row, depth - 1);
                if *ty == Type::Int && value.contains('/') { field.path.clone() } else { value }
            }
            _ => field?.path.clone(),
        };
        Some(format!("{function}({value} for {})", self.class_query(class, &row, depth - 1)))
    }

    /// A test that a sum has reached a bound, or that a value is the least or the greatest.
    pub fn aggregate_test(&mut self, scope: &Scope, depth: usize) -> Option<String> {
        let Some(place) = self.dice.among(scope.all().filter(|place| place.ty.is_ordered())) else {
            let sum = self.aggregate(&Type::Int, scope, depth)?;
            let bound = self.dice.below(8).to_string();
            return Some(self.compare(&sum, true, &bound));
        };
        let is_sum = self.dice.chance(50);
        let ty = if is_sum { place.ty.clone() } else { Type::Optional(place.ty.clone().into()) };
        let aggregate = self.aggregate(&ty, scope, depth)?;
        Some(self.compare(&aggregate, is_sum, &place.path))
    }

    /// An int that is made with `%`, `floor` or `round`.
    pub fn rounded(&mut self, scope: &Scope, depth: usize) -> String {
        let kind = if self.declared.has(Feature::Floats) { Type::Float } else { Type::Int };
        let operand = |this: &mut Self, ty: &Type| {
            let path = this.path(scope, |found| found == ty).filter(|_| this.dice.chance(60));
            path.or_else(|| this.literal(ty)).expect("numbers have literals")
        };
        match self.dice.pick(&["%", "floor", "round"]) {
            "%" => format!("({} % {})", operand(self, &Type::Int), operand(self, &Type::Int)),
            // Halving gives the ties.
            function if kind == Type::Float && self.dice.chance(40) => {
                format!("{function}({} / 2)", operand(self, &Type::Int))
            }
            function => format!("{function}({})", self.number(&kind, scope, depth)),
        }
    }
}
