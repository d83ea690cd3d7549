//! A template's audit trail.

use std::collections::HashMap;

use actix_web::get;
use actix_web::web::{Data, Path, ServiceConfig};
use askama::Template;
use auth::ReportAccess;
use domain::id::TemplateId;
use domain::identity::audit::AuditRecord;
use domain::input::Time;
use domain::offers::template::MerchantTemplate;
use domain::offers::wording::for_merchants;
use domain::page::Page;
use serde::Deserialize;
use serde_json::{Map, Value};
use store::Database;

use crate::audit::{self, AuditQuery};
use crate::console::frame::{Frame, Html};
use crate::console::{numbers, wording};
use crate::template_lookup;

pub fn routes(config: &mut ServiceConfig) {
    config.service(show);
}

#[derive(Template)]
#[template(path = "audit/page.html")]
struct ActivityPage<'a> {
    frame: &'a Frame,
    shown: MerchantTemplate,
    records: Page<AuditRecord>,
    /// By a file's id, how many codes or coupons have come of it.
    yields: HashMap<String, i64>,
}

/// What the page shows of a record's details. Each action has only some of these.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    add: i64,
    customer_id: String,
    reason: Option<String>,
    code: Option<String>,
    count: Option<i64>,
    rows: i64,
    dry_run: bool,
    send_at: Option<String>,
    replaced_by: Option<TemplateId>,
}

#[get("/templates/{id}/activity")]
async fn show(caller: ReportAccess, frame: Frame, db: Data<Database>, id: Path<TemplateId>) -> Html {
    let shown = template_lookup::find_own(&**db, &caller, *id).await?.merchant_view(db.now());
    let query = AuditQuery { template_id: Some(*id), cursor: frame.form.id("cursor"), ..AuditQuery::default() };
    let records = audit::list(&db, &caller, &query).await?;
    let yields = audit::yields_of_files(&db, &records.data).await?;
    frame.render(ActivityPage { frame: &frame, shown, records, yields })
}

impl ActivityPage<'_> {
    fn describe(&self, record: &AuditRecord) -> String {
        let details: Details = serde_json::from_str(record.details.get()).unwrap_or_default();
        let yielded = numbers::count(self.yields.get(&record.resource_id).unwrap_or(&0));
        match (record.action.as_str(), &details.code) {
            ("template.created", _) => "Created".to_owned(),
            ("template.rewritten", _) => "Rewrote the draft".to_owned(),
            ("template.approval_requested", _) => "Asked for approval".to_owned(),
            ("template.published", _) => "Published".to_owned(),
            ("automation.created", _) => "Made an automation that grants it".to_owned(),
            ("template.paused", _) => "Paused".to_owned(),
            ("template.resumed", _) => "Resumed".to_owned(),
            ("template.ended", _) if details.replaced_by.is_some() => "Replaced by a new template".to_owned(),
            ("template.ended", _) => "Ended".to_owned(),
            ("template.updated", _) => format!("Edited: {}", self.describe_edit(record)),
            ("template.restocked", _) => format!("Added {} to the stock", numbers::count(details.add)),
            ("template.funded", _) => {
                format!("Added {} to the budget", numbers::money(&details.add, &self.shown.template.terms.currency))
            }
            ("coupon.granted", _) => {
                let reason = details.reason.map(|reason| format!(": “{reason}”")).unwrap_or_default();
                format!("Granted a coupon to {}{reason}", details.customer_id)
            }
            ("codes.created", Some(code)) => format!("Created the code {code}"),
            ("codes.created", None) => {
                format!("Generated {}", wording::counted(details.count.unwrap_or_default(), "single-use code"))
            }
            ("code_import.created", _) if details.dry_run => {
                format!("Checked a file of {}", wording::counted(details.rows, "code"))
            }
            ("code_import.created" | "code_import.started", _) => {
                format!("Imported {yielded} from a file of {}", wording::counted(details.rows, "code"))
            }
            ("code_batch.cancelled", _) => "Stopped a batch of codes".to_owned(),
            ("code.disabled", Some(code)) => format!("Disabled the code {code}"),
            ("code.revoked", Some(code)) => format!("Revoked the unused coupons of the code {code}"),
            ("coupon.revoked", _) => format!("Revoked a coupon of {}", details.customer_id),
            ("distribution.created", _) if details.dry_run => {
                format!("Checked a file of {}", wording::counted(details.rows, "row"))
            }
            ("distribution.created", _) => {
                format!("Granted {yielded} from a file of {}", wording::counted(details.rows, "row"))
            }
            ("distribution.resumed", _) => "Asked to serve the rows that a distribution had left".to_owned(),
            ("distribution.started", _) if details.send_at.is_some() => "Scheduled a distribution".to_owned(),
            ("distribution.started", _) => "Started a distribution".to_owned(),
            ("distribution.rescheduled", _) => "Changed a distribution's time".to_owned(),
            ("distribution.cancelled", _) => "Cancelled a distribution".to_owned(),
            ("distribution.revoked", _) => "Revoked a distribution's coupons".to_owned(),
            (other, _) => other.to_owned(),
        }
    }

    /// The patch is read as a map, so that a field which this page does not know is named too.
    fn describe_edit(&self, record: &AuditRecord) -> String {
        let patch: Map<String, Value> = serde_json::from_str(record.details.get()).unwrap_or_default();
        let describe = |(field, value): (&String, &Value)| match (field.as_str(), value.as_bool()) {
            ("name", _) => format!("named “{}”", value.as_str().unwrap_or_default()),
            ("ends_at", _) => {
                let end = value.as_str().and_then(|time| time.parse().ok());
                end.filter(|end| *end < Time::LATEST)
                    .map_or("no end".to_owned(), |end| format!("ends {}", self.frame.time(&end)))
            }
            ("extend_coupons", _) => "any unused coupons follow".to_owned(),
            ("for_support", Some(may)) => format!("support may{} grant it", if may { "" } else { " not" }),
            (_, Some(false)) => format!("not {field}"),
            (_, Some(true)) => field.clone(),
            _ => format!("new {field}"),
        };
        patch.iter().map(describe).collect::<Vec<_>>().join(", ")
    }
}
