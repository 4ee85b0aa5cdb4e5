//! One subject's runs of one workload, over a range of sizes.

use crate::job::Measured;
use serde::Serialize;

#[derive(Serialize)]
pub struct Series {
    pub workload: String,
    pub subject: String,
    pub points: Vec<Point>,
    /// The `k` for which time is closest to a multiple of the size to the power `k`.
    pub growth_exponent: Option<f64>,
    /// Why it has no points.
    pub skipped: Option<String>,
    /// What went wrong at the size after the last point.
    pub failure: Option<String>,
}

#[derive(Serialize)]
pub struct Point {
    pub size: u64,
    pub firings: u64,
    pub cpu_seconds: f64,
    pub firings_per_second: f64,
    pub peak_bytes: u64,
    /// This subject's time divided by the first subject's, or by the fastest variant's, at this size.
    pub time_ratio: Option<f64>,
}

impl Series {
    pub fn new(workload: &str, subject: &str) -> Self {
        let (workload, subject) = (workload.into(), subject.into());
        Self {
            workload,
            subject,
            points: vec![],
            growth_exponent: None,
            skipped: None,
            failure: None,
        }
    }

    pub fn add(&mut self, size: u64, best: &Measured, baseline: Option<&Measured>) {
        let Measured { firings, cpu_seconds, peak_bytes, .. } = *best;
        self.points.push(Point {
            size,
            firings,
            cpu_seconds,
            firings_per_second: firings as f64 / cpu_seconds,
            peak_bytes,
            time_ratio: baseline.map(|first| cpu_seconds / first.cpu_seconds),
        });
        let logarithms = self.points.iter().map(|it| ((it.size as f64).ln(), it.cpu_seconds.ln()));
        self.growth_exponent = slope(&logarithms.collect::<Vec<_>>());
    }
}

/// Makes each ratio one to the fastest of these series at that size.
pub fn compare_with_fastest(all: &mut [Series]) {
    let mut points: Vec<_> = all.iter_mut().flat_map(|series| &mut series.points).collect();
    points.sort_by(|a, b| a.size.cmp(&b.size).then(a.cpu_seconds.total_cmp(&b.cpu_seconds)));
    for alike in points.chunk_by_mut(|a, b| a.size == b.size) {
        let fastest = alike[0].cpu_seconds;
        alike.iter_mut().for_each(|point| point.time_ratio = Some(point.cpu_seconds / fastest));
    }
}

/// The slope of the least-squares line, or `None` unless the points differ in `x`.
fn slope(points: &[(f64, f64)]) -> Option<f64> {
    let mean = points.iter().map(|(x, _)| x).sum::<f64>() / points.len() as f64;
    let spread: f64 = points.iter().map(|(x, _)| (x - mean).powi(2)).sum();
    (spread > 0.0).then(|| points.iter().map(|(x, y)| (x - mean) * y).sum::<f64>() / spread)
}

#[test]
fn the_exponent_of_a_square_is_two() {
    let mut series = Series::new("w", "s");
    let mut exponents = vec![];
    for size in [10, 30, 1000] {
        let cpu_seconds = 0.003 * (size * size) as f64;
        let measured = Measured { terminal: ().into(), firings: 1, cpu_seconds, peak_bytes: 1 };
        series.add(size, &measured, None);
        exponents.push(series.growth_exponent.map(|it| (it * 1e6).round() / 1e6));
    }
    assert_eq!(exponents, [None, Some(2.0), Some(2.0)]);
}
