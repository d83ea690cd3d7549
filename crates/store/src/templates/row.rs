//! A template as a row of its table.

use domain::template::{Template, Terms};

use crate::Result;
use crate::tables::template;

pub(crate) fn from_row(row: template::Model) -> Result<Template> {
    Ok(Template {
        id: row.id.into(),
        terms: Terms {
            shop_id: row.shop_id,
            name: row.name,
            description: row.description,
            currency: row.currency,
            discount: serde_json::from_str(&row.discount)?,
            applies_to: row.applies_to.parse()?,
            sku_count: row.sku_count,
            min_spend: row.min_spend,
            per_customer_limit: row.per_customer_limit,
            claimable: row.claimable,
            starts_at: row.starts_at,
            ends_at: row.ends_at,
            valid_for_seconds: row.valid_for_seconds,
            restore_on_refund: row.restore_on_refund,
        },
        stock: row.stock,
        issued: row.issued,
        budget: row.budget,
        budget_used: row.budget_used,
        pinned: row.pinned,
        paused: row.paused,
        ended_at: row.ended_at,
        metadata: serde_json::from_str(&row.metadata)?,
        version: row.version,
        created_at: row.created_at,
    })
}

pub(super) fn to_row(template: &Template) -> Result<template::Model> {
    let terms = template.terms.clone();
    Ok(template::Model {
        id: template.id.0,
        shop_id: terms.shop_id,
        search_name: terms.name.to_lowercase(),
        name: terms.name,
        description: terms.description,
        metadata: serde_json::to_string(&template.metadata)?,
        currency: terms.currency,
        discount: serde_json::to_string(&terms.discount)?,
        applies_to: terms.applies_to.as_ref().to_owned(),
        sku_count: terms.sku_count,
        min_spend: terms.min_spend,
        stock: template.stock,
        issued: template.issued,
        per_customer_limit: terms.per_customer_limit,
        budget: template.budget,
        budget_used: template.budget_used,
        claimable: terms.claimable,
        pinned: template.pinned,
        paused: template.paused,
        starts_at: terms.starts_at,
        ends_at: terms.ends_at,
        ended_at: template.ended_at,
        valid_for_seconds: terms.valid_for_seconds,
        restore_on_refund: terms.restore_on_refund,
        version: template.version,
        created_at: template.created_at,
    })
}
