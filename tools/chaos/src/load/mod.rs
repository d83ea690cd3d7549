//! The clients. Each finishes what it has begun, even after the run's time is up.

mod actor;
pub mod automations;
pub mod campaigns;
mod customers;
pub mod experiments;
mod merchant;
mod regulars;
mod revocations;
mod shopper;

use std::time::Duration;

use actor::Actor;
use futures_util::future::join_all;
use rand::RngExt;
use rand::seq::IndexedRandom;
use uuid::Uuid;

use crate::Run;
use crate::history::Rule;

const SHOPPERS: u64 = 12;
const BASKET_SHOPPERS: u64 = 4;
const STRANGERS: u64 = 3;
const BROWSERS: u64 = 2;

pub async fn drive(run: &Run) {
    let mut first = Actor::new(run, 0);
    merchant::open_shop(&mut first).await;
    merchant::fill_calendar(&mut first).await;
    automations::set_up(&mut first).await;
    experiments::set_up(&mut first).await;
    tokio::join!(
        first.repeat(Duration::from_millis(1500), merchant::launch_or_restock),
        Actor::new(run, 1).repeat(Duration::from_secs(8), merchant::send_file),
        Actor::new(run, 2).repeat(Duration::from_secs(4), merchant::send_grants),
        Actor::new(run, 3).repeat(Duration::from_secs(3), revocations::revoke_something),
        Actor::new(run, 4).repeat(Duration::from_secs(6), customers::import_or_merge),
        join_all(
            (0..BASKET_SHOPPERS)
                .map(|number| Actor::new(run, 200 + number).repeat(Duration::from_millis(200), shopper::buy_basket))
        ),
        Actor::new(run, 6).repeat(Duration::from_millis(300), shopper::sell_or_void),
        Actor::new(run, 7).repeat(Duration::from_secs(2), campaigns::launch_or_correct),
        join_all((0..STRANGERS).map(|number| {
            Actor::new(run, 300 + number).repeat(Duration::from_millis(400), campaigns::come_back_as_a_stranger)
        })),
        Actor::new(run, 8).repeat(Duration::from_millis(500), automations::sign_up),
        Actor::new(run, 9).repeat(Duration::from_millis(200), experiments::buy),
        regulars::visit_until_the_end(Actor::new(run, 5)),
        join_all((0..BROWSERS).map(|number| Actor::new(run, 10 + number).repeat(Duration::from_millis(10), browse))),
        join_all(
            (0..SHOPPERS).map(|number| Actor::new(run, 100 + number).repeat(Duration::from_millis(200), shopper::shop))
        ),
    );
}

async fn browse(actor: &mut Actor<'_>) {
    let run = actor.run;
    let engine = run.cluster.apis("engine")[actor.random.random_range(0..2)];
    let known = run.history.on_sale.borrow().choose(&mut actor.random).map(|template| template.id);
    match known.filter(|_| actor.random.random_ratio(4, 5)) {
        Some(id) => look_up(run, engine, id).await,
        None => {
            let reply = actor::try_once(run, engine.look_up(&Uuid::now_v7().to_string())).await;
            let is_wrong = reply.is_some_and(|reply| reply.status != 404);
            run.history.require(!is_wrong, Rule::WrongReply, || "a made-up template was found".to_owned());
        }
    }
}

/// A template that exists may be unavailable, but never absent.
async fn look_up(run: &Run, engine: &testkit::app::Client, id: Uuid) {
    if let Some(reply) = actor::try_once(run, engine.look_up(&id.to_string())).await {
        run.history.count("lookups answered");
        run.history.require(reply.status == 200, Rule::FalselyAbsent, || format!("looking up {id}: {}", reply.text));
    }
}
