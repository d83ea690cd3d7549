//! The methods that each page takes, for the `Allow` of a 405. Actix cannot list them, so they are read from `pages.txt`,
//! which a test records from the handlers.

use actix_web::http::Method;
use service_kit::http::methods::PageMethods;

pub const OF_PAGES: PageMethods = PageMethods(of_page);

fn of_page(pattern: &str) -> &'static [Method] {
    let takes =
        |method| include_str!("pages.txt").lines().any(|line| line.split_whitespace().take(2).eq([method, pattern]));
    match (takes("GET"), takes("POST")) {
        (true, true) => &[Method::GET, Method::POST],
        (false, true) => &[Method::POST],
        (_, false) => &[Method::GET],
    }
}
