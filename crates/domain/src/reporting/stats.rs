//! A template's figures, in all and by day.

use serde::Serialize;
use utoipa::ToSchema;

use crate::id::TemplateId;
use crate::offers::template::Template;

#[derive(Clone, Copy, Debug, Default, Serialize, ToSchema)]
pub struct Figures {
    /// Without those revoked since.
    pub issued: i64,
    /// Confirmed uses. A coupon that is refunded and spent again counts twice.
    pub redeemed: i64,
    /// Discount confirmed, less discount reversed.
    pub discount_spent: i64,
    pub discount_reversed: i64,
    /// An estimate, within 3%. Somebody who looks on two days counts for each, and once in all.
    pub unique_viewers: i64,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct DayFigures {
    /// In the time zone that was asked for. Viewers alone are counted by the days of UTC.
    #[schema(format = Date)]
    pub date: String,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TemplateStats {
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
    pub currency: String,
    #[serde(flatten)]
    pub figures: Figures,
    /// The days on which something happened, oldest first.
    pub days: Vec<DayFigures>,
}

impl TemplateStats {
    pub fn new(template: &Template, days: Vec<DayFigures>, unique_viewers: i64) -> Self {
        let sum = |figure: fn(Figures) -> i64| days.iter().map(|day| figure(day.figures)).fold(0, i64::saturating_add);
        let figures = Figures {
            issued: sum(|day| day.issued),
            redeemed: sum(|day| day.redeemed),
            discount_spent: sum(|day| day.discount_spent),
            discount_reversed: sum(|day| day.discount_reversed),
            unique_viewers,
        };
        Self { template_id: template.id, currency: template.terms.currency.clone(), figures, days }
    }
}
