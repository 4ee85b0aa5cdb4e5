//! The text form of a policy: one statement a line.

use super::words::{self, expected, is_near, refuse_unsupported};
use super::{CrossingGrant, Delegation, Mention, Policy};
use crate::label::{Axis, Label, Roles, role_set};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct PolicyError {
    /// From 1.
    pub line: usize,
    pub cause: String,
}

type Parsed<T = ()> = Result<T, String>;

#[derive(Default)]
struct Parser {
    policy: Policy,
    line: usize,
    /// The addresses that each `field` grant's short name stands for.
    fields: BTreeMap<String, BTreeSet<String>>,
    crossings: Vec<(usize, Axis, CrossingGrant)>,
}

impl Policy {
    pub fn parse(text: &str) -> Result<Self, PolicyError> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n");
        let mut parser = Parser::default();
        for (line, number) in text.split(['\n', '\r']).zip(1..) {
            parser.line = number;
            parser.statement(line).map_err(|cause| PolicyError { line: number, cause })?;
        }
        for (line, axis, grant) in std::mem::take(&mut parser.crossings) {
            parser.line = line;
            parser.add_crossing(axis, grant).map_err(|cause| PolicyError { line, cause })?;
        }
        Ok(parser.policy)
    }
}

impl Parser {
    fn statement(&mut self, line: &str) -> Parsed {
        let text = words::statement(line)?;
        let spaced = text.replacen("->", " -> ", 1);
        match *spaced.split_whitespace().collect::<Vec<_>>() {
            [] => Ok(()),
            ["grant", "declassify", ref rest @ ..] => self.crossing(Axis::Confidentiality, rest),
            ["grant", "endorse", ref rest @ ..] => self.crossing(Axis::Integrity, rest),
            ["grant", kind, handle, "->", address, ref clauses @ ..] => {
                self.grant(kind, handle, address, clauses)
            }
            ["grant", ref rest @ ..] => Err(malformed_grant(rest)),
            ["delegate", ref rest @ ..] => self.delegate(rest),
            ["party", ..] => self.party(&text["party".len()..]),
            [other, ..] => {
                refuse_unsupported(other)?;
                Err(expected(&["grant", "delegate", "party"], Some(other)))
            }
        }
    }

    fn mention(&mut self, mention: Mention) {
        self.policy.lines.0.entry(mention).or_insert(self.line);
    }

    fn role(&mut self, word: &str) -> Parsed<String> {
        self.mention(Mention::Role(word.into()));
        words::role(word)
    }

    fn grant(&mut self, kind: &str, handle: &str, address: &str, clauses: &[&str]) -> Parsed {
        if matches!(address, "readable" | "from") {
            return Err(format!("`{handle}` has no address after `->`"));
        }
        let Label { readers, vouchers } = self.clauses(clauses)?;
        if kind == "field" {
            let parts = address.rsplit_once('.');
            if parts.is_none_or(|(class, field)| class.is_empty() || field.is_empty()) {
                return Err(format!("a field's address is `Class.field`, not `{address}`"));
            }
            self.fields.entry(handle.into()).or_default().insert(address.into());
        } else {
            self.bind(handle, address)?;
            self.policy.kinds.entry(handle.into()).or_default().insert(kind.into());
        }
        self.mention(Mention::Address(address.into()));
        let resource = self.policy.resources.entry(address.into()).or_default();
        resource.label.readers.extend(readers);
        resource.label.vouchers.extend(vouchers);
        resource.principal |= kind == "provider";
        Ok(())
    }

    fn bind(&mut self, handle: &str, address: &str) -> Parsed {
        self.mention(Mention::Handle(handle.into()));
        let bound = self.policy.bindings.entry(handle.into()).or_insert_with(|| address.into());
        if bound == address {
            return Ok(());
        }
        let first = self.policy.lines.0[&Mention::Handle(handle.into())];
        Err(format!("line {first} binds `{handle}` to `{bound}`, and this one to `{address}`"))
    }

