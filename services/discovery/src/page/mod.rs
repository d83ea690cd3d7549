//! The page for phones: one document and its assets, compiled in, with the operator's name, logo and colour.

use std::collections::HashMap;
use std::path::Path;

use actix_web::http::StatusCode;
use actix_web::http::header::{self, ContentType};
use actix_web::web::{self, Bytes, Data, ServiceConfig};
use actix_web::{HttpRequest, HttpResponse, HttpResponseBuilder};
use anyhow::{Context, bail, ensure};
use askama::Template;
use domain::discovery::location::{Latitude, Longitude};
use service_kit::Problem;
use service_kit::settings::DiscoverySettings;

use crate::nearby::SharedIndex;

macro_rules! compiled_in {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("assets/", $name)))),+] };
}

const FILES: [(&str, &str); 12] = compiled_in![
    "page.css",
    "main.js",
    "api.js",
    "elements.js",
    "wording.js",
    "offers.js",
    "nearby.js",
    "shops.js",
    "wallet.js",
    "progress.js",
    "check-in.js",
    "sign-in.js"
];
const MAX_LOGO_BYTES: u64 = 1 << 20;
const POLICY: &str = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";
/// A logo's own styles are allowed. Its scripts, if somebody opens it by itself, are not.
const ASSET_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

pub struct Page {
    document: Document,
    assets: HashMap<&'static str, Asset>,
}

#[derive(Clone, Template)]
#[template(path = "index.html")]
struct Document {
    name: String,
    colour: String,
    sign_in: &'static str,
    /// Where to look for a customer whose position is unknown. It is empty if there is nowhere.
    centre: String,
}

struct Asset {
    media_type: &'static str,
    etag: String,
    content: Bytes,
}

impl Asset {
    fn new(name: &Path, content: impl Into<Bytes>) -> anyhow::Result<Self> {
        let media_type = match name.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "css" => "text/css; charset=utf-8",
            "js" => "text/javascript; charset=utf-8",
            "svg" => "image/svg+xml",
            "png" => "image/png",
            "jpg" | "jpeg" => "image/jpeg",
            "webp" => "image/webp",
            _ => bail!("its name must end in .svg, .png, .jpg or .webp"),
        };
        let content = content.into();
        Ok(Self { media_type, etag: format!("\"{:016x}\"", xxhash_rust::xxh3::xxh3_64(&content)), content })
    }

    fn read_logo(file: &Path) -> anyhow::Result<Self> {
        ensure!(std::fs::metadata(file)?.len() <= MAX_LOGO_BYTES, "it must be at most 1 MiB");
        Self::new(file, std::fs::read(file)?)
    }
}

impl Page {
    pub fn new(settings: &DiscoverySettings, sign_in: &'static str) -> anyhow::Result<Self> {
        let digits = settings.colour.strip_prefix('#').unwrap_or(&settings.colour);
        let is_colour = digits.len() == 6 && digits.chars().all(|digit| digit.is_ascii_hexdigit());
        ensure!(is_colour, "discovery.colour must be six hexadecimal digits, such as #c2410c");
        let colour = format!("#{digits}");

        let theme = ("theme.css", Bytes::from(format!(":root {{ --brand: {colour}; }}\n")));
        let mut assets = HashMap::new();
        for (name, content) in FILES.map(|(name, text)| (name, Bytes::from(text))).into_iter().chain([theme]) {
            assets.insert(name, Asset::new(name.as_ref(), content)?);
        }
        let logo = match &settings.logo_file {
            Some(file) => Asset::read_logo(file).context("discovery.logo_file")?,
            None => Asset::new("icon.svg".as_ref(), include_str!("assets/icon.svg"))?,
        };
        assets.insert("logo", logo);

        let centre = settings.centre.as_deref().map_or(Some(String::new()), read_centre);
        let document = Document {
            name: settings.name.clone(),
            colour,
            sign_in,
            centre: centre.context("discovery.centre must be a latitude and a longitude, such as 52.52,13.405")?,
        };
        Ok(Self { document, assets })
    }
}

fn read_centre(text: &str) -> Option<String> {
    let (latitude, longitude) = text.split_once(',')?;
    let latitude = Latitude::try_from(latitude.trim().parse::<f64>().ok()?).ok()?;
    let longitude = Longitude::try_from(longitude.trim().parse::<f64>().ok()?).ok()?;
    Some(format!("{},{}", latitude.get(), longitude.get()))
}

pub fn routes(config: &mut ServiceConfig) {
    config.route("/", web::get().to(show)).route("/assets/{name}", web::get().to(serve_asset));
}

async fn show(page: Data<Page>, index: Data<SharedIndex>) -> Result<HttpResponse, Problem> {
    let mut document = page.document.clone();
    if let (true, Some(oldest)) = (document.centre.is_empty(), index.read().oldest()) {
        document.centre = format!("{},{}", oldest.latitude, oldest.longitude);
    }
    let html = document.render().map_err(Problem::internal)?;
    Ok(reply(StatusCode::OK, POLICY).insert_header(ContentType::html()).body(html))
}

async fn serve_asset(request: HttpRequest, page: Data<Page>) -> Result<HttpResponse, Problem> {
    let asset = page.assets.get(request.match_info().query("name")).ok_or_else(|| Problem::not_found("route"))?;
    // A proxy that compresses the asset puts W/ in front of its tag.
    let known =
        request.headers().get(header::IF_NONE_MATCH).filter(|tag| tag.as_bytes().ends_with(asset.etag.as_bytes()));
    let mut reply = reply(known.map_or(StatusCode::OK, |_| StatusCode::NOT_MODIFIED), ASSET_POLICY);
    reply.insert_header((header::ETAG, asset.etag.as_str())).content_type(asset.media_type);
    Ok(reply.body(known.map_or_else(|| asset.content.clone(), |_| Bytes::new())))
}

/// Browsers always ask again, so that an upgrade never leaves them with modules of two versions.
fn reply(status: StatusCode, policy: &'static str) -> HttpResponseBuilder {
    let mut reply = HttpResponse::build(status);
    reply.insert_header((header::CACHE_CONTROL, "no-cache")).insert_header((header::CONTENT_SECURITY_POLICY, policy));
    reply
        .insert_header((header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .insert_header((header::REFERRER_POLICY, "no-referrer"));
    reply
}
