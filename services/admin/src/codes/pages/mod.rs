//! A template's tab of codes, their file, and the page of an import.

mod export;
mod import;
mod list;

use actix_web::web::ServiceConfig;

pub fn routes(config: &mut ServiceConfig) {
    config.service((
        import::receive,
        import::show,
        import::start,
        import::report,
        import::codes,
        list::show,
        list::act,
        export::export,
    ));
}
