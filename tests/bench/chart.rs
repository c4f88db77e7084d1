//! The README's chart.

const WIDTH: usize = 680;
const ROW: usize = 34;
/// Where the bars begin, and the length of the longest.
const LEFT: f64 = 170.0;
const LONGEST: f64 = 440.0;

/// An SVG with a bar for each of some seconds. The last is highlighted. It has a background of its
/// own, to be legible on a dark page.
pub fn bars(title: &str, rows: &[(&str, f64)]) -> String {
    let (most, height) = (rows.iter().map(|it| it.1).fold(0.0, f64::max), ROW * rows.len() + 56);
    let bars = rows.iter().enumerate().map(|(row, (name, seconds))| {
        let (top, length) = (46 + ROW * row, LONGEST * seconds / most);
        let (line, before, after) = (top + 17, LEFT - 10.0, LEFT + length + 8.0);
        let colour = if row + 1 == rows.len() { "#c2410c" } else { "#8c959f" };
        format!(
            r#"<text x="{before}" y="{line}" text-anchor="end">{name}</text>
<rect x="{LEFT}" y="{top}" width="{length:.1}" height="24" fill="{colour}"/>
<text x="{after:.1}" y="{line}">{seconds:.0} s</text>"#
        )
    });
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif" font-size="15" fill="#1f2328">
<rect width="100%" height="100%" rx="6" fill="#fff"/>
<text x="16" y="28" font-weight="bold">{title}</text>
{}
</svg>
"##,
        bars.collect::<Vec<_>>().join("\n")
    )
}
