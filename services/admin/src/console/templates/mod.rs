//! The list of templates, the form for a new one, and the tabs of each.

mod activity;
mod chart;
mod code_files;
mod code_imports;
mod codes;
mod draft;
mod edit;
mod forecast;
mod list;
mod new;
mod offer_fields;
mod overview;
mod prefill;
mod results;
mod skus;

use actix_web::web::ServiceConfig;
pub use draft::read_currency;
pub use new::usual_currency;

pub fn routes(config: &mut ServiceConfig) {
    config
        .service((list::show, new::show, new::create, new::preview))
        .service((overview::show, overview::act, edit::show, edit::save, results::show))
        .service((code_imports::receive, code_imports::show, code_imports::start, code_imports::report))
        .service((codes::show, codes::act, code_files::export, skus::export, activity::show));
}
