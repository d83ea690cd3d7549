//! The list of templates, the form for a new one, and the tabs that show and edit each.

mod draft;
mod edit;
mod list;
mod new;
mod offer_fields;
mod overview;
mod prefill;
mod price_file;
mod prices;
mod recipe;
mod set_fields;
mod skus;

use actix_web::web::ServiceConfig;

pub fn routes(config: &mut ServiceConfig) {
    // `/templates/new` must come before `/templates/{id}`, which would match it.
    config.service((list::show, new::show, new::create, new::preview, price_file::read_file)).service((
        overview::show,
        overview::act,
        edit::show,
        edit::save,
        skus::export,
    ));
}
