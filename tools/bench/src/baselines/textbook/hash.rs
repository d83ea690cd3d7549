//! A template as a Redis hash. Only what a lookup shows is kept, and nulls are left out.

use std::collections::HashMap;

use anyhow::Context;
use chrono::Utc;
use domain::offers::template::Template;
use domain::offers::terms::Terms;
use serde::de::DeserializeOwned;

pub fn from_template(template: &Template) -> anyhow::Result<Vec<(String, String)>> {
    let view = serde_json::to_value(template.public_view(Utc::now(), false))?;
    let fields = view.as_object().context("an object")?.iter();
    let is_derived = |name: &str| ["status", "remaining", "budget_exhausted"].contains(&name);
    let kept = fields.filter(|(name, value)| !value.is_null() && !is_derived(name));
    Ok(kept.map(|(name, value)| (name.clone(), value.to_string())).collect())
}

pub fn to_template(hash: &HashMap<String, String>) -> anyhow::Result<Template> {
    Ok(Template {
        id: field(hash, "id")?,
        campaign_id: field(hash, "id")?,
        campaign: Vec::new(),
        draft: None,
        for_support: false,
        terms: Terms {
            shop_id: field(hash, "shop_id")?,
            name: field(hash, "name")?,
            description: field(hash, "description")?,
            currency: field(hash, "currency")?,
            discount: field(hash, "discount")?,
            applies_to: field(hash, "applies_to")?,
            sku_count: field(hash, "sku_count")?,
            min_spend: field(hash, "min_spend")?,
            per_customer_limit: field(hash, "per_customer_limit")?,
            claimable: field(hash, "claimable")?,
            starts_at: field(hash, "starts_at")?,
            ends_at: field(hash, "ends_at")?,
            valid_for_seconds: field(hash, "valid_for_seconds")?,
            restore_on_refund: field(hash, "restore_on_refund")?,
            automatic: false,
            line_tags: None,
            cart_tags: None,
            schedule: None,
            min_quantity: None,
            min_spend_on: Default::default(),
            min_spend_after_discounts: false,
            spend_tags: None,
            undiscounted_only: false,
            max_total_basis_points: None,
            sets: None,
            shipping_discount: None,
            stack_group: None,
            alone_in_group: false,
            exclusive: false,
            priority: Default::default(),
            remind_before_seconds: None,
            limit_period: None,
            per_customer_budget: None,
            at_counters: false,
            control_basis_points: None,
        },
        stock: field(hash, "stock")?,
        issued: field(hash, "issued")?,
        paused: field(hash, "paused")?,
        created_at: field(hash, "created_at")?,
        budget: None,
        budget_used: 0,
        pinned: false,
        ended_at: None,
        archived: false,
        metadata: Default::default(),
        version: 0,
    })
}

fn field<T: DeserializeOwned>(hash: &HashMap<String, String>, name: &str) -> serde_json::Result<T> {
    serde_json::from_str(hash.get(name).map_or("null", String::as_str))
}
