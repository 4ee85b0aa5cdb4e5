//! The samples by which the language is usually introduced, with the declarations that they leave out.

use crate::program;

fn effect_kinds(source: &str) -> Vec<String> {
    let program = program(source);
    let requests = program.rules.iter().flat_map(|rule| rule.requests());
    requests.map(|request| request.kind.to_string()).collect()
}

#[test]
fn a_research_request_on_one_line() {
    let source = r#"@service workflow ResearchRequest agent researcher { provider fixture profile "researcher" capacity 2 } rule investigate when Request as request when researcher is available => { tell researcher "Research {{ request.question }}" }
        input request Request class Request { question string }"#;
    assert_eq!(effect_kinds(source), ["agent.tell"]);
}

#[test]
fn dispatch_and_the_answer_of_a_turn() {
    let source = r#"workflow Dispatch input item WorkItem output output { answer string }
        class WorkItem { title string status string }
        agent worker
        agent triager { provider fixture profile "repo-reader" capacity 1 }
        rule dispatch
          when WorkItem as item where item.status == "queued"
          when worker is available
        => {
          tell worker as turn "Do {{ item.title }}"
          after turn completes as result { complete output { answer result.text } }
        }"#;
    assert_eq!(effect_kinds(source), ["agent.tell"]);
}

#[test]
fn a_redacted_customer() {
    let source = "workflow Show(customer: Customer) -> Reply
        class Customer { id string status string card string } class Reply { who string state string }
        rule show when Customer as customer => {
          redact customer keep [id, status] as safe complete result { who safe.id state safe.status }
        }";
    assert!(effect_kinds(source).is_empty());
}

/// Each `whip` block of the language's pages is a whole program.
#[test]
fn the_samples_of_the_docs() {
    let docs = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/workflow-author");
    for page in ["language.md", "composition.md", "coordination.md", "testing.md"] {
        let text = std::fs::read_to_string(docs.join(page)).unwrap();
        let samples: Vec<_> =
            text.split("```whip\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
        assert!(!samples.is_empty(), "{page}");
        samples.into_iter().for_each(|sample| assert!(!program(sample).rules.is_empty()));
    }
}
