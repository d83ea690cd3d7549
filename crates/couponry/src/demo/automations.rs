//! The sample shop's stamp card and referral scheme.

use serde_json::json;

use super::{Api, amount_off};

pub async fn make(admin: &Api<'_>) -> anyhow::Result<()> {
    let coupon = async |name, amount, limit: Option<u32>| {
        let terms =
            json!({"discount": amount_off(amount), "stock": null, "claimable": false, "per_customer_limit": limit});
        admin.template(name, 0..365, terms).await
    };
    let stamps = json!({"type": "stamps", "count": "units", "every": 4});
    let card =
        json!({"name": "Teapot club", "template_id": coupon("A full card", 1000, None).await?, "trigger": stamps});
    admin.post("automations", card).await?;
    let referral = json!({"type": "referral", "friend_template_id": coupon("From a friend", 500, Some(1)).await?});
    let scheme = json!({"name": "Tell a friend", "template_id": coupon("For telling a friend", 750, Some(10)).await?, "trigger": referral});
    admin.post("automations", scheme).await.map(drop)
}
