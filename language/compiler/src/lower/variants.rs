//! Acquires and consumes, which succeed in one of two ways, and the checks that both are handled.

use super::scope::BoundEffect;
use super::sites::Nature;
use super::{Lowerer, Typed, compare, field, string};
use crate::diagnostic::{Code, Span};
use crate::syntax::tree::Name;
use crate::types::{Shape, Type};
use whip_core::catalogue::Kind;
use whip_core::ir::{BlockId, CompareOp, Expr, Predicate, Site};

const OF_ACQUIRE: [&str; 2] = ["Held", "Contended"];
const OF_CONSUME: [&str; 2] = ["Ok", "Over"];

/// What a rule still owes one acquire or consume.
pub(super) struct Duties {
    span: Span,
    is_acquire: bool,
    /// The variants with no block yet.
    unhandled: Vec<&'static str>,
    must_release: bool,
}

impl Lowerer<'_> {
    /// Notes that the next request is an acquire or a consume.
    pub(super) fn owe(&mut self, span: Span, is_acquire: bool, is_waived: bool) {
        let variants = if is_acquire { OF_ACQUIRE } else { OF_CONSUME };
        let unhandled = if is_waived { Vec::new() } else { variants.into() };
        let duties = Duties { span, is_acquire, unhandled, must_release: is_acquire && !is_waived };
        self.scope.duties.insert(self.next_site(), duties);
    }

    /// The variant that grants, and the one that refuses.
    pub(super) fn variants(&self, effect: &BoundEffect) -> Option<[&'static str; 2]> {
        match self.nature(*effect.sites.first()?) {
            Nature::Acquire { .. } => Some(OF_ACQUIRE),
            Nature::Consume => Some(OF_CONSUME),
            _ => None,
        }
    }

    fn settle_duties(&mut self, sites: &[Site], settle: impl Fn(&mut Duties)) {
        sites.iter().for_each(|site| self.scope.duties.get_mut(site).into_iter().for_each(&settle));
    }

    pub(super) fn open_variant(&mut self, effect: &BoundEffect, variant: &'static str) -> BlockId {
        self.settle_duties(&effect.sites, |duties| {
            duties.unhandled.retain(|owed| *owed != variant)
        });
        let block = self.open_outcome(&effect.sites, Predicate::Succeeds);
        let seen = field(field(Expr::Outcome(block), "value"), "variant");
        self.scope.cursor.open_guard(compare(CompareOp::Equal, seen, string(variant)));
        if variant == OF_ACQUIRE[0] {
            self.scope.cursor.hold(&effect.sites);
        }
        block
    }

    /// `after x held`, and the like.
    pub(super) fn await_variant(&mut self, effect: &BoundEffect, word: &Name) -> Typed {
        let mut variants = self.variants(effect).into_iter().flatten();
        if let Some(variant) = variants.find(|variant| variant.eq_ignore_ascii_case(&word.text)) {
            let block = self.open_variant(effect, variant);
            return self.outcome(block, effect, Predicate::Succeeds);
        }
        if !effect.sites.is_empty() {
            let message = format!("this effect is never `{word}`");
            let suggestion =
                "an `acquire` is `held` or `contended`, and a `consume` is `ok` or `over`";
            self.report(Code::UnsupportedPredicate, word.span, message, suggestion);
        }
        Typed::reported()
    }

    /// What a flow's `on fails` sees of a refusal: the fields of any failure.
    pub(super) fn refusal(&mut self, block: BlockId, effect: &BoundEffect, variant: &str) -> Typed {
        let kind = if variant == OF_ACQUIRE[1] { Kind::AcquireLease } else { Kind::Consume }.name();
        // As constants, the checks would take these for literals and not for any string.
        let text = |text: &str| Expr::Template(vec![string(text)]);
        let reason = text(&variant.to_lowercase());
        let own = [
            ("reason", reason.clone()),
            ("summary", reason),
            ("kind", text(kind)),
            ("effect_id", text("")),
            ("run_id", text("")),
        ];
        let mut fields: Vec<_> =
            own.map(|(name, ir)| (name.into(), Typed::new(ir, Type::String))).into();
        if let Type::Object(shape) = &effect.success {
            let value = field(Expr::Outcome(block), "value");
            for (name, declared) in &self.declarations.shapes[shape].fields {
                fields.push((
                    name.clone(),
                    Typed::new(field(value.clone(), name.clone()), declared.ty.clone()),
                ));
            }
        }
        let shape = Shape::of(fields.iter().map(|(name, value)| (name.clone(), value.ty.clone())));
        let ir = Expr::Object(fields.into_iter().map(|(name, value)| (name, value.ir)).collect());
        Typed::new(ir, self.anonymous_type(format!("{kind}#refusal"), shape))
    }

    pub(super) fn refuse_plain_success(&mut self, effect: &BoundEffect, span: Span) {
        if self.variants(effect) == Some(OF_ACQUIRE) {
            let message = "an `acquire` succeeds whether or not it gets the lease";
            let suggestion = "name it with `as`, and wait for `held` and `contended`";
            self.report(Code::AmbiguousOutcomePredicate, span, message, suggestion);
            effect.sites.iter().for_each(|site| drop(self.scope.duties.shift_remove(site)));
        }
    }

    /// Notes that here the holds from `sites` end, or with none all holds.
    pub(super) fn end_holds(&mut self, sites: Option<&[Site]>) {
        let is_ended = |site: &Site| sites.is_none_or(|sites| sites.contains(site));
        let ended: Vec<Site> = self.scope.cursor.held().filter(is_ended).collect();
        self.settle_duties(&ended, |duties| duties.must_release = false);
    }

    pub(super) fn check_duties(&mut self) {
        let mut first_acquire = None;
        for Duties { span, is_acquire, unhandled, must_release } in
            std::mem::take(&mut self.scope.duties).into_values()
        {
            // A lapse arm or a handler is lowered twice, and is still one statement.
            if is_acquire && *first_acquire.get_or_insert(span) != span {
                let message = "this rule already acquires a lease, and two can deadlock";
                self.report(
                    Code::MultipleLeases,
                    span,
                    message,
                    "acquire each in a rule of its own",
                );
            }
            if let Some(variant) = unhandled.first().map(|variant| variant.to_lowercase()) {
                let suggestion = match self.scope.is_flow {
                    true => "add `on fails { … }` after this step".into(),
                    false => format!("add `after NAME {variant} {{ … }}`"),
                };
                self.report(
                    Code::UnhandledOutcome,
                    span,
                    format!("nothing handles it when this is `{variant}`"),
                    suggestion,
                );
            } else if must_release {
                let message = "once this lease is held, nothing lets it go";
                let suggestion =
                    "`release` it or end the workflow in its `held` block; or write `until ttl`";
                self.report(Code::UnreleasedLease, span, message, suggestion);
            }
        }
    }
}
