//! Reading a policy's text.

use whip_policy::Policy;

const CLEAN: &str = "# The office\n\
    grant file_store payroll -> file:/hr readable by Hr, Legal from Audit\n\
    grant provider model -> llm:judge from Audit readable by Hr Legal\n\
    grant field wage -> Person.wage readable by Hr\n\
    grant declassify wage to public # a note\n\
    delegate Board acts-for Hr for confidentiality\n\
    party max : Sales\n";

#[test]
fn each_statement_is_read() {
    let policy = Policy::parse(CLEAN).unwrap();
    assert_eq!(policy.label("payroll").to_string(), "readable by Hr, Legal from Audit");
    assert_eq!(policy.label("model"), policy.label("payroll"));
    assert!(policy.resources["llm:judge"].principal && !policy.resources["file:/hr"].principal);
    assert_eq!(policy.label_at("Person.wage").to_string(), "readable by Hr from public");
    assert_eq!(policy.declassifications.first().unwrap().resource, "Person.wage");
    assert_eq!((policy.delegations.len(), &*policy.parties["max"]), (1, "Sales"));
}

#[test]
fn handles_of_one_address_share_the_union_of_its_grants() {
    let policy = Policy::parse("grant x a -> it readable by A\ngrant x b -> it from B").unwrap();
    assert_eq!(policy.label("a").to_string(), "readable by A from B");
}

#[test]
fn the_short_name_of_a_field_labels_no_handle() {
    let policy = Policy::parse("grant field model -> Car.model readable by Hr").unwrap();
    assert!(policy.label("model").readers.is_empty());
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let variants = [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', " \t\n\n  "),
        CLEAN.replace(' ', "\t"),
        CLEAN.replace(' ', "\u{a0}"),
        CLEAN.replace(" -> ", "->").replace(" : ", ":").replace(", ", ","),
        CLEAN.trim_end().into(),
    ];
    for variant in variants {
        assert_eq!(Policy::parse(&variant), Policy::parse(CLEAN), "{variant:?}");
    }
}

#[test]
fn a_mistake_names_its_line_and_cause() {
    let mistakes = [
        ("Grant x a -> b", "found `Grant`"),
        ("grant x a b readable by Hr", "KIND HANDLE -> ADDRESS"),
        ("grant x a -> readable by Hr", "no address"),
        ("grant x a -> b readable by", "has no role"),
        ("grant x a -> b readable by , from Hr", "has no role"),
        ("grant x a -> b from", "has no role"),
        ("grant x a -> b readable Hr", "expected `by`"),
        ("grant x a -> b readble by Hr", "found `readble`"),
        ("grant x a -> b readable by Hr form Audit", "the keyword `from`"),
        ("grant x a -> b readable by Hr From Audit", "the keyword `from`"),
        ("grant x a -> b readable by Hr,from Audit", "the keyword `from`"),
        ("grant x a -> b from Audit visible by Hr", "`by` cannot be a role"),
        ("grant x a -> b from A from B", "given twice"),
        ("grant x a -> b readable by Hr; Legal", "has `;`"),
        ("grant x a -> b readable by Hr // note", "`//` is not a role"),
        ("grant x a -> b readable by Hr internal", "`internal` is not supported"),
        ("grant x a -> b audience { Hr }", "`audience` is not supported"),
        ("grant x a -> b from Hr sealed at rest", "`sealed` is not supported"),
        ("require anything", "`require` is not supported"),
        ("grant x a -> b#c readable by Hr", "inside a word"),
        ("grant x a\u{200b} -> b readable by Hr", "U+200B"),
        ("# note\u{2028}grant x a -> b readable by Hr", "U+2028"),
        ("grant x payroll -> elsewhere", "line 2 binds `payroll` to `file:/hr`"),
        ("grant field wage -> wage readable by Hr", "`Class.field`"),
        ("grant declasify payroll to public", "did you mean `declassify`"),
        ("grant endorse payroll to A, B", "with one role"),
        ("delegate A acts for B", "acts-for"),
        ("delegate A acts-for B for secrecy", "found `for secrecy`"),
        ("party ida Hr", "party NAME : ROLE"),
        ("party max : Hr", "already has the role `Sales`"),
    ];
    for (line, cause) in mistakes {
        let error = Policy::parse(&format!("{CLEAN}{line}\n")).unwrap_err();
        assert!(error.line == 8 && error.cause.contains(cause), "{line}: {error}");
    }
}

#[test]
fn a_crossing_on_a_short_name_of_two_fields_is_refused() {
    let error = Policy::parse(&format!("{CLEAN}grant field wage -> Staff.wage")).unwrap_err();
    assert_eq!(
        error.to_string(),
        "line 5: `wage` can mean `Person.wage` or `Staff.wage`; write one"
    );
}
