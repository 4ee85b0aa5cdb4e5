//! `whip bench --variants`: the spellings of a workload take the place of the subjects.

use super::plan::{self, Program, Subject};
use crate::failure::Failure;
use indicatif::ProgressBar;
use std::path::Path;
use whip_bench::measure::Bench;
use whip_bench::series::{Series, compare_with_fastest};
use whip_bench::variants::{Variant, variants};

/// The variants are written into `folder`. A dropped one is a series that was skipped.
pub fn measure(
    bench: &Bench,
    subjects: &[Subject],
    programs: &[Program],
    folder: &Path,
) -> Result<Vec<Series>, Failure> {
    let [kernel] = subjects else { return Err(plan::usage("--variants times one kernel".into())) };
    let (mut all, progress) = (vec![], ProgressBar::new(programs.len() as u64));
    for program @ Program { name: workload, built_in, sizes, .. } in programs {
        let (mut names, mut paths, mut dropped) = (vec![], vec![], vec![]);
        let variants = Vec::from_iter(built_in.iter().flat_map(|it| variants(it)));
        for Variant { name, source } in &variants {
            match source {
                Ok(source) => {
                    names.push(&**name);
                    paths.push(plan::write(folder, &format!("{workload}.{name}"), source)?);
                }
                Err(why) => dropped
                    .push(Series { skipped: Some(why.clone()), ..Series::new(workload, name) }),
            }
        }
        let work = |variant: usize, size| kernel.work(bench.whip, program, &paths[variant], size);
        let mut timed =
            bench.series((workload, *built_in), sizes, &names, work, || progress.tick());
        compare_with_fastest(&mut timed);
        all.extend(timed.into_iter().chain(dropped));
        progress.inc(1);
    }
    progress.finish_and_clear();
    Ok(all)
}
