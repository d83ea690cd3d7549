//! Keeps what merchants read from using up the database's connections.

use std::rc::Rc;

use actix_web::body::MessageBody;
use actix_web::dev::{Extensions, ServiceRequest, ServiceResponse};
use actix_web::middleware::Next;
use actix_web::web::Data;
use auth::ShopAccess;
use store::Database;

/// Middleware that gives the handler of every GET [`Database::for_reports`] as its database, so that no new list can
/// forget to use it. It must run after the caller has been identified.
pub async fn for_reads(
    db: Data<Database>,
    mut request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    if request.method().is_safe()
        && let Ok(caller) = request.extract::<ShopAccess>().await
    {
        let mut data = Extensions::new();
        data.insert(Data::new(db.for_reports(caller.scope())));
        request.add_data_container(Rc::new(data));
    }
    next.call(request).await
}
