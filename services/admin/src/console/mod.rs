//! The merchant console: pages rendered on the server, over the use cases that the API calls.
//!
//! A page shows itself on GET, and takes its forms by POST at the same address.

mod account;
mod assets;
mod calendar;
mod check_in_rewards;
mod customer_data;
mod customers;
mod distributions;
mod downloads;
mod form;
mod frame;
mod health;
mod home;
mod intake;
mod join;
mod keys;
mod ledger;
mod locations;
mod methods;
mod middleware;
mod numbers;
mod offer_wording;
mod people;
mod qr_code;
mod reference;
mod shops;
mod sign_in;
mod tags;
mod templates;
mod times;
mod trial;
mod usability;
mod webhooks;
mod wording;

use actix_web::middleware::from_fn;
use actix_web::web::{self, ServiceConfig};
pub use health::Probes;
pub use reference::Addresses;

const HOME: &str = "/admin/home";

pub fn routes(config: &mut ServiceConfig) {
    for path in ["/", "/admin", "/admin/"] {
        config.route(path, web::get().to(async || frame::redirect(HOME)));
    }
    let pages = web::scope("/admin")
        .wrap(from_fn(crate::report_share::for_reads))
        .wrap(from_fn(middleware::around_page))
        .configure(templates::routes)
        .configure(distributions::routes)
        .service((sign_in::show, sign_in::sign_in, sign_in::sign_out))
        .service((join::show, join::set_password, account::show, account::act, people::show, people::act))
        .service((home::show, calendar::show, trial::show))
        .service((customers::show, customers::revoke_coupon, ledger::show))
        .service((customer_data::show, customer_data::act, customer_data::show_erasure))
        .service((webhooks::list, webhooks::create, webhooks::show, webhooks::act))
        .service((shops::show, shops::create, keys::show, keys::act, health::show))
        .service((locations::list, locations::create, locations::show, locations::act))
        .service((check_in_rewards::show, check_in_rewards::save))
        .service(reference::show);
    // Outside the middleware, so that the page which says that the database is down still has its style.
    config.app_data(methods::OF_PAGES).service(assets::serve).service(pages);
}
