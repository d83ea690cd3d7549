//! Signing in, joining by a link, a person's own account, and the owners' list of people.

mod account;
mod forgot;
mod intake;
mod join;
mod list;
mod session;
mod sign_in;

use actix_web::web::ServiceConfig;
pub use session::with_session;

pub fn routes(config: &mut ServiceConfig) {
    config.service((sign_in::show, sign_in::sign_in, sign_in::sign_out)).service((
        forgot::show,
        forgot::ask,
        join::show,
        join::set_password,
        account::show,
        account::act,
        list::show,
        list::act,
    ));
}
