use actix_web::post;
use actix_web::web::Data;
use auth::TeamAccess;
use domain::identity::person::{Email, PersonRole};
use domain::input::{ExternalId, Name};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;
use store::identity::people;
use store::identity::people::Account;
use store::{Database, Outcome};
use utoipa::ToSchema;

use super::delivery::LinkDelivery;
use super::links::{self, PersonWithLink};
use crate::audit::Action;
use crate::shops;

#[skip_serializing_none]
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Invitation {
    pub email: Email,
    pub role: PersonRole,
    /// Leave it out for one of the platform's own people, who works across every shop.
    pub shop_id: Option<ExternalId>,
    pub name: Option<Name>,
}

/// Invites a person. If mail is set up they are sent a link, and otherwise you pass this one on. It works once, for 7 days.
#[service_kit::route(
    tag = "people",
    request_body = Invitation,
    responses((status = 201, description = "The person, and their link.", body = PersonWithLink)),
    refusals(shop_not_found, email_taken, too_many_people),
    example(body = r#"{"email": "marketing@example.com", "role": "marketer", "shop_id": "$SHOP"}"#, gives = "PERSON"),
)]
#[post("/people")]
pub async fn invite_person(
    caller: TeamAccess,
    db: Data<Database>,
    delivery: LinkDelivery,
    key: IdempotencyKey,
    body: JsonBody<Invitation>,
) -> Result<Reply<PersonWithLink>, Problem> {
    invite(&db, &delivery, &caller, &key, &body.0).await.map(Reply)
}

pub async fn invite(
    db: &Database,
    delivery: &LinkDelivery,
    caller: &TeamAccess,
    key: &IdempotencyKey,
    invitation: &Invitation,
) -> Result<Outcome<PersonWithLink>, Problem> {
    let shop_id = invitation.shop_id.as_ref().map(ExternalId::as_str).or(caller.shop_id.as_deref());
    caller.check_owner("shop", shop_id)?;
    invitation.role.check_shop(shop_id).map_err(store::Error::from)?;
    invitation.email.check_well_formed().map_err(store::Error::from)?;
    let invite = |txn: store::Txn| async move {
        shops::check_exists(&txn, shop_id).await?;
        let name = invitation.name.clone().map(String::from);
        let mut account = Account::new(db.clock(), &invitation.email, name, invitation.role, shop_id.map(String::from));
        let invited = links::renew(&mut account, caller, &delivery.base_url, txn.now());
        people::insert(&txn, &account).await?;
        delivery.invite(&txn, &account).await?;
        Action::on_person("person.invited", &account).record(&txn, caller, invitation).await?;
        invited.into_outcome()
    };
    Ok(db.write_once(caller.idempotency(key, invitation)?, invite).await?)
}
