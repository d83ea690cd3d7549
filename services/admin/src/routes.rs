//! Every feature's routes: first the API's, and then the console's.

use actix_web::middleware::from_fn;
use actix_web::web::{self, ServiceConfig};
use service_kit::http::openapi::{self, Routes};
use utoipa::OpenApi;

use crate::console::frame::redirect;
use crate::console::{assets, middleware, paths};
use crate::{
    approval, audit, automations, calendar, campaigns, check_in_rewards, codes, counter, customers, distributions,
    events, forecasts, health, home, keys, ledger, locations, page_methods, people, reference, report_share, results,
    shops, support, templates, trials, webhooks,
};

#[derive(OpenApi)]
#[openapi(info(
    title = "Couponry admin API",
    description = "Shops, people, keys, templates, codes, distributions, events and the ledger. Replies may gain fields and enum values.",
))]
struct Api;

pub fn mount(config: &mut ServiceConfig) {
    openapi::mount(config, Api::openapi, |routes| {
        let scope = utoipa_actix_web::scope("/admin/v1").wrap(from_fn(report_share::for_reads));
        routes.service(scope.wrap(from_fn(auth::authenticate)).configure(api));
    });
    for path in ["/", "/admin", "/admin/"] {
        config.route(path, web::get().to(async || redirect(paths::HOME)));
    }
    // The middleware that is named last runs first.
    let console = web::scope("/admin")
        .wrap(from_fn(report_share::for_reads))
        .wrap(from_fn(people::pages::with_session))
        .wrap(from_fn(middleware::around_page))
        .configure(pages);
    // Assets are outside the middleware, so that the page which says that the database is down still has its style.
    config.app_data(page_methods::OF_PAGES).service(assets::serve).service(console);
}

fn api(routes: &mut Routes) {
    routes
        .configure(shops::routes)
        .configure(locations::routes)
        .configure(check_in_rewards::routes)
        .configure(keys::routes)
        .configure(people::routes)
        .configure(templates::routes)
        .service(campaigns::get_campaign)
        .configure(approval::routes)
        .configure(automations::routes)
        .configure(distributions::routes)
        .configure(codes::routes)
        .configure(customers::routes)
        .configure(support::routes)
        .configure(ledger::routes)
        .service(results::get_results)
        .service(results::uplift::get_uplift)
        .configure(forecasts::routes)
        .service(trials::try_cart)
        .service(events::list_events)
        .configure(webhooks::routes)
        .configure(audit::routes);
}

fn pages(config: &mut ServiceConfig) {
    config
        .configure(templates::pages::routes)
        .configure(results::page::routes)
        .configure(codes::pages::routes)
        .configure(audit::page::routes)
        .configure(distributions::pages::routes)
        .configure(people::pages::routes)
        .configure(home::page::routes)
        .configure(approval::page::routes)
        .configure(automations::pages::routes)
        .configure(counter::page::routes)
        .configure(calendar::page::routes)
        .configure(trials::pages::routes)
        .configure(support::page::routes)
        .configure(ledger::page::routes)
        .configure(customers::pages::routes)
        .configure(webhooks::pages::routes)
        .configure(shops::page::routes)
        .configure(keys::page::routes)
        .configure(health::page::routes)
        .configure(locations::pages::routes)
        .configure(check_in_rewards::page::routes)
        .configure(reference::page::routes);
}
