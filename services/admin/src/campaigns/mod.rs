//! A campaign as one thing: its history, and its figures in each currency.

use actix_web::get;
use actix_web::web::{Data, Json, Path};
use auth::{ReportAccess, ShopAccess};
use domain::id::TemplateId;
use domain::offers::template::{MerchantTemplate, Template};
use domain::reporting::results::{Slot, Sums};
use serde::Serialize;
use service_kit::Problem;
use store::Database;
use store::offers::templates::campaigns;
use store::reporting::results::{read, roll_up};
use utoipa::ToSchema;

use crate::template_lookup;

#[derive(Serialize, ToSchema)]
pub struct Campaign {
    #[schema(value_type = Uuid)]
    pub id: TemplateId,
    /// Its versions in every currency, with its drafts, newest first.
    pub templates: Vec<MerchantTemplate>,
    pub currencies: Vec<CampaignFigures>,
    /// False while orders are still being added up.
    pub is_up_to_date: bool,
}

/// The results of all the versions in one currency, for all time.
#[derive(Serialize, ToSchema)]
pub struct CampaignFigures {
    pub currency: String,
    /// The latest version.
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
    pub orders: i64,
    pub revenue: i64,
    pub discount: i64,
    pub discount_reversed: i64,
    pub refunded: i64,
}

/// Reads a campaign, by its own id or that of any of its templates.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The campaign.", body = Campaign)),
    refusals(campaign_not_found),
    example(id = "$TEMPLATE"),
)]
#[get("/campaigns/{id}")]
pub async fn get_campaign(
    caller: ReportAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
) -> Result<Json<Campaign>, Problem> {
    let template = template_lookup::find_owning(&**db, &caller, "campaign", *id).await?;
    Ok(Json(read(&db, &template, true).await?))
}

/// `None` for a template that is alone in its campaign.
pub async fn to_show(db: &Database, caller: &ShopAccess, template: &Template) -> store::Result<Option<Campaign>> {
    let mut campaign = read(db, template, false).await?;
    if campaign.templates.len() > 1 && caller.may(auth::Permission::Report) {
        campaign = read(db, template, true).await?;
    }
    Ok(Some(campaign).filter(|campaign| campaign.templates.len() > 1))
}

async fn read(db: &Database, template: &Template, with_figures: bool) -> store::Result<Campaign> {
    let all = campaigns::read(db, template.campaign_id).await?;
    let (mut currencies, mut is_up_to_date) = (Vec::new(), true);
    if with_figures {
        is_up_to_date = roll_up::catch_up(db, Slot::NEVER).await?.is_up_to_date;
        let published = Vec::from_iter(all.published());
        let sums = read::sums_of(db, &published).await?;
        for latest in published.iter().filter(|it| it.latest_in(&it.terms.currency) == Some(it.id)) {
            let versions = published.iter().zip(&sums).filter(|(it, _)| it.terms.currency == latest.terms.currency);
            let Sums { orders, revenue, discount, discount_reversed, refunded } =
                versions.fold(Sums::default(), |sum, (_, own)| sum + *own);
            let (currency, template_id) = (latest.terms.currency.clone(), latest.id);
            currencies.push(CampaignFigures {
                currency,
                template_id,
                orders,
                revenue,
                discount,
                discount_reversed,
                refunded,
            });
        }
    }
    let templates = all.0.into_iter().rev().map(|template| template.merchant_view(db.now())).collect();
    Ok(Campaign { id: template.campaign_id, templates, currencies, is_up_to_date })
}
