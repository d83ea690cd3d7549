//! What each letter says. It is worded from how things stand when it is sent, so news that has passed is not sent.

use domain::events::webhook::DisabledBecause;
use domain::offers::template::{Template, TemplateStatus};
use domain::offers::wording::{for_merchants, numbers};
use store::identity::letters::{Letter, Topic};
use store::identity::shops;
use store::offers::templates;
use store::{Database, Error, ShopScope};

/// People's own text goes into the subject and the body, and into no other header.
pub struct Words {
    pub subject: String,
    pub text: String,
}

/// `link` is the person's own for a topic that has one, and otherwise the console's address.
pub async fn of(db: &Database, Letter { to, topic, about, .. }: &Letter, link: &str) -> store::Result<Option<Words>> {
    let scope = ShopScope::of(to.shop_id.as_deref());
    let template = async || {
        let found = templates::find(db, (*about).into()).await?;
        Ok::<_, Error>(found.filter(|it| to.shop_id.is_none() || it.terms.shop_id == to.shop_id))
    };
    let words = match topic {
        Topic::Invitation => {
            let names = shops::names(db, to.shop_id.clone()).await?;
            Some(invitation(names.values().next().map_or("Couponry", |name| name), to.role.as_ref(), link))
        }
        Topic::ForgottenPassword => Some(forgotten_password(link)),
        Topic::Approval => template().await?.and_then(|draft| approval(&draft, link)),
        Topic::NearlyOut | Topic::RanOut => {
            let is_news = |it: &Template| it.status_at(db.now()) != TemplateStatus::Ended;
            template().await?.filter(is_news).and_then(|template| nearly_out(&template, *topic, link))
        }
        Topic::WebhookDisabled => match store::events::webhooks::find(db, scope, (*about).into()).await {
            Err(Error::NotFound(_)) => None,
            found => found?
                .health
                .disabled_because
                .and_then(|reason| webhook_disabled(reason, &format!("{link}/admin/webhooks/{about}"))),
        },
    };
    let greeting = to.name.as_ref().map_or("Hello,".to_owned(), |name| format!("Hello {name},"));
    Ok(words.map(|Words { subject, text }| Words { subject, text: format!("{greeting}\n\n{text}\n") }))
}

fn invitation(place: &str, role: &str, link: &str) -> Words {
    Words {
        subject: format!("You are invited to {place}"),
        text: format!(
            "You are invited to the console for the offers of {place}, with the role {role}. Choose a password here:\n\n{link}\n\n\
             The link works once, for 7 days."
        ),
    }
}

fn forgotten_password(link: &str) -> Words {
    Words {
        subject: "Choose a new password for Couponry".to_owned(),
        text: format!(
            "Choose a new password here:\n\n{link}\n\nThe link works once, for an hour. If you did not ask for it, you need do \
             nothing, and your password stays as it is."
        ),
    }
}

fn approval(draft: &Template, console: &str) -> Option<Words> {
    draft.draft.as_ref()?.approval_requested_at?;
    let (name, sentence) = (&draft.terms.name, for_merchants::sentence(&draft.terms));
    Some(Words {
        subject: format!("“{name}” is waiting for your approval"),
        text: format!(
            "The draft “{name}” is ready to be published.\n\n{sentence}\n\n{console}/admin/templates/{}",
            draft.id
        ),
    })
}

fn nearly_out(template: &Template, topic: Topic, console: &str) -> Option<Words> {
    let Template { id, terms, .. } = template;
    let is_out = template.remaining() == Some(0) || template.budget_is_exhausted();
    let stock = template.remaining().map(|left| numbers::counted(left, "coupon"));
    let budget = template.budget_left().map(|left| numbers::money(&left, &terms.currency));
    let (name, left) = (&terms.name, Vec::from_iter(stock.into_iter().chain(budget)).join(" and "));
    let is_so = if topic == Topic::RanOut { is_out } else { !is_out && template.is_nearly_out() };
    is_so.then(|| Words {
        subject: format!("“{name}” {}", if is_out { "has run out" } else { "is nearly out" }),
        text: format!("“{name}” has {left} left. You can add more here:\n\n{console}/admin/templates/{id}"),
    })
}

/// It does not give the webhook's URL, which may hold a token.
fn webhook_disabled(reason: DisabledBecause, page: &str) -> Option<Words> {
    let cause = match reason {
        DisabledBecause::Requested => return None,
        DisabledBecause::Gone => "its receiver answered 410",
        DisabledBecause::KeptFailing => "every delivery kept failing",
    };
    Some(Words {
        subject: "A webhook was disabled".to_owned(),
        text: format!(
            "A webhook was disabled, because {cause}. Mend the receiver and resume it, and it is sent what it has missed:\n\n{page}"
        ),
    })
}
