//! A template's audit trail.

use actix_web::get;
use actix_web::web::{Data, Path};
use askama::Template;
use auth::ShopAccess;
use domain::template::MerchantTemplate;
use domain::page::Page;
use store::Database;
use uuid::Uuid;

use crate::audit::{self, AuditQuery, AuditRecord};
use crate::console::frame::{Frame, Html};
use crate::console::{numbers, wording};
use crate::templates;

#[derive(Template)]
#[template(path = "templates/activity.html")]
struct ActivityPage<'a> {
    frame: &'a Frame,
    shown: MerchantTemplate,
    records: Page<AuditRecord>,
}

#[get("/templates/{id}/activity")]
pub async fn show(caller: ShopAccess, frame: Frame, db: Data<Database>, id: Path<Uuid>) -> Html {
    let shown = templates::find_own(&**db, &caller, *id).await?.merchant_view(store::now());
    let query = AuditQuery { template_id: Some(*id), cursor: frame.form.id("cursor"), ..AuditQuery::default() };
    frame.render(ActivityPage { frame: &frame, shown, records: audit::list(&db, &caller, &query).await? })
}

impl ActivityPage<'_> {
    fn describe(&self, record: &AuditRecord) -> String {
        let number = |name: &str| record.details[name].as_i64().unwrap_or_default();
        let text = |name: &str| record.details[name].as_str();
        match (record.action.as_str(), text("code")) {
            ("template.created", _) => "Created".to_owned(),
            ("template.paused", _) => "Paused".to_owned(),
            ("template.resumed", _) => "Resumed".to_owned(),
            ("template.ended", _) => "Ended".to_owned(),
            ("template.updated", _) => format!("Edited: {}", self.describe_edit(&record.details)),
            ("template.restocked", _) => format!("Added {} to the stock", numbers::count(number("add"))),
            ("template.funded", _) => {
                format!("Added {} to the budget", numbers::money(&number("add"), &self.shown.template.terms.currency))
            }
            ("coupon.granted", _) => format!("Granted a coupon to {}", text("customer_id").unwrap_or_default()),
            ("codes.created", Some(code)) => format!("Created the code {code}"),
            ("codes.created", None) => format!("Generated {}", wording::counted(number("count"), "single-use code")),
            ("code.disabled", Some(code)) => format!("Disabled the code {code}"),
            ("coupon.revoked", _) => format!("Revoked a coupon of {}", text("customer_id").unwrap_or_default()),
            ("distribution.created", _) => {
                let verb = if record.details["dry_run"] == true { "Checked" } else { "Sent" };
                format!("{verb} a file of {}", wording::counted(number("rows"), "row"))
            }
            ("distribution.started", _) if text("send_at").is_some() => "Scheduled a distribution".to_owned(),
            ("distribution.started", _) => "Started a distribution".to_owned(),
            ("distribution.cancelled", _) => "Cancelled a distribution".to_owned(),
            ("distribution.revoked", _) => "Revoked a distribution's coupons".to_owned(),
            (other, _) => other.to_owned(),
        }
    }

    fn describe_edit(&self, patch: &serde_json::Value) -> String {
        let describe = |(field, value): (&String, &serde_json::Value)| match (field.as_str(), value.as_bool()) {
            ("name", _) => format!("named “{}”", value.as_str().unwrap_or_default()),
            ("ends_at", _) => {
                let end = value.as_str().and_then(|time| time.parse().ok());
                format!("ends {}", end.map(|end| self.frame.time(&end)).unwrap_or_default())
            }
            (_, Some(false)) => format!("not {field}"),
            (_, Some(true)) => field.clone(),
            _ => format!("new {field}"),
        };
        patch.as_object().into_iter().flatten().map(describe).collect::<Vec<_>>().join(", ")
    }
}
