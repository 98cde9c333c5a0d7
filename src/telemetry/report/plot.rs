//! Draws latency against percentile: a panel for each stage, and in it a line for each log.

use anyhow::Result;
use hdrhistogram::Histogram;
use plotters::coord::Shift;
use plotters::prelude::*;

use super::{LatencyLog, duration, stages};

const COLUMNS: usize = 3;
const PANEL_PIXELS: (u32, u32) = (400, 260);
const LEGEND_LINE_PIXELS: u32 = 22;
const COLOURS: [RGBColor; 2] = [RGBColor(0x2b, 0x6c, 0xb0), RGBColor(0xdd, 0x6b, 0x20)];
const GRID: RGBColor = RGBColor(0xe2, 0xe8, 0xf0);
/// The horizontal axis counts nines, so that the tail gets the room.
const PERCENTILES: [&str; 5] = ["0", "90%", "99%", "99.9%", "99.99%"];
const POINTS_PER_NINE: u32 = 50;
/// The engine clock counts microseconds, and a logarithmic axis has no zero.
const FLOOR_NS: u64 = 1000;

/// The plot, as SVG.
pub fn plot(logs: &[LatencyLog]) -> Result<String> {
    let (stages, mut svg) = (stages(logs), String::new());
    let (rows, heading) = (stages.len().div_ceil(COLUMNS), LEGEND_LINE_PIXELS * (logs.len() as u32 + 2));
    {
        let size = (PANEL_PIXELS.0 * COLUMNS as u32, heading + PANEL_PIXELS.1 * rows as u32);
        let page = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        page.fill(&WHITE)?;
        let font = ("sans-serif", 18).into_font();
        page.draw(&Text::new("Latency by percentile", (16, 12), font.style(FontStyle::Bold)))?;
        for (line, (log, colour)) in (1..).zip(logs.iter().zip(COLOURS)) {
            let top = 14 + line * LEGEND_LINE_PIXELS as i32;
            page.draw(&PathElement::new([(16, top + 6), (40, top + 6)], colour.stroke_width(3)))?;
            page.draw(&Text::new(log.name.as_str(), (48, top), font.clone()))?;
        }
        for (area, stage) in page.split_vertically(heading).1.split_evenly((rows, COLUMNS)).iter().zip(stages) {
            let lines =
                logs.iter().zip(COLOURS).filter_map(|(log, colour)| Some((curve(log.stages.get(stage)?), colour)));
            panel(area, stage, lines.collect())?;
        }
        page.present()?;
    }
    Ok(svg)
}

/// Points of nines against the logarithm of nanoseconds.
type Curve = Vec<(f64, f64)>;

fn curve(values: &Histogram<u64>) -> Curve {
    let nines = (0..=POINTS_PER_NINE * (PERCENTILES.len() as u32 - 1))
        .map(|point| f64::from(point) / f64::from(POINTS_PER_NINE));
    let height = |nines: f64| (values.value_at_quantile(1.0 - 0.1f64.powf(nines)).max(FLOOR_NS) as f64).log10();
    nines.map(|nines| (nines, height(nines))).collect()
}

fn panel(area: &DrawingArea<SVGBackend<'_>, Shift>, stage: &str, lines: Vec<(Curve, RGBColor)>) -> Result<()> {
    let heights = || lines.iter().flat_map(|(curve, _)| curve).map(|(_, height)| *height);
    let (bottom, top) = (heights().fold(f64::MAX, f64::min).floor(), heights().fold(0.0, f64::max).floor() + 1.0);
    let mut chart = ChartBuilder::on(area)
        .caption(stage, ("sans-serif", 18))
        .margin(10)
        .margin_right(30)
        .x_label_area_size(24)
        .y_label_area_size(64)
        .build_cartesian_2d(0.0..(PERCENTILES.len() - 1) as f64, bottom..top)?;
    // Asking for one more label than there are units puts one on each whole number.
    chart
        .configure_mesh()
        .x_labels(PERCENTILES.len())
        .y_labels((top - bottom) as usize + 1)
        .max_light_lines(0)
        .bold_line_style(GRID)
        .label_style(("sans-serif", 14))
        .x_label_formatter(&|nines| PERCENTILES.get(nines.round() as usize).copied().unwrap_or_default().to_owned())
        .y_label_formatter(&|height| duration(10f64.powf(*height).round() as u64).replace(".00", "").replace(".0", ""))
        .draw()?;
    for (curve, colour) in lines {
        chart.draw_series(LineSeries::new(curve, colour.stroke_width(2)))?;
    }
    Ok(())
}
