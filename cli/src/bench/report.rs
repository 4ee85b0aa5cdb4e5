//! What `whip bench` prints.

use super::Arguments;
use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::output::{abridged, printable, table};
use serde_json::json;
use whip_bench::series::Series;
use whip_bench::workloads::{WORKLOADS, Workload};

pub fn list(context: &mut Context) -> Result<Exit, Failure> {
    let about = |workload: &Workload| {
        let heading = workload.source.lines().map_while(|line| line.strip_prefix("# "));
        heading.collect::<Vec<_>>().join(" ")
    };
    let listed = WORKLOADS
        .each_ref()
        .map(|it| json!({"name": it.name, "size": it.size, "about": about(it)}));
    context.output.succeed(&listed, || {
        let rows = WORKLOADS.iter().map(|it| [it.name.into(), it.size.to_string(), about(it)]);
        table(["WORKLOAD", "SIZE", "ABOUT"], rows, "")
    })
}

pub fn print(
    all: &[Series],
    arguments: &Arguments,
    context: &mut Context,
) -> Result<Exit, Failure> {
    if cfg!(debug_assertions) {
        context.output.warn("warning: this is a debug build, so its times mean little");
    }
    let report = json!({"bench_version": 1, "runs": arguments.runs, "series": all});
    context.output.report(&report, || text(all, arguments.variants))?;
    if let Some(path) = &arguments.svg {
        let written = whip_bench::plot::svg(all)
            .and_then(|svg| Ok(std::fs::write(context.host.path(path), svg)?));
        written
            .map_err(|error| Failure::new(Kind::Io, format!("cannot write `{path}`: {error}")))?;
    }
    Ok(if all.iter().any(|it| it.failure.is_some()) { Exit::Refused } else { Exit::Success })
}

fn text(all: &[Series], are_variants: bool) -> String {
    let rows = all.iter().flat_map(|series| {
        series.points.iter().enumerate().map(|(position, point)| {
            let exponent = series.growth_exponent.filter(|_| position + 1 == series.points.len());
            let decimal =
                |figure: Option<f64>| figure.map(|it| format!("{it:.2}")).unwrap_or_default();
            let counted = |figure| if point.firings == 0 { String::new() } else { figure };
            [
                series.workload.clone(),
                abridged(&series.subject),
                point.size.to_string(),
                counted(point.firings.to_string()),
                format!("{:.4}", point.cpu_seconds),
                counted(format!("{:.0}", point.firings_per_second)),
                format!("{:.1}", point.peak_bytes as f64 / f64::from(1 << 20)),
                decimal(point.time_ratio),
                decimal(exponent),
            ]
        })
    });
    let heading = [
        "WORKLOAD",
        if are_variants { "VARIANT" } else { "SUBJECT" },
        "SIZE",
        "FIRINGS",
        "CPU S",
        "FIRINGS/S",
        "PEAK MIB",
        "TIME RATIO",
        "EXPONENT",
    ];
    let mut text = table(heading, rows, "Nothing was measured.");
    let (unrun, link) = if are_variants { ("dropped", "as") } else { ("skipped", "on") };
    for Series { workload, subject, skipped, failure, .. } in all {
        for (verdict, reason) in [(unrun, skipped), ("FAILED", failure)] {
            let line = reason
                .as_ref()
                .map(|reason| format!("{verdict} {workload} {link} {subject}: {reason}"));
            text.extend(line.map(|line| printable(&line) + "\n"));
        }
    }
    text
}
