//! Draws a report: a heading, a legend, and for each call its latency beside its bandwidth.

use anyhow::Result;
use itertools::Itertools;
use plotters::coord::Shift;
use plotters::prelude::*;

use super::axis;
use crate::bench::contender::{GRID, HOST_COPY, RINGFOLD, VENDOR};
use crate::bench::report::{Cell, Report, Row};
use crate::size::Size;

const WIDTH: u32 = 960;
const HEADING_HEIGHT: u32 = 96;
const CHART_HEIGHT: u32 = 340;
const FONT: &str = "sans-serif";
const INK: RGBColor = RGBColor(0x1f, 0x23, 0x28);
const RULING: RGBColor = RGBColor(0xe1, 0xe4, 0xe8);
/// Characters of a vendor's or a GPU's name that fit in the title.
const MAX_NAME: usize = 36;

/// A contender's line. The colours differ to the colour-blind too.
struct Curve {
    name: &'static str,
    color: RGBColor,
    cell: fn(&Row) -> Option<&Cell>,
}

static CURVES: [Curve; 4] = [
    Curve { name: RINGFOLD, color: RGBColor(0, 114, 178), cell: |row| Some(&row.ringfold) },
    Curve { name: VENDOR, color: RGBColor(213, 94, 0), cell: |row| row.vendor.as_ref() },
    Curve { name: HOST_COPY, color: RGBColor(213, 94, 0), cell: |row| row.host_copy.as_ref() },
    Curve { name: GRID, color: RGBColor(160, 160, 160), cell: |row| row.grid.as_ref() },
];

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// The SVG document. Its background is opaque, so that it reads the same on a dark page.
pub fn draw(report: &Report) -> Result<String> {
    let rows = report.results.iter().filter(|row| row.bytes > 0 && !row.in_place).collect_vec();
    let calls = rows.chunk_by(|a, b| a.call() == b.call()).collect_vec();
    let height = HEADING_HEIGHT + CHART_HEIGHT * calls.len() as u32;
    let mut svg = String::new();
    {
        let page = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
        page.fill(&WHITE)?;
        let (top, rest) = page.split_vertically(HEADING_HEIGHT);
        heading(&top, report)?;
        legend(&top, &rows)?;
        for (rows, pair) in calls.iter().zip(rest.split_evenly((calls.len(), 2)).chunks(2)) {
            chart(&pair[0], rows, "latency (µs)", |cell| cell.time_us)?;
            chart(&pair[1], rows, "bandwidth (GB/s)", |cell| cell.algbw_gb_s)?;
        }
        page.present()?;
    }
    Ok(svg)
}

fn heading(area: &Area, report: &Report) -> Result<()> {
    let Report { ranks, procs, sum, transport, .. } = report;
    let mut title = String::from(RINGFOLD);
    title.extend(report.mpi.iter().map(|mpi| format!(" and {}", short_name(mpi))));
    title += &format!(" on {ranks} {}", if *ranks == 1 { "rank" } else { "ranks" });
    title.extend(report.gpu.iter().map(|gpu| format!(", {}", short_name(gpu))));
    let detail = format!(
        "procs {procs}, sum {sum}, transport {transport}; out of place; bandwidth is size / time"
    );
    area.draw_text(&title, &text(24), (20, 16))?;
    Ok(area.draw_text(&detail, &text(16), (20, 44))?)
}

fn legend(area: &Area, rows: &[&Row]) -> Result<()> {
    let drawn = CURVES.iter().filter(|curve| rows.iter().any(|row| (curve.cell)(row).is_some()));
    for (curve, left) in drawn.zip((20..).step_by(130)) {
        let sample = PathElement::new([(0, 5), (24, 5)], curve.color.stroke_width(3));
        let name = Text::new(curve.name, (32, 0), text(17));
        area.draw(&(EmptyElement::at((left, 72)) + sample + name))?;
    }
    Ok(())
}

fn chart(area: &Area, rows: &[&Row], quantity: &str, value: fn(&Cell) -> f64) -> Result<()> {
    let points = |curve: &Curve| {
        let point = |row: &&Row| Some((row.bytes as f64, value((curve.cell)(row)?)));
        rows.iter().filter_map(point).collect_vec()
    };
    let (sizes, values): (Vec<_>, Vec<_>) = CURVES.iter().flat_map(points).unzip();
    let mut chart = ChartBuilder::on(area)
        .caption(format!("{}: {quantity}", rows[0].call()), text(18))
        .margin(10)
        .margin_right(28)
        .x_label_area_size(42)
        .y_label_area_size(62)
        .build_cartesian_2d(axis::binary(sizes.into_iter()), axis::decimal(values.into_iter()))?;
    chart
        .configure_mesh()
        .x_desc("size")
        .x_label_formatter(&|&bytes| Size(bytes as usize).to_string())
        .y_label_formatter(&f64::to_string)
        .label_style(text(15))
        .axis_style(INK)
        .bold_line_style(RULING)
        .draw()?;
    // Ringfold's goes on top.
    for curve in CURVES.iter().rev().filter(|curve| !points(curve).is_empty()) {
        let style = curve.color.filled().stroke_width(2);
        chart.draw_series(LineSeries::new(points(curve), style).point_size(3))?;
    }
    Ok(())
}

fn text(size: u32) -> TextStyle<'static> {
    (FONT, size).into_font().color(&INK)
}

/// The start of a description. The backend escapes markup, but XML has no control characters.
fn short_name(description: &str) -> String {
    let words = description.split(',').next().unwrap_or_default().split_whitespace().join(" ");
    words.chars().filter(|letter| !letter.is_control()).take(MAX_NAME).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vendors_description_stays_text() {
        let name = short_name("<b>A&B</b>\u{1b}\tv1, package: long");
        let mut svg = String::new();
        SVGBackend::with_string(&mut svg, (9, 9)).draw_text(&name, &text(9), (0, 0)).unwrap();
        assert!(svg.contains("\n&lt;b&gt;A&amp;B&lt;/b&gt; v1\n"), "{svg}");
    }
}
