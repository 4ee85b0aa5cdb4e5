//! The effects on file stores.

use super::effect::Operation;
use super::{Lowerer, string};
use crate::declare::one_of;
use crate::diagnostic::Code;
use crate::syntax::tree::{self, Construct, ExprKind};
use crate::types::Type;
use whip_core::catalogue::Kind;
use whip_core::ir::{self, Expr};

const TEXT_FORMATS: [&str; 2] = ["text", "markdown"];
const ROW_FORMATS: [&str; 3] = ["json", "jsonl", "csv"];
const MODES: [&str; 4] = ["create", "replace", "upsert", "append"];

impl Lowerer<'_> {
    /// `read`, `write`, `import` or `export`.
    pub(super) fn file_operation(&mut self, construct: &Construct) -> Operation {
        let (kind, formats) = match construct.row.keyword {
            "read" => (Kind::Read, &TEXT_FORMATS[..]),
            "write" => (Kind::Write, &TEXT_FORMATS[..]),
            "import" => (Kind::Import, &ROW_FORMATS[..]),
            "export" => (Kind::Export, &ROW_FORMATS[..]),
            other => unreachable!("the build refuses a manifest that declares `{other}`"),
        };
        let store = self.resource("file store", construct.word("store"));
        let is_read_only = self
            .declarations
            .resources
            .file_stores
            .get(&store)
            .is_some_and(|store| store.write.is_empty());
        if is_read_only && construct.word("mode").is_some() {
            let message = format!("the store `{store}` allows no writing");
            self.report(
                Code::NotGranted,
                construct.span,
                message,
                "add `allow write [\"GLOB\"]` to it",
            );
        }
        let mut option = |name: &str, known: &[&str]| {
            let word = construct.word(name)?;
            one_of(Code::UnknownOption, word, known, self.diagnostics);
            Some(string(word.text.clone()))
        };
        let (format, mode) = (option("format", formats), option("mode", &MODES));
        let class = construct.word("class").filter(|class| self.check_recordable(class));
        let input = [
            ("path", self.part(construct, "path", &Type::String)),
            ("format", format),
            ("class", class.map(|class| string(class.text.clone()))),
            ("body", construct.expr("body").map(|body| self.file_body(body))),
            ("mode", mode),
        ];
        let rows = class.filter(|_| kind == Kind::Export).map(|class| {
            self.scope.rows.push(Type::Object(class.text.clone()));
            let filter = construct.expr("where").map(|filter| self.condition(filter));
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
