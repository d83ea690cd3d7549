//! An order may have lines of several shops, and each is told only of its own.

use chrono::{DateTime, Utc};
use domain::events::event::CloudEvent;
use domain::events::event_log::EventCursor;
use domain::id::RedemptionId;
use domain::orders::amendment::Amendment;
use domain::orders::redemption::{Redemption, RedemptionStatus};
use domain::orders::refund::Refund;
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::orders::redemptions;
use crate::orders::redemptions::cart;
use crate::{Reader, Result, ShopScope};

pub(super) async fn narrow(
    sql: &impl Reader,
    scope: ShopScope<'_>,
    events: &mut [(EventCursor, CloudEvent)],
) -> Result<()> {
    let Some(shop_id) = scope.shop_id() else { return Ok(()) };
    for (_, event) in events {
        if event.r#type.starts_with("couponry.redemption.") {
            event.data = to_raw_value(&redemption_in(event.data.get())?.part_of(shop_id))?;
        } else if event.r#type.starts_with("couponry.refund.") {
            let refund: Refund = serde_json::from_str(event.data.get())?;
            event.data = to_raw_value(&redemptions::refunds::parts_of(sql, vec![refund], shop_id).await?.pop())?;
        } else if event.r#type.starts_with("couponry.amendment.") {
            event.data = to_raw_value(&serde_json::from_str::<Amendment>(event.data.get())?.part_of(shop_id))?;
        }
    }
    Ok(())
}

/// Without its metadata, which no shop is shown.
fn redemption_in(json: &str) -> serde_json::Result<Redemption> {
    #[derive(Deserialize)]
    struct Fields<'j> {
        id: RedemptionId,
        order_id: String,
        made_by: Option<String>,
        customer_id: Option<String>,
        status: RedemptionStatus,
        #[serde(borrow)]
        cart: &'j RawValue,
        expires_at: DateTime<Utc>,
        confirmed_at: Option<DateTime<Utc>>,
        version: i64,
        created_at: DateTime<Utc>,
    }
    let Fields { id, order_id, made_by, customer_id, status, cart, expires_at, confirmed_at, version, created_at } =
        serde_json::from_str(json)?;
    let (price, cart, metadata) = (serde_json::from_str(json)?, cart::read(cart.get())?, Default::default());
    Ok(Redemption {
        id,
        order_id,
        made_by,
        customer_id: customer_id.unwrap_or_default(),
        amendments: 0,
        status,
        price,
        cart,
        metadata,
        expires_at,
        confirmed_at,
        version,
        created_at,
    })
}
