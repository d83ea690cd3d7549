//! Errors as RFC 9457 problems.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt::{self, Display};

use actix_web::http::{StatusCode, header};
use actix_web::{HttpResponse, ResponseError};
use domain::Refusal;
use domain::files::code_import::FileColumns;
use domain::id::{CouponId, TemplateId};
use domain::orders::price::{Price, Unusable};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa::openapi::Ref;

pub const PROBLEM_JSON: &str = "application/problem+json";

/// Boxed, so that a `Result` with it stays small on the paths that succeed.
#[derive(Clone, Debug)]
pub struct Problem(Box<Details>);

/// An RFC 9457 problem.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Problem)]
pub(crate) struct Details {
    /// Always `about:blank`; `code` tells problems apart.
    r#type: &'static str,
    title: &'static str,
    status: u16,
    #[schema(schema_with = code_schema)]
    code: Cow<'static, str>,
    /// For people; its wording may change.
    detail: Cow<'static, str>,
    /// With `invalid_request`: the field, parameter or header at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
    /// When a hold is refused: each coupon, code and template that stops it.
    #[serde(skip_serializing_if = "Option::is_none")]
    unusable: Option<Vec<Unusable>>,
    /// With `price_changed`: what the order costs now.
    #[serde(skip_serializing_if = "Option::is_none")]
    price: Option<Price>,
    /// When a file of codes is refused for its columns: what there is to choose from.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<FileColumns>,
    #[serde(flatten)]
    #[schema(inline)]
    first_unusable: Option<FirstUnusable>,
    #[serde(skip)]
    retry_after_seconds: Option<u64>,
    #[serde(skip)]
    cause: Option<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
struct FirstUnusable {
    /// Of the first in `unusable`, like `template_id` and `shortfall`.
    #[schema(value_type = Option<String>, format = Uuid)]
    coupon_id: Option<CouponId>,
    #[schema(value_type = Option<String>, format = Uuid)]
    template_id: Option<TemplateId>,
    shortfall: Option<i64>,
}

fn code_schema() -> Ref {
    Ref::builder()
        .ref_location_from_schema_name("ErrorCode")
        .description(Some("Stable, and meant for programs."))
        .build()
}

/// Every code that a problem can have.
pub(crate) fn all_codes() -> BTreeSet<String> {
    const OF_REQUESTS: &str = "unreadable_request unauthenticated forbidden method_not_allowed request_timeout cursor_expired body_too_large \
                               invalid_request invalid_file idempotency_key_reused rate_limited too_many_guesses wrong_code internal_error overloaded unavailable";
    const RESOURCES: &str = "campaign code code_batch code_import coupon customer distribution erasure forecast key location person redemption revocation route shop template webhook";
    let not_found = RESOURCES.split(' ').map(|resource| format!("{resource}_not_found"));
    OF_REQUESTS.split(' ').chain(Refusal::CODES.iter().copied()).map(String::from).chain(not_found).collect()
}

impl Problem {
    pub fn new(status: StatusCode, code: impl Into<Cow<'static, str>>, detail: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new(Details {
            r#type: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            code: code.into(),
            detail: detail.into(),
            field: None,
            unusable: None,
            price: None,
            file: None,
            first_unusable: None,
            retry_after_seconds: None,
            cause: None,
        }))
    }

    pub fn unreadable(detail: impl Into<Cow<'static, str>>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "unreadable_request", detail)
    }

    /// For a lookup. A write that meets an ended template is refused as a conflict.
    pub fn template_ended() -> Self {
        Self::new(StatusCode::GONE, Refusal::TemplateEnded.code(), Refusal::TemplateEnded.to_string())
    }

    pub fn too_large(detail: impl Into<Cow<'static, str>>) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", detail)
    }

    pub fn invalid(field: impl Into<String>, reason: impl Display) -> Self {
        let field = field.into();
        let mut problem = Self::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_request", format!("{field}: {reason}"));
        problem.0.field = Some(field);
        problem
    }

    /// Names the field at which deserialising stopped.
    pub(crate) fn invalid_at(path: &serde_path_to_error::Path, reason: &str) -> Self {
        /// Serde quotes the offending value, which may be megabytes long.
        const MAX_CHARS: usize = 600;
        let mut names = Vec::from_iter(path.iter().next().map(|_| path.to_string()));
        // For these, the path ends at the object, and only the message has the field.
        let named =
            ["missing field `", "duplicate field `", "field `"].iter().find_map(|start| reason.strip_prefix(start));
        names.extend(named.and_then(|rest| rest.split('`').next()).map(str::to_owned));
        let field = if names.is_empty() { "body".to_owned() } else { names.join(".") };
        let cut = |text: &str| text.chars().take(MAX_CHARS).collect::<String>();
        Self::invalid(cut(&field), cut(reason))
    }

    pub fn not_found(resource: &str) -> Self {
        Self::new(
            StatusCode::NOT_FOUND,
            format!("{resource}_not_found"),
            format!("There is no such {}.", resource.replace('_', " ")),
        )
    }

    pub fn too_many(code: &'static str, detail: &'static str, wait: std::time::Duration) -> Self {
        let whole_seconds = wait.as_millis().div_ceil(1000).max(1);
        Self::new(StatusCode::TOO_MANY_REQUESTS, code, detail).retry_after(whole_seconds.try_into().unwrap_or(u64::MAX))
    }

    /// Too much work is waiting. Nothing was done.
    pub fn overloaded() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "overloaded", "Too many requests are waiting; try again shortly.")
            .retry_after(1)
    }

    /// Something that the request needs did not answer. A write may or may not have been committed.
    pub fn unavailable(cause: impl Display) -> Self {
        let detail = "The database did not answer in time; try again, with the same Idempotency-Key for a write.";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", detail).retry_after(1).caused_by(cause)
    }

    /// Another server than the database did not answer.
    pub fn unreachable(server: &str, cause: impl Display) -> Self {
        let detail = format!("{server} did not answer as it should; try again.");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", detail).retry_after(1).caused_by(cause)
    }

    /// The code is that of any other outage, because a caller does the same about it.
    pub fn disk_full(disk: &str, cause: impl Display) -> Self {
        let detail = format!("{disk} is full; try again once the operator has made room.");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", detail).retry_after(10).caused_by(cause)
    }

    pub fn internal(cause: impl Display) -> Self {
        let detail = "Something went wrong on our side; the log has the cause under this reply's X-Request-Id.";
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal_error", detail).caused_by(cause)
    }

    pub fn retry_after(mut self, seconds: u64) -> Self {
        self.0.retry_after_seconds = Some(seconds);
        self
    }

    pub(crate) fn with_unusable(mut self, unusable: Vec<Unusable>) -> Self {
        self.0.first_unusable = unusable.first().map(|it| FirstUnusable {
            coupon_id: it.coupon_id,
            template_id: it.template_id,
            shortfall: it.shortfall,
        });
        self.0.unusable = Some(unusable);
        self
    }

    pub(crate) fn with_price(mut self, price: Price) -> Self {
        self.0.price = Some(price);
        self
    }

    pub fn with_columns(mut self, columns: FileColumns) -> Self {
        self.0.file = Some(columns);
        self
    }

    pub fn code(&self) -> &str {
        &self.0.code
    }

    pub fn detail(&self) -> &str {
        &self.0.detail
    }

    /// The field at fault, and what is wrong with it.
    pub fn invalid_field(&self) -> Option<(&str, &str)> {
        let field = self.0.field.as_deref()?;
        Some((field, self.0.detail.strip_prefix(field)?.strip_prefix(": ")?))
    }

    fn caused_by(mut self, cause: impl Display) -> Self {
        self.0.cause = Some(format!("{cause:#}"));
        self
    }

    /// What goes in the log and never in the reply.
    pub(crate) fn cause(&self) -> Option<&str> {
        self.0.cause.as_deref()
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0.code, self.cause().unwrap_or(&self.0.detail))
    }
}

impl std::error::Error for Problem {}

impl ResponseError for Problem {
    fn status_code(&self) -> StatusCode {
        StatusCode::from_u16(self.0.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }

    fn error_response(&self) -> HttpResponse {
        let mut reply = HttpResponse::build(self.status_code());
        reply.insert_header((header::CONTENT_TYPE, header::HeaderValue::from_static(PROBLEM_JSON)));
        if let Some(seconds) = self.0.retry_after_seconds {
            reply.insert_header((header::RETRY_AFTER, seconds));
        }
        if self.status_code() == StatusCode::UNAUTHORIZED {
            reply.insert_header((header::WWW_AUTHENTICATE, "Bearer"));
        }
        reply.json(&self.0)
    }
}
