//! Draws translation speed against the speed of the code, as SVG.

use std::fmt::Write;

const WIDTH: f64 = 640.0;
const HEIGHT: f64 = 380.0;
const MARGIN: f64 = 56.0;
const SPEED_MARKS: [f64; 9] = [0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0, 50.0];
const TIME_MARKS: [f64; 5] = [0.5, 1.0, 1.5, 2.0, 2.5];

/// Each point is a name, a speed as a multiple of `llc -O0`'s, and a run time as a multiple of `llc -O2`'s.
pub fn draw(points: &[(&str, f64, f64)]) -> Result<String, std::fmt::Error> {
    let share = |value: f64, low: f64, high: f64| (value - low) / (high - low);
    let x = |speed: f64| {
        MARGIN + (WIDTH - 2.0 * MARGIN) * share(speed.ln(), SPEED_MARKS[0].ln(), SPEED_MARKS[8].ln())
    };
    let y = |time: f64| HEIGHT - MARGIN - (HEIGHT - 1.5 * MARGIN) * share(time, TIME_MARKS[0], TIME_MARKS[4]);
    let (left, right, top, bottom) = (MARGIN, WIDTH - MARGIN, MARGIN / 2.0, HEIGHT - MARGIN);

    let mut svg = String::new();
    let style = "font-family='sans-serif' font-size='13' text-anchor='middle'";
    writeln!(svg, "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {WIDTH} {HEIGHT}' {style}>")?;
    writeln!(svg, "<rect width='100%' height='100%' fill='white'/>")?;
    for (mark, at) in SPEED_MARKS.map(|mark| (mark, x(mark))) {
        writeln!(
            svg,
            "<path d='M{at:.0} {top}V{bottom}' stroke='#ddd'/><text x='{at:.0}' y='{}'>{mark}</text>",
            bottom + 18.0
        )?;
    }
    for (mark, at) in TIME_MARKS.map(|mark| (mark, y(mark))) {
        writeln!(
            svg,
            "<path d='M{left} {at:.0}H{right}' stroke='#ddd'/><text x='{}' y='{:.0}'>{mark}</text>",
            left - 16.0,
            at + 4.0
        )?;
    }
    writeln!(
        svg,
        "<text x='50%' y='{}'>translation speed, times llc -O0 (higher is better)</text>",
        HEIGHT - 14.0
    )?;
    let turn = format!("translate(16 {}) rotate(-90)", (top + bottom) / 2.0);
    writeln!(svg, "<text transform='{turn}'>run time, times llc -O2 (lower is better)</text>")?;
    for &(name, speed, time) in points {
        let (x, y, colour) = (x(speed), y(time), if name.starts_with("llc") { "#777" } else { "#06c" });
        writeln!(
            svg,
            "<g fill='{colour}'><circle cx='{x:.0}' cy='{y:.0}' r='6'/><text x='{x:.0}' y='{:.0}'>{name}</text></g>",
            y - 12.0
        )?;
    }
    Ok(svg + "</svg>\n")
}
