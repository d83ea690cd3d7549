//! Granting a file of customers: upload it as a dry run, look at the counts, then start it.

mod act;
mod detail;
mod list;
mod progress;
mod report;
mod upload;

use actix_web::web::ServiceConfig;

pub fn routes(config: &mut ServiceConfig) {
    config.service((
        list::show,
        upload::show,
        upload::receive,
        detail::show,
        act::act,
        report::download,
        report::download_codes,
    ));
}
