//! The README's charts.

const WIDTH: usize = 640;
const BARS_START: f64 = 200.0;
const LONGEST_BAR: f64 = 370.0;
const FIRST_ROW: usize = 48;
const ROW_HEIGHT: usize = 32;

/// One bar for each name and ratio. Couponry's stand out.
pub fn draw(title: &str, bars: &[(&str, f64)]) -> String {
    let (largest, height) = (bars.iter().map(|bar| bar.1).fold(0.0, f64::max), FIRST_ROW + ROW_HEIGHT * bars.len() + 8);
    let row = |(place, (name, ratio)): (usize, &(&str, f64))| {
        let (top, length) = (FIRST_ROW + ROW_HEIGHT * place, LONGEST_BAR * ratio / largest);
        let (line, end, colour) =
            (top + 16, BARS_START + length + 8.0, if name.starts_with("Couponry") { "#4f46e5" } else { "#8f97a8" });
        format!(
            "  <text x=\"16\" y=\"{line}\">{name}</text>\n  \
             <rect x=\"{BARS_START}\" y=\"{top}\" width=\"{length:.0}\" height=\"22\" rx=\"3\" fill=\"{colour}\"/>\n  \
             <text x=\"{end:.0}\" y=\"{line}\">{ratio:.2}×</text>\n"
        )
    };
    let rows = bars.iter().enumerate().map(row);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" role=\"img\" \
         font-family=\"system-ui, sans-serif\" font-size=\"14\" fill=\"#1a1f36\">\n  <title>{title}</title>\n  \
         <rect width=\"100%\" height=\"100%\" rx=\"8\" fill=\"white\"/>\n  \
         <text x=\"16\" y=\"28\" font-weight=\"600\">{title}</text>\n{}</svg>\n",
        rows.collect::<String>()
    )
}
