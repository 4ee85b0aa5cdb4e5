//! The effects on file stores.

use super::effect::Operation;
use super::{Lowerer, string};
use crate::declare::one_of;
use crate::diagnostic::{Code, Span};
use crate::syntax::constructs::TypedEffectCall;
use crate::syntax::tree::{self, ExprKind, Name};
use crate::types::Type;
use whip_core::catalogue::Kind;
use whip_core::ir::{self, Expr};

const TEXT_FORMATS: [&str; 2] = ["text", "markdown"];
const ROW_FORMATS: [&str; 3] = ["json", "jsonl", "csv"];
const MODES: [&str; 4] = ["create", "replace", "upsert", "append"];

impl Lowerer<'_> {
    /// `read`, `write`, `import` or `export`.
    pub(super) fn file_operation(&mut self, call: TypedEffectCall, span: Span) -> Operation {
        use TypedEffectCall::{Export, Import, Read, Write};
        let (kind, formats) = match call {
            Read { .. } => (Kind::Read, &TEXT_FORMATS[..]),
            Write { .. } => (Kind::Write, &TEXT_FORMATS[..]),
            Import { .. } => (Kind::Import, &ROW_FORMATS[..]),
            Export { .. } => (Kind::Export, &ROW_FORMATS[..]),
        };
        let (Read { format, store, path }
        | Write { format, store, path, .. }
        | Import { format, store, path, .. }
        | Export { format, store, path, .. }) = call;
        let (class, mode, body, filter) = match call {
            Read { .. } => (None, None, None, None),
            Write { mode, body, .. } => (None, Some(mode), Some(body), None),
            Import { class, .. } => (Some(class), None, None, None),
            Export { class, mode, r#where, .. } => (Some(class), Some(mode), None, r#where),
        };
        let store = self.resource("file store", Some(store));
        let is_read_only = self
            .declarations
            .resources
            .file_stores
            .get(&store)
            .is_some_and(|store| store.write.is_empty());
        if is_read_only && mode.is_some() {
            let message = format!("the store `{store}` allows no writing");
            self.report(Code::NotGranted, span, message, "add `allow write [\"GLOB\"]` to it");
        }
        let mut option = |word: &Name, known: &[&str]| {
            one_of(Code::UnknownOption, word, known, self.diagnostics);
            Some(string(word.text.clone()))
        };
        let (format, mode) = (option(format, formats), mode.and_then(|mode| option(mode, &MODES)));
        let class = class.filter(|class| self.check_recordable(class));
        let input = [
            ("path", self.part(Some(path), &Type::String)),
            ("format", format),
            ("class", class.map(|class| string(class.text.clone()))),
            ("body", body.map(|body| self.file_body(body))),
            ("mode", mode),
        ];
        let rows = class.filter(|_| kind == Kind::Export).map(|class| {
            self.scope.rows.push(Type::Object(class.text.clone()));
            let filter = filter.map(|filter| self.condition(filter));
            self.scope.rows.pop();
            Expr::Count(ir::Query { source: ir::Source::Facts(class.text.clone()), filter }.into())
        });
        Operation { rows, ..Operation::new(kind, Some(store), input) }
    }

    /// A path to any value but a string is written as a template would show it.
    fn file_body(&mut self, body: &tree::Expr) -> Expr {
        let is_symbol = body.lone_name().is_some_and(|name| !self.is_bound(&name.text));
        if is_symbol || !matches!(body.kind, ExprKind::Path(_)) {
            return self.fit(body, &Type::String);
        }
        let value = self.expr(body);
        let value = self.as_text(value);
        if value.ty.present() == Type::String { value.ir } else { Expr::Template(vec![value.ir]) }
    }
}
