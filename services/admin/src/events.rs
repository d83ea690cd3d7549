//! Reading the log of events.

use actix_web::get;
use actix_web::http::StatusCode;
use actix_web::web::{Data, Json};
use auth::ReportAccess;
use domain::events::event_log::{EventCursor, EventPage, EventPattern};
use domain::page::Limit;
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::query::Query;
use store::Database;
use store::events::event_log;
use store::events::event_log::{Audience, Events};
use utoipa::IntoParams;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct EventQuery {
    /// Left out, the list starts at the oldest event that is kept.
    #[param(value_type = Option<String>)]
    cursor: Option<EventCursor>,
    /// Types, or their starts followed by `*`, separated by commas.
    r#type: Option<String>,
    #[serde(default)]
    limit: Limit,
}

/// Lists events, oldest first. No event ever appears behind a cursor that was served.
#[service_kit::route(
    tag = "events",
    params(EventQuery),
    responses((status = 200, description = "A page.", body = EventPage)),
    refusals(cursor_expired),
    example(query = "type=couponry.template.*"),
)]
#[get("/events")]
pub async fn list_events(
    caller: ReportAccess,
    db: Data<Database>,
    query: Query<EventQuery>,
) -> Result<Json<EventPage>, Problem> {
    let EventQuery { cursor, r#type, limit } = query.0;
    let types = r#type.as_deref().map(read_types).transpose().map_err(|reason| Problem::invalid("type", reason))?;
    let audience = Audience { scope: caller.scope(), types: types.as_deref() };
    let Events { events, next, has_more } =
        event_log::read(&**db, audience, cursor.unwrap_or(EventCursor::after_entry(0)), limit.get()).await?;
    // Checked last, so that events which were deleted during the read are not passed over in silence.
    if let Some(cursor) = cursor {
        check_cursor(&**db, "cursor", cursor).await?;
    }
    Ok(Json(EventPage { data: events.into_iter().map(|(_, event)| event).collect(), next_cursor: next, has_more }))
}

pub fn read_types(list: &str) -> Result<Vec<EventPattern>, &'static str> {
    list.split(',').map(|text| text.trim().to_owned().try_into()).collect()
}

pub async fn check_cursor(sql: &impl store::Reader, field: &str, cursor: EventCursor) -> Result<(), Problem> {
    if cursor.entry <= event_log::cleared(sql).await? {
        return Err(Problem::new(
            StatusCode::GONE,
            "cursor_expired",
            "Events after this cursor are no longer kept. Start again with none.",
        ));
    }
    if cursor > EventCursor::after_entry(event_log::end(sql).await?) {
        return Err(Problem::invalid(field, "is past the end of the log, which may have been restored from a backup"));
    }
    Ok(())
}
