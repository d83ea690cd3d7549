//! One page, in steps: the code, the amount, what to charge, and the sale.

use actix_web::web::{Data, ServiceConfig};
use actix_web::{get, post};
use askama::Template;
use auth::CounterAccess;
use checkout::Checkout;
use domain::Refusal;
use domain::input::ExternalId;
use domain::money::Amount;
use domain::offers::coupon::CouponStatus;
use domain::offers::wording::for_customers::Wording;
use domain::orders::price::Price;
use sha2::{Digest, Sha256};

use super::{Counter, Presented, Sale};
use crate::console::form::{text, unknown_action};
use crate::console::frame::{Frame, Html, Submitted, redirect};
use crate::console::numbers::{self, read_money};
use crate::console::usability;

pub fn routes(config: &mut ServiceConfig) {
    config.service((show, act));
}

#[derive(Template)]
#[template(path = "counter/page.html")]
struct CounterPage<'a> {
    frame: &'a Frame,
    step: Step,
}

#[derive(Default)]
struct Step {
    /// A coupon that can be spent, and the price once there is an amount.
    presented: Option<Presented>,
    price: Option<Price>,
    sale: Option<Sale>,
}

async fn counter<'a>(checkout: &'a Checkout, caller: &'a CounterAccess, frame: &mut Frame) -> Option<Counter<'a>> {
    caller.shop_id.iter().for_each(|own| frame.form.set("shop_id", own));
    let shop_id: ExternalId = frame.form.required("shop_id", text)?;
    frame.form.accept(Counter::at(checkout, caller, shop_id).await, &[("shop_not_found", "shop_id")])
}

#[get("/counter")]
async fn show(caller: CounterAccess, mut frame: Frame, checkout: Data<Checkout>) -> Html {
    let mut step = Step::default();
    if let Some(id) = frame.form.id("sale")
        && let Some(counter) = counter(&checkout, &caller, &mut frame).await
    {
        step.sale = Some(counter.sale(id).await?);
    }
    frame.render(CounterPage { frame: &frame, step })
}

#[post("/counter")]
async fn act(caller: CounterAccess, Submitted(mut frame): Submitted, checkout: Data<Checkout>) -> Html {
    let mut step = Step::default();
    if let Some(counter) = counter(&checkout, &caller, &mut frame).await {
        let sale = if frame.form.is("action", "undo") {
            let id = frame.form.id("sale").ok_or_else(unknown_action)?;
            frame.form.accept(counter.undo(id).await, &[]).map(|()| id)
        } else {
            go_on(&counter, &mut frame, &mut step).await
        };
        if let Some(id) = sale {
            let mut query = form_urlencoded::Serializer::new(String::new());
            query.append_pair("sale", &id.to_string()).append_pair("shop_id", frame.form.value("shop_id"));
            return Ok(redirect(&format!("{}?{}", frame.path(), query.finish())));
        }
    }
    frame.render(CounterPage { frame: &frame, step })
}

/// As far as what is typed allows. Gives the sale, if it makes one.
async fn go_on(counter: &Counter<'_>, frame: &mut Frame, step: &mut Step) -> Option<domain::id::RedemptionId> {
    let code = frame.form.required("code", text)?;
    let found = counter.find(code).await;
    if found.as_ref().is_err_and(|problem| problem.code() == Refusal::CodeNotFound.code()) {
        frame.form.fail("code", "No coupon that this shop can take has this code.");
        return None;
    }
    let presented = frame.form.accept(found, &[("too_many_guesses", "code")])?;
    let currency = presented.template.terms.currency.clone();
    let amount = frame.form.optional("amount", |value| read_money::<Amount>(value, &currency));
    // It comes before the look at the coupon, so that a form which is sent twice leads to its own sale.
    if let Some((amount, total)) = amount.zip(frame.form.id("total")).filter(|_| frame.form.is("action", "redeem")) {
        let sale = [frame.once.as_str(), &presented.coupon.id.to_string(), &amount.get().to_string()].join(" ");
        match counter.sell(&presented, (amount, total), &hex::encode(&Sha256::digest(sale)[..8])).await {
            Ok(id) => return Some(id),
            Err(_) if obstacle(&presented, frame).is_some() => {}
            Err(problem) => _ = frame.form.accept::<()>(Err(problem), &[]),
        }
    }
    if let Some(reason) = obstacle(&presented, frame) {
        frame.form.fail("code", reason);
        return None;
    }
    if let Some(amount) = amount {
        step.price = frame.form.accept(counter.price(&presented, amount).await, &[]);
    }
    if let Some(unusable) =
        step.price.take_if(|price| price.applied.is_empty()).and_then(|mut price| price.unusable.pop())
    {
        let more = unusable.shortfall.filter(|_| unusable.reason == Refusal::BelowMinSpend);
        let more = more.map(|more| format!("The coupon needs a sale of {} more.", numbers::money(&more, &currency)));
        frame.form.fail("amount", more.unwrap_or(unusable.reason.to_string()));
    }
    step.presented = Some(presented);
    None
}

/// Why no sale could spend it.
fn obstacle(Presented { coupon, template, spent, .. }: &Presented, frame: &Frame) -> Option<String> {
    Some(match (coupon.status, spent) {
        (CouponStatus::Redeemed, Some(spent)) => match &spent.cashier {
            Some(cashier) => format!("This coupon was redeemed here by {cashier}, on {}.", frame.time(&spent.at)),
            None => format!("This coupon was spent on {}, in the order {}.", frame.time(&spent.at), spent.order_id),
        },
        (CouponStatus::Available, _) if !template.terms.works_at_a_counter() => {
            "This coupon depends on what is bought, so it works only where the checkout lists the items.".to_owned()
        }
        (CouponStatus::Available, _) => {
            usability::of_coupon(coupon, template, frame).filter(|it| !it.is_partial)?.reason
        }
        _ => template.obstacle_to_spending(coupon, frame.now)?.to_string(),
    })
}
