//! The methods that each page takes, for the `Allow` of a 405. Actix cannot list them, so a test compares this with the
//! routes' attributes.

use actix_web::http::Method;
use service_kit::http::methods::PageMethods;

pub const OF_PAGES: PageMethods = PageMethods(of_page);

fn of_page(pattern: &str) -> &'static [Method] {
    match pattern.strip_prefix("/admin/").unwrap_or_default() {
        "sign-out" | "templates/new/preview" | "templates/{id}/code-imports" => &[Method::POST],
        "account"
        | "check-in-rewards"
        | "code-imports/{id}"
        | "customers"
        | "customers/data"
        | "distributions/{id}"
        | "join"
        | "keys"
        | "locations"
        | "locations/{id}"
        | "people"
        | "shops"
        | "sign-in"
        | "templates/new"
        | "templates/{id}"
        | "templates/{id}/codes"
        | "templates/{id}/distributions"
        | "templates/{id}/edit"
        | "webhooks"
        | "webhooks/{id}" => &[Method::GET, Method::POST],
        _ => &[Method::GET],
    }
}
