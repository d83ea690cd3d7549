//! Every coupon that was acknowledged exists, no other does, and none passes a limit.

use std::collections::{BTreeSet, HashMap, HashSet};

use sea_orm::DatabaseConnection;
use uuid::Uuid;

use super::rows;
use crate::history::{History, Revocation, Rule};

/// A coupon's id, customer, source, status and grant id.
type Issued = (Uuid, String, String, String, Option<String>);

pub async fn check(sql: &DatabaseConnection, history: &History) -> anyhow::Result<()> {
    let mut coupons = HashMap::<Uuid, Vec<Issued>>::new();
    for (template, id, customer, source, status, grant) in rows(
        sql,
        "SELECT template_id, id, customer_id, source, status, grant_id FROM coupons WHERE status <> 'revoked'",
    )
    .await?
    {
        coupons.entry(template).or_default().push((id, customer, source, status, grant));
    }
    check_templates(history, &coupons, rows(sql, "SELECT id, stock, issued FROM templates").await?);
    check_claims(history, &coupons);
    // Only the templates of revocations have both files and a limit.
    let distributions = "SELECT distributions.id, row_count, granted, skipped, rejected FROM distributions \
        JOIN templates ON templates.id = template_id WHERE status IS NOT NULL AND per_customer_limit IS NULL";
    check_files(history, &coupons, rows(sql, distributions).await?);
    check_grants(history, &coupons);
    check_revocations(history, &coupons);
    let imports = "SELECT id, imported, made FROM code_imports \
        JOIN (SELECT batch_id, count(*) AS made FROM codes GROUP BY batch_id) AS batches ON batch_id = id";
    check_imports(history, &rows(sql, imports).await?);
    Ok(())
}

fn of(coupons: &HashMap<Uuid, Vec<Issued>>, template: Uuid) -> &[Issued] {
    coupons.get(&template).map_or(&[], Vec::as_slice)
}

fn check_templates(history: &History, coupons: &HashMap<Uuid, Vec<Issued>>, stored: Vec<(Uuid, Option<i64>, i64)>) {
    let mut stored: HashMap<_, _> = stored.into_iter().map(|(id, stock, issued)| (id, (stock, issued))).collect();
    let mut drawn = HashMap::<Uuid, i64>::new();
    history.templates().iter().for_each(|it| *drawn.entry(it.stock_of).or_default() += of(coupons, it.id).len() as i64);
    for template in history.templates() {
        let (id, count) = (template.id, drawn[&template.stock_of]);
        let Some((stock, issued)) = stored.remove(&id) else {
            history.violated(Rule::Lost, format!("template {id} is gone"));
            continue;
        };
        let rule = if stock > template.stock { Rule::MadeTwice } else { Rule::Lost };
        history.require(stock == template.stock, rule, || {
            format!("template {id} has a stock of {stock:?}, not {:?}", template.stock)
        });
        history.require(issued == count, Rule::Miscounted, || {
            format!("template {id} counts {issued} of its {count} coupons")
        });
        history.require(template.stock.is_none_or(|stock| count <= stock), Rule::LimitPassed, || {
            format!("template {id} is oversold")
        });

        let mut owned = HashMap::<&str, i64>::new();
        let counted = of(coupons, id).iter().filter(|(.., status, _)| status != "refunded");
        counted.for_each(|(_, customer, ..)| *owned.entry(customer).or_default() += 1);
        for (customer, count) in owned {
            let is_allowed = template.per_customer_limit.is_none_or(|limit| count <= limit);
            history.require(is_allowed, Rule::LimitPassed, || format!("{customer} has {count} of template {id}"));
        }
    }
    stored.keys().for_each(|id| history.violated(Rule::MadeTwice, format!("nobody was told of template {id}")));
}

