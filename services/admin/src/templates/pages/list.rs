use actix_web::get;
use actix_web::web::Data;
use askama::Template;
use auth::ShopAccess;
use domain::offers::template::MerchantTemplate;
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
        archived: Some(form.is("status", "archived")),
        limit: Limit::default(),
        cursor: form.id("cursor"),
    };
    let is_filtered = ["name", "status", "sku", "shop_id"].iter().any(|name| form.has(name));
    let templates = templates::list(&db, &caller, query).await?;
    let has_any =
        !templates.data.is_empty() || !templates::list(&db, &caller, TemplateQuery::default()).await?.data.is_empty();
    frame.render(ListPage { frame: &frame, templates, is_filtered, has_any })
}
