//! `worker --follow`, and `recover`.

use super::WorkerArguments;
use super::report::refuse_if_limited;
use crate::cli::Context;
use crate::failure::{Exit, Failure};
use crate::inspect;
use crate::output::{Output, counted, printable};
use serde_json::json;
use std::collections::HashSet;
use whip_engine::driver::Driver;
use whip_engine::worker::{Follower, News};

/// A warning that recurs is printed again only after this many others.
const WARNINGS_REMEMBERED: usize = 10_000;

pub fn recover(arguments: &inspect::Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let store = context.host.store()?;
    let mut driver = context.host.driver(&*store);
    let lost = driver.recover(&mut driver.open(&arguments.id)?)?;
    let report = json!({"instance_id": arguments.id, "recovered_count": lost});
    context.output.succeed(&report, || format!("Recovered {}\n", counted(lost, "run")))
}

pub(super) fn follow(arguments: &WorkerArguments, context: &mut Context) -> Result<Exit, Failure> {
    let host = context.host;
    let (choice, source) = (&arguments.provider.choice, (None, &arguments.source));
    let answerer = choice.answerer(host)?;
    // Where the store keeps its workspace decides which files are reserved.
    let store = host.places.wait_for_store(|warning| context.output.warnings(vec![warning]))?;
    let mut providers = choice.providers(context, source, answerer)?;
    providers.fixture = arguments.provider.fixture_for_any();
    let mut driver = Driver::new(host.environment(Some(&*store)), &host.workspace, providers);
    driver.worker.configure = choice.by_folder(host, source, answerer);
    driver.max_firings = arguments.max_firings;
    let mut follower = Follower::new(driver);
    let output = &mut context.output;
    output.warn(format_args!("Serving `{}` until Ctrl-C", host.places.store_name()));

    let (mut finished, mut warned, mut goes_on) = (0, HashSet::new(), true);
    while goes_on {
        goes_on = follower.turn();
        for news in follower.news.drain(..) {
            finished += u64::from(matches!(news, News::Finished(..)));
            tell(news, &mut warned, output);
        }
    }
    if let Some(error) = follower.lost_store.take() {
        return Err(error.into());
    }
    let report = json!({
        "provider": answerer,
        "ran_effects": follower.ran_effects,
        "finished_instances": finished,
    });
    output.report(&report, || {
        let ran = counted(follower.ran_effects, "effect");
        format!("{ran} run, {} finished\n", counted(finished, "instance"))
    })?;
    Ok(Exit::Success)
}

fn tell(news: News, warned: &mut HashSet<String>, output: &mut Output) {
    let warning = match news {
        News::Finished(id, status) => return output.warn(format_args!("{id} {}", status.name())),
        News::Stopping(0) => return,
        News::Stopping(runs) => {
            let runs = counted(runs as u64, "run");
            return output.warn(format_args!("Waiting for {runs}; a second signal stops that"));
        }
        News::Limited(id, stepped) => match refuse_if_limited(&stepped, Some(&id)) {
            Err(failure) => format!("{id} {}", failure.message),
            Ok(()) => return,
        },
        News::Failed(Some(id), error) => format!("{id} will be tried again: {error}"),
        News::Failed(None, error) => error.to_string(),
        News::Warning(warning) => warning,
    };
    if warned.len() >= WARNINGS_REMEMBERED {
        warned.clear();
    }
    if warned.insert(warning.clone()) {
        output.warn(format_args!("warning: {}", printable(&warning)));
    }
}
