//! The merchant API and its console. It also keeps the shared Bloom filter and sweeps the cache marks.
//!
//! Each feature's folder has its use cases, its API and its pages: `page.rs` for a single one, and `pages/` for more.
//! Pages call use cases and never `store`, and no use case knows a page.

mod addresses;
mod approval;
mod audit;
mod automations;
mod calendar;
mod campaigns;
mod check_in_rewards;
mod codes;
mod console;
mod counter;
mod customers;
mod distributions;
mod events;
mod forecasts;
mod health;
mod home;
mod keys;
mod ledger;
mod locations;
mod page_methods;
mod people;
mod reference;
mod report_share;
mod results;
mod routes;
mod shops;
mod support;
mod template_lookup;
mod templates;
mod trials;
mod unsaved;
mod uploads;
mod webhooks;

use actix_web::web::Data;
use auth::Authenticator;
use catalog::Catalog;
pub use keys::add_operator_key;
pub use people::reset_link_from_command_line;
use service_kit::Host;
use store::Database;

/// Returns the URL that it listens on.
pub async fn start(host: &mut Host, db: &Database, catalog: &Catalog) -> anyhow::Result<String> {
    host.runs("admin");
    let settings = host.settings();
    let authenticator = Data::new(Authenticator::start(host, db));
    let credentials = Data::new(people::Credentials::new(&db.for_the_public(), &settings)?);
    let uploads = Data::new(uploads::UploadSlots::default());
    let sender = Data::new(::webhooks::Sender::new(&settings.webhooks, db.clock().clone())?);
    let checkout = Data::new(checkout::Checkout::new(db, catalog, &settings));
    let database = Data::new(db.clone());
    let probes = Data::new(health::Probes::new(catalog.clone(), settings.clone()));
    let addresses = Data::new(addresses::Addresses::new(&settings));
    let countries = Data::new(auth::phone::Countries::new(&settings.discovery.countries)?);
    let url = host.serve("admin", settings.admin.listen, None, move |config| {
        config
            .app_data(database.clone())
            .app_data(checkout.clone())
            .app_data(authenticator.clone())
            .app_data(credentials.clone())
            .app_data(uploads.clone())
            .app_data(sender.clone())
            .app_data(probes.clone())
            .app_data(countries.clone())
            .app_data(addresses.clone());
        routes::mount(config);
    })?;
    keys::ensure_operator_key(db, &settings).await?;
    catalog.maintain(host);
    health::gauges::start(host, db, catalog);
    host.hint(format!(
        "The console is at {url}/admin/\nOr try the API, with the operator key in $KEY:\n  \
         curl {url}/admin/v1/shops -H \"Authorization: Bearer $KEY\" -d '{{\"id\": \"corner\", \"name\": \"Corner Shop\"}}'"
    ));
    Ok(url)
}
