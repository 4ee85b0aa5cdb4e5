//! Other spellings of a workload, which should cost what it does: its clauses in other orders, and
//! its keys of other types.

mod clauses;
mod keys;
mod syntax;

use crate::workloads::Workload;
use keys::KeyType;
use std::sync::Arc;
use whip_compiler::Severity;
use whip_optimized::Optimized;

pub struct Variant {
    /// It is safe in a file's name.
    pub name: String,
    /// Or the reason why it was dropped.
    pub source: Result<String, String>,
}

/// The workload as it is written, and then its variants. One is dropped unless it compiles, and
/// gives the workload's total at the small size.
pub fn variants(workload: &Workload) -> Vec<Variant> {
    let written = workload.source;
    let mut all = vec![("written".to_string(), Ok(written.to_string()))];
    all.extend(clauses::each_rule_reordered(written).into_iter().map(|(name, it)| (name, Ok(it))));
    let reversed = clauses::all_reversed(written);
    all.push(("reversed".into(), Ok(reversed.clone())));
    for key in KeyType::ALL {
        let name = format!("{}-keys", key.name());
        let retyped = keys::retyped(written, key);
        let both =
            retyped.is_ok().then(|| (format!("reversed-{name}"), keys::retyped(&reversed, key)));
        all.extend([(name, retyped)].into_iter().chain(both));
    }
    let mut seen = std::collections::HashSet::new();
    all.retain(|(_, source)| source.as_ref().map_or(true, |it| seen.insert(it.clone())));
    let checked = |(name, source): (String, Result<String, String>)| Variant {
        name,
        source: source.and_then(|source| check(workload, &source).map(|()| source)),
    };
    all.into_iter().map(checked).collect()
}

fn check(workload: &Workload, source: &str) -> Result<(), String> {
    let compiled = whip_compiler::compile(source, None);
    let program = Arc::new(compiled.program.ok_or_else(|| {
        let error = compiled.diagnostics.iter().find(|it| it.severity == Severity::Error);
        format!("it does not compile: {}", error.map_or("", |it| &it.message))
    })?);
    workload.check(Optimized::new(program.clone()), &program, workload.small_size, |_| {})
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variant(workload: &str, name: &str) -> Result<String, String> {
        let all = variants(Workload::named(workload).unwrap());
        all.into_iter().find(|it| it.name == name).unwrap().source
    }

    #[test]
    fn a_test_moves_to_the_first_clause_that_can_make_it() {
        let source = variant("join", "ship-3-1-2").unwrap();
        let clauses = "rule ship\n  when Depot as d\n  when Order as o\n  \
            when Customer as c where c.id == o.customer and d.region == c.region\n=>";
        assert!(source.contains(clauses), "{source}");
    }

    #[test]
    fn a_key_changes_type_wherever_it_is_copied_or_compared() {
        let source = variant("closure", "string-keys").unwrap();
        assert!(source.contains("class Path { src string  dst string }"), "{source}");
        let source = variant("pointsto", "int-keys").unwrap();
        assert!(source.contains("class PointsTo { var int  obj int }"), "{source}");
        let source = variant("window", "float-keys").unwrap();
        assert!(source.contains("class Hit { at float  lo float }"), "{source}");
    }

    #[test]
    fn a_variant_that_is_another_job_is_dropped() {
        let closure = Workload::named("closure").unwrap();
        let fewer_edges = closure.source.replace("r.i + 2", "r.i + 1");
        assert_eq!(
            check(closure, &fewer_edges).unwrap_err(),
            "at size 8, its result is {\"total\":36}, and not {\"total\":44}"
        );
        assert!(check(closure, "workflow").unwrap_err().starts_with("it does not compile: "));
    }

    /// A wrong rewrite, or a kernel that is wrong on some order of clauses, would only drop a variant.
    #[test]
    fn no_variant_of_a_built_in_workload_is_dropped_by_its_check() {
        let mut dropped = vec![];
        for workload in &*crate::workloads::WORKLOADS {
            let all = variants(workload);
            assert!(all.iter().filter(|it| it.source.is_ok()).count() > 1, "{}", workload.name);
            for Variant { name, source } in all {
                let why = source.err().filter(|why| !why.starts_with("no key"));
                dropped.extend(why.map(|why| format!("{} {name}: {why}", workload.name)));
            }
        }
        assert_eq!(dropped, [""; 0]);
    }
}