    fn clauses(&mut self, mut rest: &[&str]) -> Parsed<Label> {
        let (mut readers, mut vouchers) = (None, None);
        loop {
            let (clause, slot, tail) = match rest {
                [] => break,
                ["readable", "by", tail @ ..] => ("readable by", &mut readers, tail),
                ["readable", tail @ ..] => return Err(expected(&["by"], tail.first().copied())),
                ["from", tail @ ..] => ("from", &mut vouchers, tail),
                [other, ..] => {
                    refuse_unsupported(other)?;
                    return Err(expected(&["readable by", "from"], Some(other)));
                }
            };
            let end = tail.iter().position(|word| matches!(*word, "readable" | "from"));
            let (listed, later) = tail.split_at(end.unwrap_or(tail.len()));
            if slot.replace(self.roles(clause, listed)?).is_some() {
                return Err(format!("`{clause}` is given twice; list its roles together"));
            }
            rest = later;
        }
        Ok(Label { readers: readers.unwrap_or_default(), vouchers: vouchers.unwrap_or_default() })
    }

    fn roles(&mut self, clause: &str, listed: &[&str]) -> Parsed<Roles> {
        let names = listed.iter().flat_map(|word| word.split(',')).filter(|name| !name.is_empty());
        let names: Vec<_> = names.map(|name| self.role(name)).collect::<Parsed<_>>()?;
        if names.is_empty() {
            return Err(format!("`{clause}` has no role; for none, write `{clause} public`"));
        }
        Ok(names.iter().flat_map(|name| role_set(name)).collect())
    }

    fn crossing(&mut self, axis: Axis, rest: &[&str]) -> Parsed {
        let [resource, "to", role] = *rest else {
            let verb = if axis == Axis::Integrity { "endorse" } else { "declassify" };
            return Err(format!("expected `grant {verb} RESOURCE to ROLE`, with one role"));
        };
        let grant = CrossingGrant { resource: resource.into(), role: self.role(role)? };
        self.crossings.push((self.line, axis, grant));
        Ok(())
    }

    /// Comes after all the grants, since a field's short name may be given on a later line.
    fn add_crossing(&mut self, axis: Axis, mut grant: CrossingGrant) -> Parsed {
        if let Some(addresses) = self.fields.get(&grant.resource) {
            let bound = self.policy.bindings.get(&grant.resource);
            let meanings = Vec::from_iter(addresses.iter().chain(bound).cloned());
            let [only] = meanings.as_slice() else {
                let meanings = meanings.join("` or `");
                return Err(format!("`{}` can mean `{meanings}`; write one", grant.resource));
            };
            grant.resource = only.clone();
        }
        self.mention(Mention::Crossing(axis, grant.clone()));
        match axis {
            Axis::Confidentiality => self.policy.declassifications.insert(grant),
            Axis::Integrity => self.policy.endorsements.insert(grant),
        };
        Ok(())
    }

    fn delegate(&mut self, rest: &[&str]) -> Parsed {
        let [actor, "acts-for", acts_for, ref tail @ ..] = *rest else {
            return Err("expected `delegate ROLE acts-for ROLE`".into());
        };
        let axis = match tail {
            [] => None,
            ["for", "confidentiality"] => Some(Axis::Confidentiality),
            ["for", "integrity"] => Some(Axis::Integrity),
            _ => {
                let found = tail.join(" ");
                return Err(expected(&["for confidentiality", "for integrity"], Some(&found)));
            }
        };
        let (actor, acts_for) = (self.role(actor)?, self.role(acts_for)?);
        let delegation = Delegation { actor, acts_for, axis };
        self.mention(Mention::Delegation(delegation.clone()));
        self.policy.delegations.insert(delegation);
        Ok(())
    }

    fn party(&mut self, rest: &str) -> Parsed {
        let is_word = |text: &str| text.split_whitespace().count() == 1;
        let parts = rest.split_once(':').filter(|(name, role)| is_word(name) && is_word(role));
        let (name, role) = parts.ok_or("expected `party NAME : ROLE`, with one role")?;
        let (name, role) = (name.trim(), self.role(role.trim())?);
        match self.policy.parties.insert(name.into(), role.clone()) {
            Some(earlier) if earlier != role => {
                Err(format!("`{name}` already has the role `{earlier}`, and a party has only one"))
            }
            _ => Ok(()),
        }
    }
}

fn malformed_grant(rest: &[&str]) -> String {
    let first = rest.first().copied().unwrap_or_default();
    match ["declassify", "endorse"].iter().find(|verb| is_near(first, verb)) {
        Some(verb) => format!("`{first}` is no crossing; did you mean `{verb}`?"),
        None => "expected `grant KIND HANDLE -> ADDRESS`, each of them one word".into(),
    }
}
