//! Sessions and links, where there are several processes or a proxy.

use serde_json::json;
use testkit::app::{App, OPERATOR_KEY, Tier, id_of};
use testkit::{HttpsProxy, eventually, on_both_tiers};

use super::{PASSWORD, colleague, join, link_of, sign_in};
use crate::visitor::Visitor;

on_both_tiers!(a_session_works_and_ends_on_every_process);

async fn a_session_works_and_ends_on_every_process(tier: Tier) {
    let app = App::start(tier).await;
    let second = app.backing.spawn(if tier == Tier::Cluster { "couponry-admin" } else { "couponry" }).await;
    let (pat, leaving) = colleague(&app, "pat@example.com", "owner", None).await;
    let staying =
        Visitor::admitted_by(&app, &sign_in(&second.client("admin"), "pat@example.com", PASSWORD, "").await).await;
    let [leaving_there, staying_there] = [&leaving, &staying].map(|visitor| visitor.at(&second.client("admin")));
    assert!(leaving.is_signed_in().await && leaving_there.is_signed_in().await);

    leaving_there.send("/admin/sign-out", &[]).await.is(303);
    assert!(!leaving.is_signed_in().await && staying_there.is_signed_in().await);

    let reset = app.admin.act(&format!("/admin/v1/people/{}/reset-link", id_of(&pat))).await.is(201);
    join(&app, link_of(&reset), "another password of the suite").await.is(303);
    eventually("the end of the other session", async || !staying_there.is_signed_in().await).await;
}

#[tokio::test]
#[ignore = "needs nginx: run scripts/test"]
async fn an_invitation_that_is_made_behind_nginx_leads_back_through_it() {
    let app = App::start_with(Tier::Embedded, &[("ENGINE__TRUSTED_PROXIES", "127.0.0.1")]).await;
    let forwarding = "proxy_set_header Host $http_host; proxy_set_header X-Forwarded-Proto https;";
    let proxy = HttpsProxy::start(&app.admin.base_url, forwarding).await;
    let authority = reqwest::Certificate::from_pem(&proxy.certificates.ca_pem()).unwrap();
    let client = service_kit::http::client::builder().tls_certs_only([authority]).build().unwrap();

    let invitation = client.post(format!("{}/admin/v1/people", proxy.url)).bearer_auth(OPERATOR_KEY);
    let reply =
        invitation.body(json!({"email": "pat@example.com", "role": "viewer"}).to_string()).send().await.unwrap();
    let person = serde_json::from_slice(&reply.bytes().await.unwrap()).unwrap();

    assert!(link_of(&person).starts_with(&format!("{}/admin/join?", proxy.url)), "{person}");
    let page = client.get(link_of(&person)).send().await.unwrap().text().await.unwrap();
    assert!(page.contains("pat@example.com"), "{page}");
}
