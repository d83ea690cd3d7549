use std::collections::HashMap;

use actix_web::get;
use actix_web::web::Data;
use askama::Template;
use auth::{ReportAccess, ShopAccess};
use domain::files::distribution::Distribution;
use domain::id::TemplateId;
use domain::page::{Limit, Page};
use store::Database;

use super::progress;
use crate::console::frame::{Frame, Html};
use crate::console::numbers;
use crate::distributions::{self, DistributionQuery};

#[derive(Template)]
#[template(path = "distributions/pages/list.html")]
struct ListPage<'a> {
    frame: &'a Frame,
    distributions: Page<Distribution>,
    templates: HashMap<TemplateId, domain::offers::template::Template>,
}

impl ListPage<'_> {
    fn will_grant_nothing(&self, distribution: &Distribution) -> bool {
        let template = self.templates.get(&distribution.template_id);
        template.is_some_and(|template| progress::ends_before_sending(template, distribution, self.frame.now))
    }
}

#[get("/distributions")]
pub async fn show(caller: ReportAccess, frame: Frame, db: Data<Database>) -> Html {
    let distributions = find(&db, &caller, &frame, None).await?;
    let templates = distributions::templates_of(&db, &distributions.data).await?;
    frame.render(ListPage { frame: &frame, distributions, templates })
}

pub async fn find(
    db: &Database,
    caller: &ShopAccess,
    frame: &Frame,
    template_id: Option<TemplateId>,
) -> store::Result<Page<Distribution>> {
    let query =
        DistributionQuery { template_id, status: None, limit: Limit::default(), cursor: frame.form.id("cursor") };
    distributions::list(db, caller, query).await
}
