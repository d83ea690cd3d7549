//! A template as a row of its table.
//!
//! Its terms are one JSON document. The few of them that SQL filters or counts on are copied to columns whenever the
//! row is written, and are never read back from there.

use domain::offers::template::Template;
use domain::offers::terms::Terms;
use sea_orm::DbErr;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::offers::tables::template;

/// A new term does not raise this: it has a default for the documents that lack it, and earlier versions pass it over.
/// It rises only if a term comes to mean something else, so that a version which would misread it refuses instead.
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Document<T> {
    format: u32,
    #[serde(flatten)]
    terms: T,
}

fn read_terms(json: &str) -> Result<Terms> {
    match serde_json::from_str(json)? {
        Document { format: ..=FORMAT, terms } => Ok(terms),
        Document { format, .. } => {
            Err(DbErr::Type(format!("a template's terms are in format {format}, which is a later version's")).into())
        }
    }
}

pub(crate) fn from_row(row: template::Model) -> Result<Template> {
    Ok(Template {
        id: row.id.into(),
        campaign_id: row.campaign_id.into(),
        campaign: row.campaign.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default(),
        draft: row.draft.as_deref().map(serde_json::from_str).transpose()?,
        for_support: row.for_support,
        terms: read_terms(&row.terms)?,
        stock: row.stock,
        issued: row.issued,
        budget: row.budget,
        budget_used: row.budget_used,
        pinned: row.pinned,
        paused: row.paused,
        ended_at: row.ended_at,
        archived: row.archived,
        metadata: serde_json::from_str(&row.metadata)?,
        version: row.version,
        created_at: row.created_at,
    })
}

pub(super) fn to_row(template: &Template) -> Result<template::Model> {
    let terms = &template.terms;
    Ok(template::Model {
        id: template.id.0,
        terms: serde_json::to_string(&Document { format: FORMAT, terms })?,
        shop_id: terms.shop_id.clone(),
        search_name: terms.name.to_lowercase(),
        claimable: terms.claimable,
        automatic: terms.automatic,
        starts_at: terms.starts_at,
        ends_at: terms.ends_at,
        // SQL cannot count by a period.
        per_customer_limit: terms.per_customer_limit.filter(|_| terms.limit_period.is_none()),
        stock: template.stock,
        issued: template.issued,
        budget: template.budget,
        budget_used: template.budget_used,
        pinned: template.pinned,
        paused: template.paused,
        ended_at: template.ended_at,
        archived: template.archived,
        metadata: serde_json::to_string(&template.metadata)?,
        version: template.version,
        created_at: template.created_at,
        listed_skus: terms.sku_count.unwrap_or(0),
        campaign_id: template.campaign_id.0,
        campaign: (!template.campaign.is_empty()).then(|| serde_json::to_string(&template.campaign)).transpose()?,
        is_replaced: template.is_replaced(),
        stock_of: template.membership().map(|member| member.stock_of.0),
        budget_of: template.membership().map(|member| member.budget_of.0),
        draft: template.draft.as_ref().map(serde_json::to_string).transpose()?,
        for_support: template.for_support,
    })
}
