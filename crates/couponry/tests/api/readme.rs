use testkit::app::{App, OPERATOR_KEY, Tier};
use testkit::on_both_tiers;

on_both_tiers!(the_first_screen_ends_with_a_coupon_in_a_wallet);

async fn the_first_screen_ends_with_a_coupon_in_a_wallet(tier: Tier) {
    let app = App::start(tier).await;
    let requests = crate::shell_block(include_str!("../../../../README.md"), "curl")
        .replace("http://127.0.0.1:8081", &app.admin.base_url)
        .replace("http://127.0.0.1:8080", &app.engine.base_url);

    let printed = app.backing.shell(&format!("KEY={OPERATOR_KEY}\n{requests}")).await;

    let wallet: serde_json::Value = serde_json::from_str(printed.lines().last().unwrap()).unwrap();
    assert_eq!(wallet["data"][0]["status"], "available", "{printed}");
}
