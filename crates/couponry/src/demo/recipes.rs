//! The sample shop's automatic offers. With its sale, its codes and its free shipping, it has one of each recipe.

use serde_json::json;

use super::Api;

pub async fn make(admin: &Api<'_>) -> anyhow::Result<()> {
    let percent_off = |percent: u32| json!({"type": "percent_off", "basis_points": 100 * percent});
    let tiers = [(5000, 5), (10_000, 10)].map(|(from, off)| json!({"min_spend": from, "discount": percent_off(off)}));
    let tea_set = json!([{"skus": ["TEAPOT"]}, {"skus": ["MUG"], "quantity": 2}, {"tags": {"any": ["tea"]}}]);
    let offers = [
        (
            "3 for 2 on tea",
            json!({"discount": percent_off(100), "line_tags": {"any": ["tea"]}, "sets": {"buy": 2, "get": 1}}),
        ),
        ("Tea set", json!({"discount": {"type": "fixed_price", "amount": 4500}, "sets": {"parts": tea_set}})),
        (
            "A mug from 60.00",
            json!({
                "discount": percent_off(100), "skus": ["MUG"], "sets": {"buy": 0, "get": 1, "max": 1},
                "min_spend": 6000, "min_spend_on": "cart",
            }),
        ),
        ("Spend and save", json!({"discount": {"type": "tiered", "tiers": tiers}})),
        (
            "Members' prices",
            json!({"discount": {"type": "price_list"}, "prices": {"KETTLE": 4900, "SENCHA": 990}, "cart_tags": {"any": ["member"]}}),
        ),
    ];
    for (name, mut terms) in offers {
        (terms["automatic"], terms["stock"]) = (json!(true), json!(null));
        admin.template(name, 0..30, terms).await?;
    }
    Ok(())
}
