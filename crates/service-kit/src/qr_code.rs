//! A QR code as the path of an inline SVG, which needs neither a script nor another request.

use qrcode::Color;

/// Scanners need this many light modules around the code.
const MARGIN: usize = 4;

/// It is drawn as `<svg viewBox="0 0 {size} {size}"><path d="{path}"/></svg>`, dark on a light ground.
#[derive(serde::Serialize, utoipa::ToSchema)]
pub struct QrCode {
    /// In modules, with the margin.
    pub size: usize,
    pub path: String,
}

impl QrCode {
    /// `None` for a text that is too long for any code.
    pub fn of(text: &str) -> Option<Self> {
        let code = qrcode::QrCode::new(text).ok()?;
        let width = code.width();
        let dark = code.into_colors().into_iter().enumerate().filter(|(_, colour)| *colour == Color::Dark);
        let path = dark.map(|(index, _)| format!("M{} {}h1v1h-1z", index % width + MARGIN, index / width + MARGIN));
        Some(Self { size: width + 2 * MARGIN, path: path.collect() })
    }
}
