use actix_web::web::{Data, ServiceConfig};
use actix_web::{get, post};
use askama::Template;
use auth::OperatorAccess;
use domain::identity::shop::Shop;
use domain::page::{Page, PageQuery};
use store::Database;

use crate::console::form::text;
use crate::console::frame::{Frame, Html, Submitted, redirect};
use crate::shops::{self, NewShop};

pub fn routes(config: &mut ServiceConfig) {
    config.service((show, create));
}

#[derive(Template)]
#[template(path = "shops/page.html")]
struct ShopsPage<'a> {
    frame: &'a Frame,
    shops: Page<Shop>,
}

#[get("/shops")]
async fn show(caller: OperatorAccess, frame: Frame, db: Data<Database>) -> Html {
    page(caller, &frame, &db).await
}

#[post("/shops")]
async fn create(caller: OperatorAccess, Submitted(mut frame): Submitted, db: Data<Database>) -> Html {
    if let (Some(id), Some(name)) = (frame.form.required("id", text), frame.form.required("name", text)) {
        let created = shops::create(&db, &caller, &frame.idempotency_key(), &NewShop { id, name }).await;
        if frame.form.accept(created, &[("shop_exists", "id")]).is_some() {
            return Ok(redirect("/admin/shops?done=shop_created"));
        }
    }
    page(caller, &frame, &db).await
}

async fn page(caller: OperatorAccess, frame: &Frame, db: &Database) -> Html {
    let query = PageQuery { cursor: frame.form.id("cursor"), ..PageQuery::default() };
    frame.render(ShopsPage { frame, shops: shops::list(db, &caller, query).await? })
}
