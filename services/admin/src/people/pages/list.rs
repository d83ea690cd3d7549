//! The owners' page for inviting people, changing their roles, making them new links and removing them.

use actix_web::web::Data;
use actix_web::{HttpRequest, get, post};
use askama::Template;
use auth::TeamAccess;
use domain::identity::person::{Person, PersonRole, PersonStatus};
use domain::page::Page;
use service_kit::Problem;
use store::{Database, Outcome};

use crate::addresses::Addresses;
use crate::console::form::{Form, text, unknown_action};
use crate::console::frame::{Frame, Html, Submitted};
use crate::console::wording;
use crate::people::{self, Invitation, PeopleQuery, PersonPatch, PersonWithLink};

const ROLES: [PersonRole; 4] = [PersonRole::Viewer, PersonRole::Support, PersonRole::Marketer, PersonRole::Owner];

#[derive(Template)]
#[template(path = "people/pages/list.html")]
struct PeoplePage<'a> {
    frame: &'a Frame,
    people: Page<Person>,
    linked: Option<PersonWithLink>,
}

#[get("/people")]
pub async fn show(caller: TeamAccess, frame: Frame, db: Data<Database>) -> Html {
    page(&caller, frame, &db, None).await
}

#[post("/people")]
pub async fn act(
    caller: TeamAccess,
    Submitted(mut frame): Submitted,
    db: Data<Database>,
    addresses: Data<Addresses>,
    request: HttpRequest,
) -> Html {
    let (key, base_url, form) = (frame.idempotency_key(), addresses.admin(&request), &mut frame.form);
    let outcome = match (form.value("action"), form.id("person_id")) {
        ("invite", _) => match read_invitation(form) {
            Some(invitation) => Some(people::invite(&db, &caller, &key, &invitation, &base_url).await),
            None => None,
        },
        ("link", Some(id)) => Some(Ok(people::reset_link(&db, &caller, id, &key, &base_url).await?)),
        ("role", Some(id)) => {
            let patch = PersonPatch { role: Some(form.id("new_role").ok_or_else(unknown_action)?), name: None };
            people::update(&db, &caller, id, &patch).await?;
            return frame.done("role_changed");
        }
        ("remove", Some(id)) => {
            people::remove(&db, &caller, id).await?;
            return frame.done("person_removed");
        }
        _ => return Err(unknown_action()),
    };
    // No redirect follows a new link, since it can be shown only in this reply.
    let linked = outcome.and_then(|outcome| accept_link(&mut frame, outcome));
    page(&caller, frame, &db, linked).await
}

fn read_invitation(form: &mut Form) -> Option<Invitation> {
    let (email, name, shop_id) =
        (form.required("email", text), form.optional("name", text), form.optional("shop_id", text));
    let role = form.required("role", |role| role.parse().map_err(|_| "Choose a role."));
    Some(Invitation { email: email?, role: role?, shop_id, name }).filter(|_| form.is_valid())
}

fn accept_link(frame: &mut Frame, outcome: Result<Outcome<PersonWithLink>, Problem>) -> Option<PersonWithLink> {
    let linked = outcome.and_then(|outcome| Ok(outcome.into_value()?));
    // A shop's owner is shown no field for the shop.
    let fields = [("email_taken", "email"), ("shop_not_found", "shop_id")];
    let fields = if frame.sees_all_shops() { &fields[..] } else { &fields[..1] };
    let linked = frame.form.accept(linked, fields)?;
    frame.clear_form();
    if linked.link.is_none() {
        let advice = "That link was made already, and is shown only once. If you missed it, make a new one.";
        frame.form.refusal = Some(advice.to_owned());
    }
    Some(linked)
}

async fn page(caller: &TeamAccess, mut frame: Frame, db: &Database, linked: Option<PersonWithLink>) -> Html {
    let form = &mut frame.form;
    let (email, shop_id) = (form.optional("find_email", text), form.optional("find_shop", text));
    let query = PeopleQuery { email, shop_id, cursor: form.id("cursor"), ..PeopleQuery::default() };
    frame.render(PeoplePage { frame: &frame, people: people::list(db, caller, query).await?, linked })
}
