//! The limits on trying passwords.

use testkit::app::{App, Client, Reply, Tier};
use testkit::on_both_tiers;

use super::{PASSWORD, colleague, join, sign_in};
use crate::send_all;
use crate::visitor::assert_shows;

on_both_tiers!(tries_are_limited_across_processes_by_email_and_by_address);

const EMAIL: &str = "staff@example.com";
const TOO_MANY: &str = "too many wrong tries";

fn checked(replies: &[Reply]) -> usize {
    replies.iter().filter(|reply| reply.text.contains("password or code is wrong")).count()
}

async fn tries_are_limited_across_processes_by_email_and_by_address(tier: Tier) {
    let app = App::start_with(tier, &[("ENGINE__TRUSTED_PROXIES", "127.0.0.1")]).await;
    let second = app.backing.spawn(if tier == Tier::Cluster { "couponry-admin" } else { "couponry" }).await;
    let sites: [Client; 2] = [app.admin.clone(), second.client("admin")];
    colleague(&app, EMAIL, "viewer", None).await;
    let attempt = |turn: usize, email: &str, password, host: usize| {
        sign_in(&sites[turn % 2], email, password, "").header("X-Forwarded-For", &format!("192.0.2.{host}"))
    };

    let from_one_address = send_all((0..12).map(|turn| attempt(turn, EMAIL, "a guess", 1)), 6).await;
    assert_eq!(checked(&from_one_address), 5);
    assert_shows(&attempt(0, EMAIL, PASSWORD, 1).await, 422, TOO_MANY);
    attempt(0, EMAIL, PASSWORD, 2).await.is(303);

    let from_many = send_all((0..20).map(|turn| attempt(turn, EMAIL, "a guess", 10 + turn)), 4).await;
    assert_eq!(checked(&from_many), 15);
    assert_shows(&attempt(1, EMAIL, PASSWORD, 2).await, 422, TOO_MANY);
    join(&app, &app.backing.output(&["reset-link", EMAIL]).await, PASSWORD).await.is(303);
    attempt(1, EMAIL, PASSWORD, 1).await.is(303);

    let for_many = send_all((0..54).map(|turn| attempt(turn, &format!("{turn}@example.com"), "a guess", 3)), 4).await;
    assert_eq!(checked(&for_many), 50);
}
