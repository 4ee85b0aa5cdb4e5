//! Values in a place that expects a type: a field, an argument or a scalar terminal.

use super::{Lowerer, NULL, array, object, string};
use crate::declare::report_repeated;
use crate::diagnostic::{Code, Span};
use crate::syntax::tree::{self, ExprKind, Name, Payload};
use crate::types::{Closed, ClosedKind, Field, Type};
use indexmap::IndexMap;
use whip_core::Text;
use whip_core::ir::Expr;
use whip_core::time::{Duration, Time};
use whip_core::value::Value;

/// The field that holds the name of a variant.
const TAG: &str = "variant";

/// The literal in the form that `member` takes, if it fits.
fn literal_as(value: &Value, member: &Type) -> Option<Value> {
    let fits = match (value, member) {
        (Value::String(text), Type::Time) => return Time::parse(text).map(Value::from),
        (Value::String(text), Type::Duration) => return Duration::parse(text).map(Value::from),
        (Value::String(text), Type::Closed(closed)) => {
            closed.kind == ClosedKind::Literals && closed.names.contains(text)
        }
        (Value::Float(float), Type::Int) => {
            let is_whole = float.fract() == 0.0 && *float < i64::MAX as f64;
            return is_whole.then_some(Value::Int(*float as i64));
        }
        (Value::Int(_), Type::Float) | (_, Type::Any) => true,
        _ => Type::of_literal(value) == *member,
    };
    fits.then(|| value.clone())
}

fn closed_members(ty: &Type) -> impl Iterator<Item = &Closed> {
    ty.members().iter().filter_map(Type::as_closed)
}

/// The type of the items in those members of `ty` that `item` finds one in.
fn items_of(ty: &Type, item: fn(&Type) -> Option<&Type>) -> Option<Type> {
    match ty.members().iter().filter_map(item).collect::<Vec<_>>().as_slice() {
        [] => (*ty == Type::Any).then_some(Type::Any),
        [only] => Some(Type::clone(only)),
        several => Some(Type::union(several.iter().copied().cloned())),
    }
}

