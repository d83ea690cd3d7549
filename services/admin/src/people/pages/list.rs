//! The owners' page for inviting people, changing their roles, making them new links and removing them.

use actix_web::web::Data;
use actix_web::{get, post};
use askama::Template;
use auth::TeamAccess;
use domain::identity::person::{Email, Person, PersonRole, PersonStatus};
use domain::identity::shop::Shop;
use domain::page::Page;
use service_kit::Problem;
use store::{Database, Outcome};

use crate::console::form::{Form, text, unknown_action};
use crate::console::frame::{Frame, Html, Submitted};
use crate::console::wording;
use crate::people::{self, Invitation, LinkDelivery, PeopleQuery, PersonPatch, PersonWithLink};
use crate::shops;

const ROLES: [PersonRole; 5] =
    [PersonRole::Viewer, PersonRole::Cashier, PersonRole::Support, PersonRole::Marketer, PersonRole::Owner];

#[derive(Template)]
#[template(path = "people/pages/list.html")]
struct PeoplePage<'a> {
    frame: &'a Frame,
    people: Page<Person>,
    /// `None` if there are too many for a list.
    shops: Option<Vec<Shop>>,
    linked: Option<PersonWithLink>,
    has_mail: bool,
}

#[get("/people")]
pub async fn show(caller: TeamAccess, frame: Frame, db: Data<Database>, delivery: LinkDelivery) -> Html {
    page(&caller, frame, &db, &delivery, None).await
}

#[post("/people")]
pub async fn act(
    caller: TeamAccess,
    Submitted(mut frame): Submitted,
    db: Data<Database>,
    delivery: LinkDelivery,
) -> Html {
    let (key, form) = (frame.idempotency_key(), &mut frame.form);
    let outcome = match (form.value("action"), form.id("person_id")) {
        ("invite", _) => match read_invitation(&caller, form) {
            Some(invitation) => Some(people::invite(&db, &delivery, &caller, &key, &invitation).await),
            None => None,
        },
        ("link", Some(id)) => Some(Ok(people::reset_link(&db, &delivery, &caller, id, &key).await?)),
        ("change", Some(id)) => {
            if let Some(patch) = read_patch(form)
                && let Some(person) = form.accept(people::update(&db, &caller, id, &patch).await, &[])
            {
                let has_lost_link = patch.shop_id.is_some() && person.status == PersonStatus::Invited;
                return frame.done(if has_lost_link { "person_moved" } else { "person_changed" });
            }
            None
        }
        ("remove", Some(id)) => {
            people::remove(&db, &caller, id).await?;
            return frame.done("person_removed");
        }
        _ => return Err(unknown_action()),
    };
    // No redirect follows a new link, since it can be shown only in this reply.
    let linked = outcome.and_then(|outcome| accept_link(&mut frame, outcome));
    page(&caller, frame, &db, &delivery, linked).await
}

fn read_invitation(caller: &TeamAccess, form: &mut Form) -> Option<Invitation> {
    let read_email = |typed: &str| {
        let email: Email = text(typed)?;
        email.check_well_formed().map(|()| email).map_err(|invalid| invalid.reason)
    };
    let (email, name, shop_id) =
        (form.required("email", read_email), form.optional("name", text), form.optional("shop_id", text));
    let role = form.required("role", |role| role.parse().map_err(|_| "Choose a role."));
    if caller.shop_id.is_none() && !form.was_sent("shop_id") {
        form.fail("shop_id", "Choose a shop.");
    }
    let invitation = Invitation { email: email?, role: role?, shop_id, name };
    let is_for_all = caller.shop_id.is_none() && invitation.shop_id.is_none();
    let warning = is_for_all.then(|| access_to_all(invitation.email.as_str(), invitation.role));
    (form.is_valid() && form.passes_warnings(Vec::from_iter(warning))).then_some(invitation)
}

fn read_patch(form: &mut Form) -> Option<PersonPatch> {
    let patch = PersonPatch {
        role: form.touched("new_role", |form, name| form.id(name)),
        name: form.touched("new_name", |form, name| form.required(name, text)),
        shop_id: form.touched("new_shop", |form, name| Some(form.optional(name, text))),
    };
    // The fields are in a dialog that has closed.
    let mistake = form.errors().next().map(|(_, error)| format!("Nothing was changed. {error}"));
    form.refusal = mistake;
    let role = form.id("new_role").unwrap_or(PersonRole::Viewer);
    let warning = (patch.shop_id == Some(None)).then(|| access_to_all("This person", role));
    (form.is_valid() && form.passes_warnings(Vec::from_iter(warning))).then_some(patch)
}

fn access_to_all(who: &str, role: PersonRole) -> String {
    format!("{who} will have the role of {} at every shop, and for the platform's own offers.", role.as_ref())
}

fn accept_link(frame: &mut Frame, outcome: Result<Outcome<PersonWithLink>, Problem>) -> Option<PersonWithLink> {
    let linked = outcome.and_then(|outcome| Ok(outcome.into_value()?));
    // A shop's owner is shown no field for the shop.
    let fields = [("email_taken", "email"), ("shop_not_found", "shop_id")];
    let fields = if frame.sees_all_shops() { &fields[..] } else { &fields[..1] };
    let linked = frame.form.accept(linked, fields)?;
    // The next person is most likely a colleague of this one.
    let shop_id = frame.form.take("shop_id").filter(|id| !id.is_empty());
    frame.clear_form();
    shop_id.into_iter().for_each(|id| frame.form.set("shop_id", id));
    if linked.link.is_none() {
        let advice = "That link was made already, and is shown only once. If you missed it, make a new one.";
        frame.form.refusal = Some(advice.to_owned());
    }
    Some(linked)
}

async fn page(
    caller: &TeamAccess,
    mut frame: Frame,
    db: &Database,
    delivery: &LinkDelivery,
    linked: Option<PersonWithLink>,
) -> Html {
    let form = &mut frame.form;
    let (email, shop_id) = (form.optional("find_email", text), form.optional("find_shop", text));
    let query = PeopleQuery { email, shop_id, cursor: form.id("cursor"), ..PeopleQuery::default() };
    let (people, shops) = (people::list(db, caller, query).await?, shops::to_choose_from(db, caller).await?);
    frame.render(PeoplePage { frame: &frame, people, shops, linked, has_mail: delivery.has_mail })
}
