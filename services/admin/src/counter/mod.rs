//! The counter: a cashier spends a coupon by its own code, on a sale of which only the amount is known.

pub mod page;

use auth::CounterAccess;
use checkout::{Action, Checkout, Decided, Guesser, QuoteRequest, Request, Settlement};
use chrono::{DateTime, TimeDelta, Utc};
use domain::id::RedemptionId;
use domain::input::{ExternalId, List, Metadata};
use domain::money::{Amount, Currency};
use domain::offers::code_text::TypedCode;
use domain::offers::coupon::{Coupon, CouponStatus};
use domain::offers::quantity::Quantity;
use domain::offers::template::Template;
use domain::orders::cart::{Cart, CartLine};
use domain::orders::checkout::{Hold, Named, Refunding};
use domain::orders::price::Price;
use domain::orders::redemption::Redemption;
use serde_json::json;
use service_kit::Problem;
use store::Error;
use store::orders::redemptions;

use crate::{audit, shops};

/// Later than this, it is a refund, which a cashier cannot give.
pub const UNDOABLE_FOR: TimeDelta = TimeDelta::minutes(30);

const ORDER_PREFIX: &str = "counter-";

pub struct Counter<'a> {
    checkout: &'a Checkout,
    caller: &'a CounterAccess,
    shop_id: ExternalId,
}

pub struct Presented {
    code: TypedCode,
    pub coupon: Coupon,
    pub template: Template,
    /// `None` unless it is spent, and this shop may know more of that.
    pub spent: Option<Spending>,
}

pub struct Spending {
    pub at: DateTime<Utc>,
    pub order_id: String,
    /// `None` unless it was at this shop's counter.
    pub cashier: Option<String>,
}

pub struct Sale {
    pub order: Redemption,
    pub is_undone: bool,
}

impl<'a> Counter<'a> {
    pub async fn at(checkout: &'a Checkout, caller: &'a CounterAccess, shop_id: ExternalId) -> store::Result<Self> {
        caller.check_owner("shop", Some(shop_id.as_str()))?;
        shops::check_exists(&checkout.db, Some(shop_id.as_str())).await?;
        Ok(Self { checkout, caller, shop_id })
    }

    pub async fn find(&self, code: TypedCode) -> Result<Presented, Problem> {
        let (db, shop_id) = (&self.checkout.db, self.shop_id.as_str());
        let coupon = self.checkout.find_presented(Guesser::Cashier(self.caller.id()), shop_id, &code).await?;
        let coupon = coupon.ok_or(Error::NotFound("code"))?.at(db.now());
        let template = store::offers::templates::find(db, coupon.template_id).await?.ok_or(Error::NotFound("code"))?;
        let spender = match coupon.status {
            CouponStatus::Redeemed => redemptions::presented::spender_of(db, coupon.id).await?,
            _ => None,
        };
        let spent =
            spender.filter(|order| template.terms.shop_id.is_some() || self.has_made(order)).map(|order| Spending {
                cashier: cashier_of(&order).filter(|_| self.has_made(&order)),
                at: order.confirmed_at.unwrap_or(order.created_at),
                order_id: order.order_id,
            });
        Ok(Presented { code, coupon, template, spent })
    }

    pub async fn price(&self, presented: &Presented, amount: Amount) -> Result<Price, Problem> {
        let (cart, codes) = (self.cart(presented, amount)?, Some(List(vec![presented.code.clone()])));
        let (customer_id, order_id, coupon_ids, template_ids, identities) = Default::default();
        let request =
            QuoteRequest { cart, codes, automatic: false, customer_id, order_id, coupon_ids, template_ids, identities };
        serde_json::from_slice(&self.checkout.quote(request, Some(self.shop_id.to_string())).await?)
            .map_err(Problem::internal)
    }

    /// The same `sale_id` is the same sale. `total` is what the cashier was shown.
    pub async fn sell(
        &self,
        presented: &Presented,
        (amount, total): (Amount, i64),
        sale_id: &str,
    ) -> Result<RedemptionId, Problem> {
        let cashier = json!({"cashier": self.caller.person_name().unwrap_or("A key")}).to_string();
        let hold = Hold {
            order_id: format!("{ORDER_PREFIX}{sale_id}").try_into().map_err(Problem::internal)?,
            customer_id: None,
            cart: self.cart(presented, amount)?,
            named: Named {
                codes: vec![presented.code.clone()],
                only_shop: Some(self.shop_id.to_string()),
                ..Named::default()
            },
            seconds: Default::default(),
            metadata: serde_json::from_str::<Metadata>(&cashier).map_err(Problem::internal)?,
            confirms: true,
            expected_total: Some(total),
        };
        let sold = self.checkout.carry_out(Request::new(Action::Hold(hold), None)).await?.narrow(Decided::redemption);
        sold.value().map(|order| order.id).ok_or_else(|| Problem::internal("a sale has no order"))
    }

    pub async fn sale(&self, id: RedemptionId) -> store::Result<Sale> {
        let order = redemptions::find(&self.checkout.db, id).await?;
        if !(self.has_made(&order) && order.order_id.starts_with(ORDER_PREFIX) && cashier_of(&order).is_some()) {
            return Err(Error::NotFound("redemption"));
        }
        Ok(Sale { is_undone: !redemptions::refunds::first_of(&self.checkout.db, id, 1).await?.is_empty(), order })
    }

    pub async fn undo(&self, id: RedemptionId) -> Result<(), Problem> {
        let (sale, db) = (self.sale(id).await?, &self.checkout.db);
        if sale.is_undone {
            return Ok(());
        } else if !sale.can_be_undone(db.now()) {
            let reason = format!("is over {} minutes old, and can no longer be undone", UNDOABLE_FOR.num_minutes());
            return Err(Problem::invalid("sale", reason));
        }
        // First, so that no sale is ever undone by nobody.
        let action = || audit::Action::new("sale.undone", id, Some(self.shop_id.as_str()));
        db.write(|txn| async move { action().record(&txn, self.caller, &()).await }).await?;
        let refund_id = "undo".to_owned().try_into().map_err(Problem::internal)?;
        let refund = Settlement::Refund(Refunding { refund_id, returns: None, is_undoing: true });
        self.checkout.carry_out(Request::new(Action::Settle(id, refund), None)).await.map(drop)
    }

    fn has_made(&self, order: &Redemption) -> bool {
        order.made_by.as_deref() == Some(self.shop_id.as_str())
    }

    fn cart(&self, presented: &Presented, amount: Amount) -> Result<Cart, Problem> {
        let line = CartLine {
            id: "1".to_owned().try_into().map_err(Problem::internal)?,
            shop_id: Some(self.shop_id.clone()),
            sku: None,
            unit_price: amount,
            quantity: Quantity::one(),
            kind: Default::default(),
            tags: Default::default(),
            floor_price: None,
        };
        let currency = Currency::try_from(presented.template.terms.currency.clone()).map_err(Problem::internal)?;
        Ok(Cart { currency, lines: List(vec![line]), tags: Default::default(), discount_step: None })
    }
}

impl Sale {
    pub fn can_be_undone(&self, now: DateTime<Utc>) -> bool {
        !self.is_undone && now - self.order.created_at < UNDOABLE_FOR
    }
}

fn cashier_of(order: &Redemption) -> Option<String> {
    serde_json::to_value(&order.metadata).ok()?.get("cashier")?.as_str().map(String::from)
}
