//! Promo codes: those that a merchant chooses or imports, and single-use ones that are generated in bulk.

mod batch;
mod create;
mod disable;
mod export;
pub mod imports;
mod list;
mod matching;
pub mod pages;
mod revoke;

pub use create::{NewCodes, create, create_in};
pub use disable::{disable, successor_of};
pub use matching::{CodeQuery, TemplateCodes};
pub use revoke::{revocations_of, revoke};
use service_kit::http::openapi::Routes;

pub fn routes(routes: &mut Routes) {
    routes
        .service(create::create_codes)
        .configure(imports::routes)
        .service(batch::get_code_batch)
        .service(batch::cancel_code_batch)
        .service(list::list_codes)
        .service(batch::list_code_batches)
        .service(disable::disable_code)
        .service(revoke::revoke_code)
        .service(revoke::get_code_revocation);
}
