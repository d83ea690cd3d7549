use actix_web::web::{Data, ServiceConfig};
use actix_web::{get, post};
use askama::Template;
use auth::TeamAccess;
use domain::identity::key::{Key, Role};
use domain::page::Page;
use store::Database;

use crate::console::form::{text, unknown_action};
use crate::console::frame::{Frame, Html, Submitted};
use crate::console::{times, wording};
use crate::keys::{self, KeyQuery, NewKey};

pub fn routes(config: &mut ServiceConfig) {
    config.service((show, act));
}

#[derive(Template)]
#[template(path = "keys/page.html")]
struct KeysPage<'a> {
    frame: &'a Frame,
    keys: Page<Key>,
    secret: Option<String>,
}

#[get("/keys")]
async fn show(caller: TeamAccess, mut frame: Frame, db: Data<Database>) -> Html {
    page(&caller, &mut frame, &db, None).await
}

#[post("/keys")]
async fn act(caller: TeamAccess, Submitted(mut frame): Submitted, db: Data<Database>) -> Html {
    let secret = match (frame.form.value("action"), frame.form.id("key_id")) {
        ("create", _) => create(&caller, &mut frame, &db).await,
        ("revoke", Some(id)) => match frame.form.accept(keys::revoke(&db, &caller, id).await, &[]) {
            Some(()) => return frame.done("key_revoked"),
            None => None,
        },
        _ => return Err(unknown_action()),
    };
    // No redirect follows a new key, since its secret can be shown only in this reply.
    page(&caller, &mut frame, &db, secret).await
}

async fn create(caller: &TeamAccess, frame: &mut Frame, db: &Database) -> Option<String> {
    let key = frame.idempotency_key();
    let (zone, form) = (frame.zone, &mut frame.form);
    let role = form.required("role", |role| role.parse().map_err(|_| "Choose a role."))?;
    let shop_id = match role {
        Role::Operator => None,
        Role::Shop if caller.shop_id.is_none() => form.required("shop_id", text),
        _ => form.optional("shop_id", text),
    };
    let (name, expires_at) =
        (form.optional("name", text), form.optional("expires_at", |value| times::read(value, zone)));
    let request = Some(NewKey { role, shop_id, name, expires_at }).filter(|_| form.is_valid())?;
    let created = keys::create(db, caller, &key, &request).await.and_then(|outcome| Ok(outcome.into_value()?));
    // A shop's owner is shown no field for the shop.
    let fields = [("expires_at", "expires_at"), ("shop_not_found", "shop_id")];
    let fields = if caller.shop_id.is_none() { &fields[..] } else { &fields[..1] };
    let secret = form.accept(created, fields)?.secret;
    frame.clear_form();
    if secret.is_none() {
        let advice = "That key was made already, and its secret is shown only once. If you missed it, revoke the key and make another.";
        frame.form.refusal = Some(advice.to_owned());
    }
    secret
}

async fn page(caller: &TeamAccess, frame: &mut Frame, db: &Database, secret: Option<String>) -> Html {
    let form = &mut frame.form;
    let query = KeyQuery {
        name: form.optional("find_name", text),
        shop_id: form.optional("find_shop", text),
        role: form.value("find_role").parse().ok(),
        cursor: form.id("cursor"),
        ..KeyQuery::default()
    };
    frame.render(KeysPage { frame, keys: keys::list(db, caller, query).await?, secret })
}
