//! Adding, changing and deleting the places where a shop is.

use actix_web::web::{Data, Path, ServiceConfig};
use actix_web::{get, post};
use askama::Template;
use auth::{MarketerAccess, ShopAccess};
use domain::discovery::location::{Latitude, Location, LocationPatch, Longitude, NewLocation};
use domain::id::LocationId;
use domain::input::ExternalId;
use domain::page::{Page, PageQuery};
use store::Database;

use crate::console::form::{Form, text, unknown_action};
use crate::console::frame::{Frame, Html, Submitted, redirect};
use crate::locations;

pub fn routes(config: &mut ServiceConfig) {
    config.service((list, create, show, act));
}

#[derive(Template)]
#[template(path = "locations/pages/list.html")]
struct ListPage<'a> {
    frame: &'a Frame,
    locations: Page<Location>,
}

#[derive(Template)]
#[template(path = "locations/pages/detail.html")]
struct DetailPage<'a> {
    frame: &'a Frame,
    location: Location,
}

#[get("/locations")]
async fn list(caller: ShopAccess, frame: Frame, db: Data<Database>) -> Html {
    list_page(&caller, frame, &db).await
}

#[post("/locations")]
async fn create(caller: MarketerAccess, Submitted(mut frame): Submitted, db: Data<Database>) -> Html {
    let (key, form) = (frame.idempotency_key(), &mut frame.form);
    let shop_id = caller.shop_id.clone().or_else(|| form.required("shop_id", text::<ExternalId>).map(String::from));
    if let Some((shop_id, request)) = shop_id.zip(location_in(form)) {
        let created = locations::create(&db, &caller, &shop_id, &key, &request).await;
        if form.accept(created, &[("shop_not_found", "shop_id")]).is_some() {
            return frame.done("location_created");
        }
    }
    list_page(&caller, frame, &db).await
}

async fn list_page(caller: &ShopAccess, mut frame: Frame, db: &Database) -> Html {
    let asked: Option<ExternalId> = frame.form.optional("find_shop", text);
    let page = PageQuery { cursor: frame.form.id("cursor"), ..PageQuery::default() };
    let locations = locations::list(db, caller, asked.as_ref(), page).await?;
    frame.render(ListPage { frame: &frame, locations })
}

#[get("/locations/{id}")]
async fn show(caller: MarketerAccess, mut frame: Frame, db: Data<Database>, id: Path<LocationId>) -> Html {
    let location = locations::find(&db, &caller, *id).await?;
    catch_up(&mut frame.form, &location);
    frame.render(DetailPage { frame: &frame, location })
}

#[post("/locations/{id}")]
async fn act(
    caller: MarketerAccess,
    Submitted(mut frame): Submitted,
    db: Data<Database>,
    id: Path<LocationId>,
) -> Html {
    match frame.form.value("action") {
        "edit" => {}
        "delete" => {
            return Ok(locations::delete(&db, &caller, *id)
                .await
                .map(|()| redirect("/admin/locations?done=location_deleted"))?);
        }
        _ => return Err(unknown_action()),
    }
    let (location, form) = (locations::find(&db, &caller, *id).await?, &mut frame.form);
    let was_touched = ["name", "category", "position", "address"].iter().any(|name| form.is_touched(name));
    catch_up(form, &location);
    let patch = read_touched(form);
    if !was_touched {
        return frame.done("unchanged");
    } else if form.is_valid() && form.accept(locations::update(&db, &caller, *id, &patch).await, &[]).is_some() {
        return frame.done("updated");
    }
    frame.render(DetailPage { frame: &frame, location })
}

fn catch_up(form: &mut Form, location: &Location) {
    form.catch_up("name", &location.name);
    form.catch_up("category", &location.category);
    form.catch_up("position", &position_of(location));
    form.catch_up("address", location.address.as_deref().unwrap_or_default());
}

fn read_touched(form: &mut Form) -> LocationPatch {
    let (latitude, longitude) = form.touched("position", |form, name| form.required(name, read_position)).unzip();
    LocationPatch {
        name: form.touched("name", |form, name| form.required(name, text)),
        category: form.touched("category", |form, name| form.required(name, text)),
        latitude,
        longitude,
        address: form.touched("address", |form, name| Some(form.optional(name, text))),
    }
}

fn location_in(form: &mut Form) -> Option<NewLocation> {
    let (name, category) = (form.required("name", text), form.required("category", text));
    let (position, address) = (form.required("position", read_position), form.optional("address", text));
    let (latitude, longitude) = position.filter(|_| form.is_valid())?;
    Some(NewLocation { name: name?, category: category?, latitude, longitude, address })
}

/// As maps copy it, with decimal points or decimal commas.
fn read_position(typed: &str) -> Result<(Latitude, Longitude), String> {
    let typed = typed.replace('\u{2212}', "-");
    let separates = |c: char| c.is_whitespace() || ";()".contains(c) || (c == ',' && typed.contains('.'));
    let parts = typed.split(separates).map(|part| part.trim_matches(',')).filter(|part| !part.is_empty());
    let [Ok(latitude), Ok(longitude)] = parts.map(|part| part.replace(',', ".").parse::<f64>()).collect::<Vec<_>>()[..]
    else {
        return Err("Give the latitude and then the longitude, as in 52.5200, 13.4050.".to_owned());
    };
    Ok((
        latitude.try_into().map_err(|reason| format!("The latitude, which comes first, {reason}."))?,
        longitude.try_into().map_err(|reason| format!("The longitude {reason}."))?,
    ))
}

fn position_of(location: &Location) -> String {
    format!("{}, {}", location.latitude, location.longitude)
}

#[cfg(test)]
mod tests {
    use super::read_position;

    #[test]
    fn a_position_is_read_as_maps_copy_it() {
        for typed in ["-33.86, 151.2", "-33.86,151.2", "(\u{2212}33.86 151.2)", "-33,86, 151,2", "-33,86; 151,2"] {
            assert_eq!(read_position(typed).map(|(lat, lon)| (lat.get(), lon.get())), Ok((-33.86, 151.2)), "{typed}");
        }
        for typed in ["52,13", "52.5", "151.2, -33.86", "NaN, 1.0", "1.0, 2.0, 3.0"] {
            assert!(read_position(typed).is_err(), "{typed}");
        }
    }
}
