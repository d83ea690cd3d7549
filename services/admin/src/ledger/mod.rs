//! Reading the ledger.

mod csv;
mod entries;
mod list;
mod order;
pub mod page;

use service_kit::http::openapi::Routes;

pub fn routes(routes: &mut Routes) {
    routes.service(list::list_ledger);
}
