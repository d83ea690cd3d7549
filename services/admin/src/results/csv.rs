//! The rows of a template's results, as a file.

use actix_web::HttpResponse;
use domain::reporting::results::{ResultRow, TemplateResults};
use service_kit::Problem;
use service_kit::http::csv_export::{Amounts, stream_csv, text_cell};

/// It has no row of totals, which a spreadsheet would add in with the rest. A file cannot say that it is incomplete, so
/// one that would be is refused.
pub async fn stream(results: TemplateResults, amounts: Amounts, file_name: &str) -> Result<HttpResponse, Problem> {
    if !results.is_up_to_date {
        return Err(Problem::overloaded());
    } else if results.has_more {
        return Err(Problem::invalid("by", "gives over 10,000 rows; ask for a shorter period"));
    }
    let header = [
        results.by.as_ref(),
        "currency",
        "orders",
        "customers",
        "revenue",
        "discount",
        "discount_reversed",
        "refunded",
        "average_order",
        "revenue_per_discount",
    ];
    let rows: Vec<_> = results.data.iter().map(|row| cells(row, amounts, &results.currency)).collect();
    stream_csv(file_name, header, rows, async |rows| Ok((rows, None))).await
}

fn cells(row: &ResultRow, amounts: Amounts, currency: &str) -> [String; 10] {
    // No code has a space, so none can be taken for one of these.
    let group = row.batch_id.map(|id| format!("batch {id}")).or(row.personal.map(|_| "personal codes".to_owned()));
    let name = row.date.map(|date| date.to_string()).or(row.shop_id.clone()).or(row.code.clone()).or(group);
    let figures = row.figures;
    [
        text_cell(&name.unwrap_or_default()),
        currency.to_owned(),
        figures.orders.to_string(),
        figures.customers.to_string(),
        amounts.cell(figures.revenue, currency),
        amounts.cell(figures.discount, currency),
        amounts.cell(figures.discount_reversed, currency),
        amounts.cell(figures.refunded, currency),
        figures.average_order.map(|amount| amounts.cell(amount, currency)).unwrap_or_default(),
        figures.revenue_per_discount.map(|ratio| format!("{ratio:.2}")).unwrap_or_default(),
    ]
}
