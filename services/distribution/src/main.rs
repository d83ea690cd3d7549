use std::process::ExitCode;

use catalog::Catalog;
use service_kit::host::run_service;
use service_kit::settings::SettingsFile;

fn main() -> ExitCode {
    let settings = SettingsFile::from_arguments(env!("CARGO_BIN_NAME"), env!("CARGO_PKG_DESCRIPTION"));
    run_service(env!("CARGO_BIN_NAME"), &settings, async |host| {
        let db = host.open_shared_database().await?;
        let catalog = Catalog::open_for(host, &db).await?;
        distribution::start(host, &db, &catalog)
    })
}
