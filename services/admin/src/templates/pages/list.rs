use std::collections::HashSet;

use actix_web::get;
use actix_web::web::Data;
use askama::Template;
use auth::ShopAccess;
use domain::id::TemplateId;
use domain::offers::template::{MerchantTemplate, TemplateStatus};
use domain::offers::wording::for_merchants;
use domain::page::{Limit, Page};
use store::Database;

use crate::console::form::text;
use crate::console::frame::{Frame, Html};
use crate::console::{numbers, wording};
use crate::templates::{self, TemplateQuery};

#[derive(Template)]
#[template(path = "templates/pages/list.html")]
struct ListPage<'a> {
    frame: &'a Frame,
    templates: Page<MerchantTemplate>,
    /// Of the campaigns that have a row.
    other_currencies: Vec<MerchantTemplate>,
    is_filtered: bool,
    /// Archived ones count, since only the search leads to them.
    has_any: bool,
}

#[get("/templates")]
pub async fn show(caller: ShopAccess, mut frame: Frame, db: Data<Database>) -> Html {
    let form = &mut frame.form;
    let query = TemplateQuery {
        name: form.optional("name", text),
        status: form.value("status").parse().ok(),
        sku: form.optional("sku", text),
        shop_id: form.optional("shop_id", text),
        automatic: None,
        campaign_id: None,
        replaced: Some(false).filter(|_| !form.is("status", "archived")),
        archived: Some(form.is("status", "archived")),
        limit: Limit::default(),
        cursor: form.id("cursor"),
    };
    let is_filtered = ["name", "status", "sku", "shop_id"].iter().any(|name| form.has(name));
    let mut templates = templates::list(&db, &caller, query).await?;
    let mut seen = HashSet::new();
    // A campaign has one row, under its live template if it has one. A draft has its own, so that it is found.
    let mut by_rank = Vec::from_iter(templates.data.iter().filter(|shown| shown.template.draft.is_none()));
    by_rank.sort_by_key(|shown| shown.status == TemplateStatus::Ended);
    let others = HashSet::<TemplateId>::from_iter(
        by_rank.iter().filter(|it| !seen.insert(it.template.campaign_id)).map(|it| it.template.id),
    );
    let other_currencies = templates.data.extract_if(.., |shown| others.contains(&shown.template.id)).collect();
    let has_any =
        !templates.data.is_empty() || !templates::list(&db, &caller, TemplateQuery::default()).await?.data.is_empty();
    frame.render(ListPage { frame: &frame, templates, other_currencies, is_filtered, has_any })
}
