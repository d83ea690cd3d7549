use testkit::app::{App, OPERATOR_KEY, Tier};
use testkit::on_both_tiers;

on_both_tiers!(the_first_screen_ends_with_a_coupon_in_a_wallet);

async fn the_first_screen_ends_with_a_coupon_in_a_wallet(tier: Tier) {
    let app = App::start(tier).await;
    let blocks = include_str!("../../../../README.md").split("```sh\n").filter_map(|rest| rest.split("```").next());
    let requests = blocks.skip(1).find(|block| block.contains("curl")).unwrap();
    let script = requests
        .replace("http://127.0.0.1:8081", &app.admin.base_url)
        .replace("http://127.0.0.1:8080", &app.engine.base_url);

    let output =
        tokio::process::Command::new("sh").args(["-ec", &script]).env("KEY", OPERATOR_KEY).output().await.unwrap();

    let printed = String::from_utf8(output.stdout).unwrap();
    let wallet: serde_json::Value = serde_json::from_str(printed.lines().last().unwrap()).unwrap();
    assert_eq!(wallet["data"][0]["status"], "available", "{printed}");
}
