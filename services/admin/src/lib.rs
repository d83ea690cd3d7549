//! The merchant API and its console. It also keeps the shared Bloom filter and sweeps the cache marks.

mod audit;
mod check_in_rewards;
mod codes;
mod console;
mod customers;
mod distributions;
mod events;
mod forecasts;
mod gauges;
mod keys;
mod ledger;
mod locations;
mod people;
mod report_share;
mod results;
mod shops;
mod support;
mod templates;
mod trials;
mod uploads;
mod webhooks;

use actix_web::middleware::from_fn;
use actix_web::web::Data;
use auth::Authenticator;
use catalog::Catalog;
pub use keys::add_operator_key;
pub use people::reset_link_from_command_line;
use service_kit::Host;
use service_kit::http::openapi::{self, Routes};
use store::Database;
use utoipa::OpenApi;

#[derive(OpenApi)]
#[openapi(info(
    title = "Couponry admin API",
    description = "Shops, people, keys, templates, codes, distributions, events and the ledger. Replies may gain fields and enum values.",
))]
struct Api;

/// Returns the URL that it listens on.
pub async fn start(host: &mut Host, db: &Database, catalog: &Catalog) -> anyhow::Result<String> {
    host.runs("admin");
    let settings = host.settings();
    let authenticator = Data::new(Authenticator::start(host, db));
    let credentials = Data::new(people::Credentials::new(db, &settings)?);
    let uploads = Data::new(uploads::UploadSlots::default());
    let sender = Data::new(::webhooks::Sender::new(&settings.webhooks)?);
    let database = Data::new(db.clone());
    let probes = Data::new(console::Probes::new(catalog.clone(), settings.clone()));
    let addresses = Data::new(console::Addresses::new(&settings));
    let url = host.serve("admin", settings.admin.listen, None, move |config| {
        config
            .app_data(database.clone())
            .app_data(authenticator.clone())
            .app_data(credentials.clone())
            .app_data(uploads.clone())
            .app_data(sender.clone());
        openapi::mount(config, Api::openapi, |routes| {
            let scope = utoipa_actix_web::scope("/admin/v1").wrap(from_fn(report_share::for_reads));
            routes.service(scope.wrap(from_fn(auth::authenticate)).configure(api));
        });
        config.app_data(probes.clone()).app_data(addresses.clone()).configure(console::routes);
    })?;
    keys::ensure_operator_key(db, &settings).await?;
    catalog.maintain(host);
    gauges::start(host, db, catalog);
    host.hint(format!(
        "The console is at {url}/admin/\nOr try the API, with the operator key in $KEY:\n  \
         curl {url}/admin/v1/shops -H \"Authorization: Bearer $KEY\" -d '{{\"id\": \"corner\", \"name\": \"Corner Shop\"}}'"
    ));
    Ok(url)
}

fn api(routes: &mut Routes) {
    routes
        .configure(shops::routes)
        .configure(locations::routes)
        .configure(check_in_rewards::routes)
        .configure(keys::routes)
        .configure(people::routes)
        .configure(templates::routes)
        .configure(distributions::routes)
        .configure(codes::routes)
        .configure(customers::routes)
        .configure(support::routes)
        .service(ledger::list_ledger)
        .service(results::get_results)
        .configure(forecasts::routes)
        .service(trials::try_cart)
        .service(events::list_events)
        .configure(webhooks::routes)
        .configure(audit::routes);
}
