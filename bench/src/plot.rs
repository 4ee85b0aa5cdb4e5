//! The SVG plot: for each workload, CPU time against size, both on logarithmic scales.

use crate::series::Series;
use plotters::coord::Shift;
use plotters::prelude::*;
use std::error::Error;
use std::ops::Range;

const PANEL: (u32, u32) = (300, 220);
const COLUMNS: usize = 3;
const LEGEND_LINE: u32 = 20;
const FONT: &str = "sans-serif";

/// People with the common kinds of colour blindness can tell these apart too.
const COLORS: [RGBColor; 5] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(90, 90, 90),
];

type Drawn = Result<(), Box<dyn Error>>;

/// `all` has each workload's series together, with the subjects in the same order for each.
pub fn svg(all: &[Series]) -> Result<String, Box<dyn Error>> {
    let workloads: Vec<&[Series]> = all.chunk_by(|a, b| a.workload == b.workload).collect();
    let subjects = workloads.first().copied().unwrap_or_default();
    let grid = (workloads.len().div_ceil(COLUMNS).max(1), workloads.len().clamp(2, COLUMNS));
    let legend_height = LEGEND_LINE * (subjects.len() as u32 + 2);
    let size = (PANEL.0 * grid.1 as u32, PANEL.1 * grid.0 as u32 + legend_height);
    let mut svg = String::new();
    {
        let page = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        page.fill(&WHITE)?;
        let (top, panels) = page.split_vertically(legend_height);
        legend(&top, subjects)?;
        for (area, series) in panels.split_evenly(grid).iter().zip(workloads) {
            panel(area, series)?;
        }
        page.present()?;
    }
    Ok(svg)
}

fn legend(area: &DrawingArea<SVGBackend, Shift>, subjects: &[Series]) -> Drawn {
    let title = "CPU seconds against size, on logarithmic scales. Lower is faster.";
    area.draw(&Text::new(title, (12, 10), (FONT, 17)))?;
    for (line, (series, color)) in (1..).zip(subjects.iter().zip(COLORS.iter().cycle())) {
        let y = 12 + line * LEGEND_LINE as i32;
        area.draw(&PathElement::new([(14, y + 6), (40, y + 6)], color.stroke_width(3)))?;
        area.draw(&Text::new(label(&series.subject), (48, y), (FONT, 16)))?;
    }
    Ok(())
}

fn panel(area: &DrawingArea<SVGBackend, Shift>, all: &[Series]) -> Drawn {
    let points = || all.iter().flat_map(|series| &series.points);
    let sizes = span(points().map(|it| it.size as f64), 1.2);
    let seconds = span(points().map(|it| it.cpu_seconds), 1.0);
    let mut marks: Vec<f64> = points().map(|it| it.size as f64).collect();
    marks.sort_by(f64::total_cmp);
    marks.dedup();
    // A little past a power of ten at each end, so that the axis always has two labels.
    let (least, most) = (seconds.start.log10().floor() - 0.02, seconds.end.log10().ceil() + 0.02);
    let seconds = 10f64.powf(least)..10f64.powf(most);
    let mut chart = ChartBuilder::on(area)
        .caption(label(&all[0].workload), (FONT, 17))
        .margin(10)
        .x_label_area_size(22)
        .y_label_area_size(48)
        .build_cartesian_2d(sizes.log_scale().with_key_points(marks), seconds.log_scale())?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .y_labels(6)
        .bold_line_style(BLACK.mix(0.08))
        .label_style((FONT, 14))
        .x_label_formatter(&|size| format!("{size:.0}"))
        .y_label_formatter(&|seconds| format!("{}", *seconds as f32))
        .draw()?;
    for (series, color) in all.iter().zip(COLORS.iter().cycle()) {
        let line = series.points.iter().map(|it| (it.size as f64, it.cpu_seconds));
        chart.draw_series(LineSeries::new(line, color.filled().stroke_width(2)).point_size(3))?;
    }
    Ok(())
}

/// The values' range, widened by a factor at each end.
fn span(values: impl Iterator<Item = f64> + Clone, margin: f64) -> Range<f64> {
    let (least, most) = (values.clone().reduce(f64::min), values.reduce(f64::max));
    least.unwrap_or(1.0) / margin..most.unwrap_or(1.0) * margin
}

/// XML has no way to write most control characters.
fn label(text: &str) -> String {
    text.replace(char::is_control, " ")
}
