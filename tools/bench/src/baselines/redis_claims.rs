//! The usual flash sale: a Redis script takes the stock, and the reply goes out before anything is durable.

use actix_web::error::{ErrorBadRequest, ErrorInternalServerError};
use actix_web::http::header::ContentType;
use actix_web::web::{self, Data, Json, Path, ServiceConfig};
use actix_web::{HttpRequest, HttpResponse};
use chrono::Utc;
use domain::id::TemplateId;
use domain::offers::coupon::{Coupon, CouponSource, CouponStatus};
use redis::Script;
use serde::Deserialize;
use uuid::Uuid;

use super::WorkerRedis;

/// More than any round can claim.
const STOCK: u64 = 1_000_000_000;

#[derive(Deserialize)]
struct ClaimRequest {
    template_id: TemplateId,
}

pub fn routes(redis_url: &str) -> anyhow::Result<impl Fn(&mut ServiceConfig) + Clone + Send + use<>> {
    let (client, script) = (redis::Client::open(redis_url)?, Data::new(Script::new(include_str!("redis_claims.lua"))));
    Ok(move |routes: &mut ServiceConfig| {
        routes.app_data(WorkerRedis::new(&client)).app_data(script.clone());
        routes.route("/v1/customers/{id}/coupons", web::post().to(claim));
    })
}

async fn claim(
    request: HttpRequest,
    customer_id: Path<String>,
    redis: Data<WorkerRedis>,
    script: Data<Script>,
    Json(ClaimRequest { template_id }): Json<ClaimRequest>,
) -> actix_web::Result<HttpResponse> {
    let key = request.headers().get("idempotency-key").and_then(|key| key.to_str().ok());
    let key = key.ok_or_else(|| ErrorBadRequest("no Idempotency-Key"))?;
    let now = Utc::now();
    let coupon = Coupon {
        id: Uuid::now_v7().into(),
        template_id,
        customer_id: customer_id.into_inner(),
        status: CouponStatus::Available,
        revocation_pending: false,
        source: CouponSource::Claim,
        grant_id: None,
        code: None,
        metadata: Default::default(),
        valid_from: now,
        expires_at: now,
        version: 1,
        created_at: now,
    };
    let mut call = script.key(format!("reply:{}:{key}", coupon.customer_id));
    call.key(format!("winners:{template_id}")).key("coupons-to-write");
    call.arg(&coupon.customer_id).arg(STOCK).arg(serde_json::to_string(&coupon)?);
    let mut connection = redis.connection().await.map_err(ErrorInternalServerError)?;
    Ok(match call.invoke_async::<Option<String>>(&mut connection).await.map_err(ErrorInternalServerError)? {
        Some(reply) => HttpResponse::Created().insert_header(ContentType::json()).body(reply),
        None => HttpResponse::Conflict().finish(),
    })
}
