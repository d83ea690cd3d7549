use actix_web::web::{Data, ServiceConfig};
use actix_web::{get, post};
use askama::Template;
use auth::TeamAccess;
use domain::input::ExternalId;
use store::Database;

use super::ApprovalSetting;
use crate::console::form::text;
use crate::console::frame::{Frame, Html, Submitted};

pub fn routes(config: &mut ServiceConfig) {
    config.service((show, save));
}

#[derive(Template)]
#[template(path = "approval/page.html")]
struct ApprovalPage<'a> {
    frame: &'a Frame,
    issuer: Option<String>,
    needs_approval: bool,
}

/// The caller's own shop, or the one that the operator has chosen. `None` is the platform.
fn issuer_in(caller: &TeamAccess, frame: &mut Frame) -> Result<Option<String>, service_kit::Problem> {
    let chosen = frame.form.optional("shop_id", text::<ExternalId>).map(String::from);
    if frame.form.is_valid() {
        Ok(caller.shop_id.clone().or(chosen))
    } else {
        Err(service_kit::Problem::not_found("shop"))
    }
}

#[get("/approval")]
async fn show(caller: TeamAccess, mut frame: Frame, db: Data<Database>) -> Html {
    let issuer = issuer_in(&caller, &mut frame)?;
    let needs_approval = super::read(&db, &caller, issuer.as_deref()).await?.needs_approval;
    frame.render(ApprovalPage { frame: &frame, issuer, needs_approval })
}

#[post("/approval")]
async fn save(caller: TeamAccess, Submitted(mut frame): Submitted, db: Data<Database>) -> Html {
    let (issuer, needs_approval) = (issuer_in(&caller, &mut frame)?, frame.form.is("action", "require"));
    super::set(&db, &caller, issuer.as_deref(), &ApprovalSetting { needs_approval }).await?;
    frame.done("updated")
}