impl Lowerer<'_> {
    /// Checks an expression in a place that expects `wanted`.
    pub(super) fn fit(&mut self, expr: &tree::Expr, wanted: &Type) -> Expr {
        if let Some(name) = expr.lone_name().filter(|name| !self.is_bound(&name.text)) {
            return self.fit_symbol(name, wanted);
        }
        if let Some(variant) = self.variant_in_json(expr, wanted) {
            return variant;
        }
        match &expr.kind {
            ExprKind::Literal(value) => self.fit_literal(value, wanted, expr.span),
            ExprKind::Array(items) => self.fit_array(items, wanted, expr.span),
            ExprKind::Object(None, payload) => self.fit_object(payload, wanted),
            ExprKind::Object(Some(name), payload) => self.fit_named_object(name, payload, wanted),
            _ => {
                let mut value = self.expr(expr);
                if wanted.present() == Type::String {
                    value = self.as_text(value);
                }
                self.check_fits(&value.ty, wanted, expr.span);
                value.ir
            }
        }
    }

    /// `stub-variant`: in a test, `"Warm"` or `{ variant "Square"  side 2 }` for an enum.
    fn variant_in_json(&mut self, expr: &tree::Expr, wanted: &Type) -> Option<Expr> {
        let is_enum = |closed: &&Closed| self.scope.is_test && closed.is_enum();
        let first = closed_members(wanted).find(is_enum)?;
        let bare = Payload { from: None, fields: Vec::new(), span: expr.span };
        let (tag, payload) = match &expr.kind {
            ExprKind::Literal(Value::String(_)) => (expr, &bare),
            ExprKind::Object(None, payload) => {
                let (_, tag) = payload.fields.iter().find(|(name, _)| &*name.text == TAG)?;
                (tag.as_ref()?, &**payload)
            }
            _ => return None,
        };
        let name = match &tag.kind {
            ExprKind::Literal(Value::String(text)) => Name { text: text.clone(), span: tag.span },
            _ => tag.lone_name()?.clone(),
        };
        let has_it = |closed: &&Closed| closed.is_enum() && closed.names.contains(&name.text);
        match closed_members(wanted).find(has_it) {
            Some(closed) => Some(self.variant(closed, &name, payload, Some(TAG))),
            None => wanted.as_closed().map(|_| self.report_no_variant(first, wanted, &name)),
        }
    }

    fn report_no_variant(&mut self, closed: &Closed, wanted: &Type, name: &Name) -> Expr {
        let message = format!("`{wanted}` has no variant `{name}`");
        self.diagnostics.unknown(Code::UnknownEnumVariant, name, message, &closed.names, "");
        NULL
    }

    fn fit_array(&mut self, items: &[tree::Expr], wanted: &Type, span: Span) -> Expr {
        let Some(item_type) =
            items_of(wanted, |ty| if let Type::Array(item) = ty { Some(item) } else { None })
        else {
            return self.report_misfit("an array", wanted, span);
        };
        // A duration has two spellings, and a union takes a mixture.
        if !matches!(item_type.present(), Type::Duration | Type::Union(_) | Type::Any) {
            let literals = items.iter().filter(|item| matches!(item.kind, ExprKind::Literal(_)));
            let literals: Vec<_> = literals.map(|item| (self.expr(item), item.span)).collect();
            self.check_unmixed(&literals);
        }
        array(items.iter().map(|item| self.fit(item, &item_type)).collect())
    }

    pub(super) fn check_fits(&mut self, given: &Type, wanted: &Type, span: Span) {
        if !self.declarations.may_fit(given, wanted) {
            self.report_misfit(&format!("`{given}`"), wanted, span);
        }
    }

    fn report_misfit(&mut self, found: &str, wanted: &Type, span: Span) -> Expr {
        let suggestion = match wanted.present() {
            Type::String => "to make a string of a value, put it in a template: \"{{ x }}\"".into(),
            _ => format!("give a value of type `{wanted}`"),
        };
        self.report(Code::Mismatch, span, format!("expected `{wanted}`, found {found}"), suggestion)
            .ir
    }

    pub(super) fn fit_literal(&mut self, value: &Value, wanted: &Type, span: Span) -> Expr {
        if let Some(fitted) = wanted.members().iter().find_map(|member| literal_as(value, member)) {
            return Expr::Constant(fitted);
        }
        let message =
            format!("{:.60} is not a value of type `{wanted}`", value.to_plain().to_string());
        let suggestion = match (value, wanted.present()) {
            (Value::String(text), Type::Closed(closed)) if closed.names.contains(text) => {
                format!("write `{text}` without quotes")
            }
            (Value::String(text), Type::Closed(closed)) => {
                let name = Name { text: text.clone(), span };
                self.diagnostics.unknown(Code::InvalidLiteral, &name, message, &closed.names, "");
                return Expr::Constant(value.clone());
            }
            (Value::Null, _) => "give a value, or make the type optional with `?`".into(),
            (_, Type::Time) => {
                "write a time with its zone, such as \"2030-01-01T09:00:00Z\"".into()
            }
            (_, Type::Duration) => {
                "write a duration such as `90m`, or \"P1DT2H\" from days down".into()
            }
            _ => format!("give a value of type `{wanted}`"),
        };
        self.report(Code::InvalidLiteral, span, message, suggestion);
        Expr::Constant(value.clone())
    }

    fn fit_symbol(&mut self, name: &Name, wanted: &Type) -> Expr {
        let is_home = |closed: &&Closed| {
            closed.kind != ClosedKind::Literals && closed.names.contains(&name.text)
        };
        if let Some(closed) = closed_members(wanted).find(is_home) {
            return self.variant(
                closed,
                name,
                &Payload { from: None, fields: Vec::new(), span: name.span },
                None,
            );
        }
        if self.is_leak(&name.text)
            || wanted.members().iter().any(|member| matches!(member, Type::String | Type::Any))
        {
            return self.name_or_symbol(name).ir;
        }
        let message = format!("`{name}` is neither a binding nor a value of type `{wanted}`");
        match closed_members(wanted).next() {
            Some(closed) if closed.names.contains(&name.text) => {
                self.report(
                    Code::InvalidLiteral,
                    name.span,
                    message,
                    format!("write it in quotes: \"{name}\""),
                );
            }
            Some(closed) => {
                let code =
                    if closed.is_enum() { Code::UnknownEnumVariant } else { Code::InvalidLiteral };
                self.diagnostics.unknown(code, name, message, &closed.names, "");
            }
            None => {
                let otherwise = format!("give a value of type `{wanted}`");
                let known: Vec<_> = self.readable().cloned().collect();
                self.diagnostics.unknown(Code::InvalidLiteral, name, message, known, &otherwise);
            }
        }
        NULL
    }

    /// The value of `name`, which is one of `closed`. `tag` is the field that has given the name.
    fn variant(
        &mut self,
        closed: &Closed,
        name: &Name,
        payload: &Payload,
        tag: Option<&str>,
    ) -> Expr {
        let Some(shape) = closed.payloads.get(&name.text) else {
            if let Some((field, _)) = payload.fields.iter().find(|(it, _)| Some(&*it.text) != tag) {
                self.report(
                    Code::UnknownField,
                    field.span,
                    format!("`{name}` has no fields"),
                    format!("write `{name}` alone"),
                );
            }
            return string(name.text.clone());
        };
        let mut fields = vec![(TAG.into(), string(name.text.clone()))];
        fields.extend(self.fields_but(shape, payload, tag));
        object(fields)
    }

    fn fit_named_object(&mut self, name: &Name, payload: &Payload, wanted: &Type) -> Expr {
        let enums = || closed_members(wanted).filter(|closed| closed.is_enum());
        if let Some(closed) = enums().find(|closed| closed.names.contains(&name.text)) {
            return self.variant(closed, name, payload, None);
        }
        // A child's own class is `Child::Class` here.
        let is_named = |class: &Text| class.rsplit("::").next() == Some(&*name.text);
        if let Some(Type::Object(class)) = wanted
            .members()
            .iter()
            .find(|member| matches!(member, Type::Object(class) if is_named(class)))
        {
            return object(self.fields(class, payload));
        }
        if *wanted == Type::Any {
            let mut fields = self.entries(payload, wanted);
            if !self.declarations.is_class(&name.text) {
                fields.push((TAG.into(), string(name.text.clone())));
            }
            return object(fields);
        }
        let Some(closed) = enums().next() else {
            return self.report_misfit(&format!("`{name}`"), wanted, name.span);
        };
        self.report_no_variant(closed, wanted, name)
    }

    fn fit_object(&mut self, payload: &Payload, wanted: &Type) -> Expr {
        let classes = || {
            wanted.members().iter().filter_map(|member| match member {
                Type::Object(class) => Some(class),
                _ => None,
            })
        };
        let has_these_fields = |class: &&Text| {
            let shape = &self.declarations.shapes[*class];
            let given = payload.fields.iter().map(|(name, _)| shape.fields.get(&name.text));
            let is_needed = |field: &Field| field.condition.is_none() && !field.ty.takes_null();
            let needed = shape.required.iter().filter(|at| is_needed(&shape.fields[**at])).count();
            given.clone().all(|field| field.is_some())
                && given.flatten().filter(|field| is_needed(field)).count() == needed
        };
        let map_item =
            items_of(wanted, |ty| if let Type::Map(item) = ty { Some(item) } else { None });
        let candidates: Vec<&Text> = classes().filter(has_these_fields).collect();
        match (candidates.as_slice(), map_item, classes().next()) {
            (&[class], ..) | ([], None, Some(class)) => object(self.fields(class, payload)),
            ([], Some(item), _) => object(self.entries(payload, &item)),
            ([], None, None) => self.report_misfit("an object", wanted, payload.span),
            // The names do not tell the classes apart, so a field may have its type in any of them.
            (several, ..) => {
                let shapes: Vec<_> =
                    several.iter().map(|class| self.declarations.shapes[*class].clone()).collect();
                let field_type = |name: &Name| {
                    Type::union(shapes.iter().map(|shape| shape.fields[&name.text].ty.clone()))
                };
                object(self.entries_by(payload, field_type))
            }
        }
    }

    pub(super) fn entries(&mut self, payload: &Payload, item: &Type) -> Vec<(Text, Expr)> {
        self.entries_by(payload, |_| item.clone())
    }

    fn entries_by(
        &mut self,
        payload: &Payload,
        type_of: impl Fn(&Name) -> Type,
    ) -> Vec<(Text, Expr)> {
        let mut entries = IndexMap::new();
        for (key, value) in &payload.fields {
            let value = value.as_ref().map_or(NULL, |value| self.fit(value, &type_of(key)));
            if entries.insert(key.text.clone(), value).is_some() {
                report_repeated("key", key, self.diagnostics);
            }
        }
        entries.into_iter().collect()
    }
}
