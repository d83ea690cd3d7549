//! A template's SKUs, as they are typed and as a file.

use actix_web::get;
use actix_web::web::{Data, Path};
use auth::ReportAccess;
use domain::id::TemplateId;
use domain::input::{ExternalId, List};
use domain::offers::skus::{ListedSku, MAX_SKUS};
use domain::offers::template::Template;
use domain::page::Limit;
use service_kit::http::csv_export::{stream_csv, text_cell};
use store::Database;

use crate::console::downloads;
use crate::console::form::text;
use crate::console::frame::Html;
use crate::console::numbers::{count, plain_money};
use crate::{template_lookup, templates};

/// What comes along at the ends of a line when a list is pasted.
fn is_padding(c: char) -> bool {
    c.is_whitespace() || matches!(c, ',' | ';' | '\u{200b}' | '\u{feff}')
}

pub fn read(value: &str) -> Result<List<ExternalId, MAX_SKUS>, String> {
    let lines =
        value.lines().map(|line| line.trim_matches(is_padding)).enumerate().filter(|(_, line)| !line.is_empty());
    let read = |(index, line): (usize, &str)| text(line).map_err(|reason| format!("Line {} {reason}.", index + 1));
    let skus: Vec<ExternalId> = lines.take(MAX_SKUS + 1).map(read).collect::<Result<_, _>>()?;
    match &skus[..] {
        [] => Err("Put each SKU on a line of its own, or leave this empty.".to_owned()),
        // A SKU may hold a comma, but this is far more likely a list, and would then match nothing.
        [only] if only.as_str().contains([',', ';']) => Err("Put each SKU on a line of its own.".to_owned()),
        _ if skus.len() > MAX_SKUS => Err(format!("A template can list {} SKUs at most.", count(MAX_SKUS))),
        _ => Ok(List(skus)),
    }
}

/// For a line that may have been meant as several SKUs.
pub fn warning(skus: &[ExternalId]) -> Option<String> {
    let doubtful = skus.iter().find(|sku| sku.as_str().contains(is_padding))?;
    Some(format!("“{doubtful}” is read as one SKU. If you meant several, put each on a line of its own."))
}

#[get("/templates/{id}/skus.csv")]
pub async fn export(caller: ReportAccess, db: Data<Database>, id: Path<TemplateId>) -> Html {
    let template = template_lookup::find_own(&**db, &caller, *id).await?;
    let terms = &template.terms;
    let name = downloads::file_name(&["skus", terms.shop_id.as_deref().unwrap_or("platform"), &terms.name]);
    if terms.is_price_list() {
        let currency = terms.currency.clone();
        let cells = move |row: &ListedSku| {
            [text_cell(&row.sku), row.price.map(|it| plain_money(it.get(), &currency)).unwrap_or_default()]
        };
        return download(db, template, &name, ["sku", "price"], cells).await;
    }
    download(db, template, &name, ["sku"], |row| [text_cell(&row.sku)]).await
}

async fn download<const N: usize>(
    db: Data<Database>,
    template: Template,
    name: &str,
    header: [&'static str; N],
    cells: impl Fn(&ListedSku) -> [String; N] + 'static,
) -> Html {
    let pages = async move |cursor: Option<String>| {
        let page = templates::sku_page(&db, &template, cursor.as_deref(), Limit::EXPORT).await?;
        Ok((page.data.iter().map(&cells).collect(), page.next_cursor.map(Some)))
    };
    stream_csv(name, header, None, pages).await
}
