//! Try a cart: what applies to it at any time, what does not, and why. The form for a new template has the same panel.

mod cart;
mod priced;
mod wants;

use actix_web::get;
use actix_web::web::{Data, ServiceConfig};
use askama::Template;
use auth::ShopAccess;
use domain::id::TemplateId;
use domain::input::List;
use domain::offers::code_text::TypedCode;
use domain::offers::draft::TemplateDraft;
use domain::orders::price::Funder;
use store::Database;

pub use self::priced::Priced;
use crate::console::form::Form;
use crate::console::frame::{Frame, Html};
use crate::console::times;
use crate::template_lookup;
use crate::trials::{self, MAX_CODES, Trial};

const HOLDS: &str = "holds_";

pub fn routes(config: &mut ServiceConfig) {
    config.service(show);
}

#[derive(Template)]
#[template(path = "trials/pages/page.html")]
struct TrialPage<'a> {
    frame: &'a Frame,
    trial: TrialPanel,
}

pub struct TrialPanel {
    pub lines: Vec<cart::LineFields>,
    /// The field and the name of each template of which the customer could have a coupon.
    pub coupons: Vec<(String, String)>,
    pub priced: Option<Priced>,
}

impl TrialPanel {
    pub async fn new(caller: &ShopAccess, frame: &Frame, db: &Database, priced: Option<Priced>) -> Self {
        // The page has what was typed, and so is shown even if these cannot be read.
        let name = Some(frame.form.value("trial_find")).filter(|name| !name.is_empty());
        let found = template_lookup::to_try(db, caller, ticked(&frame.form), name).await;
        let coupons = found.unwrap_or_default().into_iter().map(|it| (format!("{HOLDS}{}", it.id), it.terms.name));
        Self { lines: cart::lines_to_show(&frame.form), coupons: coupons.collect(), priced }
    }
}

#[get("/trial")]
async fn show(caller: ShopAccess, mut frame: Frame, db: Data<Database>) -> Html {
    let priced = if frame.form.was_sent("currency") {
        run(&caller, &mut frame, &db, None, None).await
    } else {
        frame.form.set("currency", template_lookup::usual_currency(&db, &caller).await?);
        frame.form.set("time_zone", frame.zone.name());
        None
    };
    frame.render(TrialPage { frame: &frame, trial: TrialPanel::new(&caller, &frame, &db, priced).await })
}

/// `None` if the form is wrong, and then it says where.
pub async fn run(
    caller: &ShopAccess,
    frame: &mut Frame,
    db: &Database,
    draft: Option<TemplateDraft>,
    replaces: Option<TemplateId>,
) -> Option<Priced> {
    let form = &mut frame.form;
    if form.has("trial_find") && cart::is_blank(form) {
        return None;
    }
    let zone = form.required("time_zone", times::read_zone).unwrap_or_default();
    let at = form.optional("trial_at", |value| times::read(value, zone));
    let codes = form.optional("trial_codes", read_codes).unwrap_or_default();
    let cart = cart::read(form, caller.shop_id.as_deref())?;
    let trial = Trial { cart, at, codes, template_ids: List(ticked(form)), draft, replaces };
    let (tried, entrants) = form.accept(trials::price(db, caller, &trial).await, &[])?;
    let wants = wants::of_unusable(&tried, &entrants);
    let allocations = || tried.price.lines.iter().flat_map(|line| &line.allocations);
    let is_own =
        |id| caller.shop_id.is_none() || !allocations().any(|it| it.template_id == id && it.funder == Funder::Platform);
    Some(Priced::new(&trial, &tried, &wants, is_own, zone, db.now()))
}

fn ticked(form: &Form) -> Vec<TemplateId> {
    form.names_with_values().filter_map(|name| name.strip_prefix(HOLDS)?.parse().ok()).collect()
}

fn read_codes(typed: &str) -> Result<List<TypedCode, MAX_CODES>, String> {
    let texts = typed.split(',').map(str::trim).filter(|code| !code.is_empty());
    match Vec::from_iter(texts.map(|code| TypedCode::from(code.to_owned()))) {
        codes if codes.len() > MAX_CODES => Err(format!("Give at most {MAX_CODES} codes.")),
        codes => Ok(List(codes)),
    }
}
