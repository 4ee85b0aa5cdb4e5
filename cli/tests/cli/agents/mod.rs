//! Agents that are programs of their own.

/// A test of each real program for each of these functions. `scripts/check-agents.sh` runs them.
macro_rules! for_each_program {
    ($($test:ident),* $(,)?) => {
        for_each_program!(@ codex: $($test)*);
        for_each_program!(@ claude: $($test)*);
        for_each_program!(@ pi: $($test)*);
    };
    (@ $program:ident: $($test:ident)*) => {
        mod $program {$(
            #[test]
            #[ignore = "needs scripts/check-agents.sh"]
            fn $test() {
                super::$test(stringify!($program));
            }
        )*}
    };
}

mod blocked;
mod command;
mod model;
mod native;
mod profiles;

/// The research workflow, by this program. `more` goes into its agent.
fn research_under(program: &str, profile: &str, more: &str) -> String {
    crate::real::research_by(program).replace("\"researcher\"", &format!("{profile:?} {more}"))
}
