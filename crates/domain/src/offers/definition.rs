//! A template as the request that would create it again.

use crate::Invalid;
use crate::input::List;
use crate::offers::draft::{Supply, TemplateDraft};
use crate::offers::skus::{ListedSku, Prices};
use crate::offers::template::Template;
use crate::offers::terms::Terms;

fn again<T, U: TryFrom<T, Error: ToString>>(value: T) -> Result<U, Invalid> {
    value.try_into().map_err(|reason: U::Error| Invalid::new("template", reason.to_string()))
}

impl Template {
    /// It has the whole stock and budget, and names no other template, so that another installation can take it.
    pub fn definition(&self, listed: Vec<ListedSku>) -> Result<TemplateDraft, Invalid> {
        // Taken apart, so that a new term cannot be forgotten here.
        let Terms {
            shop_id,
            name,
            description,
            currency,
            discount,
            applies_to,
            sku_count,
            min_spend,
            per_customer_limit,
            claimable,
            starts_at,
            ends_at,
            valid_for_seconds,
            restore_on_refund,
            automatic,
            line_tags,
            cart_tags,
            schedule,
            min_quantity,
            min_spend_on,
            min_spend_after_discounts,
            spend_tags,
            undiscounted_only,
            max_total_basis_points,
            sets,
            shipping_discount,
            stack_group,
            alone_in_group,
            exclusive,
            priority,
            remind_before_seconds,
            limit_period,
            per_customer_budget,
            at_counters,
            control_basis_points,
        } = self.terms.clone();
        let rows =
            listed.into_iter().map(|row| Ok((again(row.sku)?, row.price))).collect::<Result<Vec<_>, Invalid>>()?;
        let (mut skus, mut prices) = (None, None);
        if self.terms.is_price_list() {
            prices = Some(Prices(rows.into_iter().filter_map(|(sku, price)| Some((sku, price?))).collect()));
        } else if sku_count.is_some() {
            skus = Some(List(rows.into_iter().map(|(sku, _)| sku).collect()));
        }
        Ok(TemplateDraft {
            shop_id: shop_id.map(again).transpose()?,
            name: again(name)?,
            description: Some(again(description)?),
            currency: again(currency)?,
            min_spend: Some(again(min_spend)?),
            stock: self.stock.map(again).transpose()?.map(Supply::Own),
            budget: self.budget.map(again).transpose()?.map(Supply::Own),
            per_customer_limit: Some(per_customer_limit.map(again).transpose()?),
            claimable: Some(claimable),
            pinned: self.pinned,
            for_support: self.for_support,
            metadata: self.metadata.clone(),
            starts_at: Some(again(starts_at)?),
            ends_at: again(ends_at)?,
            valid_for_seconds: valid_for_seconds.map(again).transpose()?,
            line_tags: line_tags.map(|it| *it),
            cart_tags: cart_tags.map(|it| *it),
            spend_tags: spend_tags.map(|it| *it),
            schedule: schedule.map(|it| *it),
            sets: sets.map(|it| *it),
            shipping_discount: shipping_discount.map(|it| *it),
            limit_period: limit_period.map(|it| *it),
            draft: false,
            campaign_of: None,
            discount,
            applies_to,
            skus,
            prices,
            restore_on_refund,
            automatic,
            min_quantity,
            min_spend_on,
            min_spend_after_discounts,
            undiscounted_only,
            max_total_basis_points,
            stack_group,
            alone_in_group,
            exclusive,
            priority,
            remind_before_seconds,
            per_customer_budget,
            at_counters,
            control_basis_points,
        })
    }
}
