//! People: those who sign in to the console as themselves. Owners and operator keys manage them.

mod change;
mod credentials;
mod delivery;
mod invite;
mod links;
mod list;
pub mod pages;

pub use change::{PersonPatch, remove, update};
pub use credentials::{Credentials, Proof};
pub use delivery::LinkDelivery;
pub use invite::{Invitation, invite};
pub use links::{PersonWithLink, person_with_link, reset_link, reset_link_from_command_line};
pub use list::{PeopleQuery, list};
use service_kit::http::openapi::Routes;

pub fn routes(routes: &mut Routes) {
    routes
        .service(invite::invite_person)
        .service(list::list_people)
        .service(change::update_person)
        .service(change::remove_person)
        .service(links::create_reset_link);
}