fn check_claims(history: &History, coupons: &HashMap<Uuid, Vec<Issued>>) {
    let mut acknowledged = HashSet::new();
    for claim in &*history.claims.borrow() {
        let is_there =
            of(coupons, claim.template).iter().any(|(id, customer, ..)| *id == claim.id && *customer == claim.customer);
        history.require(is_there, Rule::Lost, || format!("the coupon {} of {} is gone", claim.id, claim.customer));
        history.require(acknowledged.insert(claim.id), Rule::Lost, || {
            format!("two claims were given the one coupon {}", claim.id)
        });
    }
    let mut doubtful = history.doubtful_claims.borrow().clone();
    for (template, issued) in coupons {
        for (id, customer, ..) in
            issued.iter().filter(|(id, _, source, ..)| source == "claim" && !acknowledged.contains(id))
        {
            match doubtful.get_mut(&(*template, customer.clone())) {
                Some(left) if *left > 0 => *left -= 1,
                _ => history.violated(Rule::MadeTwice, format!("no claim accounts for the coupon {id} of {customer}")),
            }
        }
    }
}

fn check_files(history: &History, coupons: &HashMap<Uuid, Vec<Issued>>, stored: Vec<(Uuid, i64, i64, i64, i64)>) {
    let stocks: HashMap<_, _> = history.templates().iter().map(|template| (template.id, template.stock)).collect();
    let mut stored: HashMap<_, _> = stored.into_iter().map(|counts| (counts.0, counts)).collect();
    for file in &*history.files.borrow() {
        let (id, issued) = (file.distribution, of(coupons, file.template));
        let served: BTreeSet<_> = issued.iter().map(|(_, customer, ..)| customer).collect();
        let due = (file.customers.len() as i64).min(stocks[&file.template].unwrap_or(i64::MAX));
        history.require(served.len() as i64 >= due, Rule::Lost, || {
            format!("file {id} served {} of {due} customers", served.len())
        });
        let is_once_each =
            served.len() == issued.len() && served.iter().all(|customer| file.customers.contains(*customer));
        history.require(is_once_each, Rule::MadeTwice, || format!("file {id} served a customer twice, or a stranger"));
        let counts = stored
            .remove(&id)
            .map(|(_, rows, granted, skipped, rejected)| [rows, granted, granted + skipped + rejected]);
        let expected = [file.rows, issued.len() as i64, file.rows];
        history.require(counts == Some(expected), Rule::Miscounted, || {
            format!("file {id} counts {counts:?}, not {expected:?}")
        });
    }
    stored.keys().for_each(|id| history.violated(Rule::MadeTwice, format!("nobody was told of distribution {id}")));
}

fn check_grants(history: &History, coupons: &HashMap<Uuid, Vec<Issued>>) {
    let mut unserved = history.grants.borrow().clone();
    for grant in coupons.values().flatten().filter_map(|(.., grant)| grant.as_ref()) {
        history.require(unserved.remove(grant), Rule::MadeTwice, || format!("{grant} was served twice"));
    }
    unserved.iter().for_each(|grant| history.violated(Rule::Lost, format!("{grant} was never served")));
}

fn check_revocations(history: &History, coupons: &HashMap<Uuid, Vec<Issued>>) {
    for Revocation { template, keeping } in &*history.revocations.borrow() {
        let owners: BTreeSet<&String> = of(coupons, *template).iter().map(|(_, customer, ..)| customer).collect();
        let keeping = BTreeSet::from_iter(keeping);
        keeping
            .difference(&owners)
            .for_each(|it| history.violated(Rule::Lost, format!("{it} has no coupon of {template}")));
        for customer in owners.difference(&keeping) {
            history.violated(Rule::Unfinished, format!("{customer} still has a coupon of {template}"));
        }
    }
}

fn check_imports(history: &History, stored: &[(Uuid, i64, i64)]) {
    for &(id, rows) in &*history.imports.borrow() {
        history.require(stored.contains(&(id, rows, rows)), Rule::Miscounted, || {
            format!("import {id} has not made its {rows} codes")
        });
    }
}
