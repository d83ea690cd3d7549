//! The list of templates, the form for a new one, and the tabs that show and edit each.

mod draft;
mod edit;
mod list;
mod new;
mod offer_fields;
mod overview;
mod prefill;
mod skus;

use actix_web::web::ServiceConfig;

pub fn routes(config: &mut ServiceConfig) {
    // `/templates/new` must come before `/templates/{id}`, which would match it.
    config.service((list::show, new::show, new::create, new::preview)).service((
        overview::show,
        overview::act,
        edit::show,
        edit::save,
        skus::export,
    ));
}
