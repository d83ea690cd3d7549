//! The console's page of a template's codes.

use serde_json::json;
use testkit::app::{App, OPERATOR_KEY, Tier};
use testkit::{eventually, on_both_tiers};

use crate::visitor::{Visitor, assert_says, words_of};

on_both_tiers!(each_batch_has_its_own_file_and_shared_codes_come_first);

async fn each_batch_has_its_own_file_and_shared_codes_come_first(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.shop("acme").await.template(json!({})).await;
    let (api, page) = (format!("/admin/v1/templates/{template}"), format!("/admin/templates/{template}/codes"));
    app.admin.create_code(&template, "SPRING-15").await.is(201);
    for count in [60, 7] {
        app.admin.post(&format!("{api}/codes"), json!({"count": count})).await.is(202);
    }
    eventually("the codes", async || app.admin.list(&format!("{api}/codes")).await.len() == 68).await;
    let visitor = Visitor::new(&app, OPERATOR_KEY).await;

    let shown = visitor.get(&page).await;
    assert!(shown.text.find("SPRING-15</code>").unwrap() < shown.text.find("One use").unwrap());
    let batches = app.admin.list(&format!("{api}/code-batches")).await;
    for (batch, count) in batches.iter().zip([7, 60]) {
        let link = format!("{page}/export?batch_id={}", batch["id"].as_str().unwrap());
        assert!(shown.text.contains(&link));
        let file = visitor.get(&link).await;
        assert!(file.header("content-disposition").contains(&format!("codes-acme-Spring-{count}-single-use-2")));
        assert!(file.text.starts_with(
            "\u{feff}code,status,used_by,id,kind,customer_id,uses,max_uses,expires_at,batch_id,created_at\n"
        ));
        assert_eq!((file.text.lines().count(), file.text.matches(",single_use,,0,1,,").count()), (count + 1, count));
    }
    assert_eq!(batches.len(), 2);

    let single_use = app.admin.list(&format!("{api}/codes?single_use=true")).await;
    let code = single_use[66]["code"].as_str().unwrap();
    app.admin.act(&format!("/admin/v1/codes/{}/disable", single_use[66]["id"].as_str().unwrap())).await.is(200);
    for (typed, found) in [("spring", "SPRING-15"), (&code[..8].to_lowercase(), code)] {
        let page = visitor.get(&format!("{page}?find={typed}")).await;
        assert!(
            page.text.contains(&format!("<code>{found}</code>")) && page.text.matches("</code></a>").count() == 1,
            "{typed}"
        );
    }
}

#[tokio::test]
async fn a_code_is_never_called_enabled_while_its_template_would_refuse_it() {
    let app = App::start(Tier::Embedded).await;
    let template = app.admin.template(json!({"ends_at": "2099-01-01T00:00:00Z"})).await;
    let page = format!("/admin/templates/{template}/codes");
    let visitor = Visitor::new(&app, OPERATOR_KEY).await;

    app.admin.change_template(&template, "pause").await;
    let created = visitor.send(&page, &[("action", "share"), ("code", "SPRING")]).await;
    let paused = visitor.get(created.header("location")).await;
    app.admin.change_template(&template, "end").await;
    let ended = visitor.get(&page).await;

    assert_says(
        &paused,
        &["The code is created.", "The template is paused. Its codes give no discount", "SPRING Paused"],
    );
    assert_says(&ended, &["Ended early, on", "SPRING Ended"]);
    assert!(!words_of(&paused).contains("Enabled") && !words_of(&ended).contains("Enabled"));
    assert!(!words_of(&ended).contains("2099"));
}
