//! The style sheet, the scripts and the icon, compiled in.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use actix_web::http::header;
use actix_web::web::Path;
use actix_web::{HttpResponse, get};
use service_kit::Problem;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &str); 6] = [
    ("console.css", "text/css; charset=utf-8", include_str!("assets/console.css")),
    ("console.js", SCRIPT, include_str!("assets/console.js")),
    ("counter.js", SCRIPT, include_str!("assets/counter.js")),
    ("find.js", SCRIPT, include_str!("assets/find.js")),
    ("uploads.js", SCRIPT, include_str!("assets/uploads.js")),
    ("icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

/// Changes with the files, so that a browser does not keep the old ones through an upgrade. It is a part of
/// the path, so that a script's imports have it too.
static VERSION: LazyLock<u64> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    FILES.hash(&mut hasher);
    hasher.finish()
});

pub fn url(name: &str) -> String {
    format!("/admin/assets/{:x}/{name}", *VERSION)
}

#[get("/admin/assets/{version}/{name}")]
pub async fn serve(path: Path<(String, String)>) -> Result<HttpResponse, Problem> {
    let (_, name) = &*path;
    let (_, media_type, content) = FILES.iter().find(|file| file.0 == *name).ok_or(Problem::not_found("asset"))?;
    Ok(HttpResponse::Ok()
        .content_type(*media_type)
        .insert_header((header::CACHE_CONTROL, "max-age=3600"))
        .insert_header((header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .body(*content))
}
