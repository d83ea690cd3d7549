//! The console, in a real browser.

use serde_json::json;
use testkit::app::{App, Backing, Browser, Key, OPERATOR_KEY, Tier, id_of};
use testkit::on_both_tiers;

const MARKUP: &str = r#"<script>hit=1</script>"><img src=x onerror=hit=1>"#;

on_both_tiers!(
    ignore = "needs Chromium: run scripts/test",
    a_merchant_creates_a_template_uploads_a_file_and_sees_the_coupons_arrive,
);

pub async fn signed_in(site: &str, key: &str) -> Browser {
    let browser = Browser::start(site).await;
    browser.open("/").await;
    browser.fill("Key", key).await;
    browser.click("Sign in").await;
    browser.shows("Sign out").await;
    browser
}

pub async fn as_acme(app: &App) -> Browser {
    app.shop("acme").await;
    signed_in(&app.admin.base_url, &app.key(json!({"role": "shop", "shop_id": "acme"})).await).await
}

async fn last_in_path(browser: &Browser) -> String {
    browser.path().await.rsplit('/').next().unwrap().to_owned()
}

async fn a_merchant_creates_a_template_uploads_a_file_and_sees_the_coupons_arrive(tier: Tier) {
    let app = App::start(tier).await;
    let browser = as_acme(&app).await;
    browser.shows("No template is active").await;
    browser.click("Templates").await;
    browser.shows("No templates yet").await;
    browser.photograph("templates-empty").await;

    browser.click("Create a template").await;
    browser.click("Sale").await;
    browser.fill("Name", "Spring").await;
    browser.click("An amount off").await;
    browser.click("By claiming it").await;
    browser.fill("Amount", "12,50").await;
    browser.fill("Minimum spend", "1,250").await;
    browser.fill("Ends", "2099-07-01T00:00").await;
    browser.click("Create the template").await;
    browser.shows("Nothing is created yet").await;
    browser.photograph("new-errors").await;
    assert!(browser.remark("Minimum spend").await.contains("could mean 1250 or 1.25"));
    assert!(browser.remark("Stock").await.contains("Fill this in"));
    assert_eq!([browser.value("Name").await, browser.value("Amount").await], ["Spring", "12,50"]);

    browser.fill("Minimum spend", "50").await;
    browser.fill("Stock", "10,000").await;
    browser.shows("12.50 EUR off at acme, on a spend of 50.00 EUR or more.").await;
    browser.shows("until 1 Jul 2099, 00:00 CEST.").await;
    browser.click("Create the template").await;
    browser.shows("The template is created").await;
    browser.photograph("overview-empty").await;
    let template = last_in_path(&browser).await;
    let stored = app.admin.read_template(&template).await;
    assert_eq!(
        json!([stored["discount"]["amount"], stored["min_spend"], stored["stock"], stored["ends_at"]]),
        json!([1250, 5000, 10_000, "2099-06-30T22:00:00Z"])
    );

    browser.click("Distribute").await;
    let rows: String = (1..=9000).map(|number| format!("Name {number};c{number}\r\n")).collect();
    browser
        .fill(
            "Drop a CSV",
            &browser.file("list.csv", format!("name;member\r\n{rows}Twice;c7\r\nRounded;1.23457E+17\r\n")),
        )
        .await;
    browser.shows("The file was not accepted").await;
    browser.photograph("upload-refused").await;
    browser.fill("Column", "member").await;
    browser.click("Check the file").await;
    browser.shows("list.csv Checked").await;
    browser.shows("Would be granted 9,000").await;
    browser.shows("1.23457E+17 9003 A spreadsheet has rounded or padded this id").await;
    browser.photograph("distribution-checked").await;
    assert!(app.engine.wallet("c7").await.is_empty());

    // The pause holds the distribution still, so that only the page's own refreshing can show it finish.
    app.admin.change_template(&template, "pause").await;
    browser.click("Grant the coupons").await;
    browser.shows("because the template is paused").await;
    browser.photograph("distribution-waiting").await;
    app.admin.change_template(&template, "resume").await;
    browser.shows("Done: 9,000 customers got the coupon").await;
    browser.click("Download the report").await;
    let stored = app.admin.distribution_once(&last_in_path(&browser).await, "completed").await;
    let uploaded: chrono::DateTime<chrono::Utc> = stored["created_at"].as_str().unwrap().parse().unwrap();
    let day = "Europe/Berlin".parse::<domain::time_zone::TimeZone>().unwrap().local(uploaded).date_naive();
    let report = browser.downloaded(&format!("report-acme-{day}-list.csv")).await;
    assert_eq!(report, "\u{feff}row,customer_id,reason\n9002,c7,duplicate_row\n9003,1.23457E+17,damaged_id\n");

    browser.click("Customers").await;
    browser.fill("Customer id", "c7").await;
    browser.click("Search").await;
    browser.shows("c7 Available").await;
    browser.click("Revoke…").await;
    browser.photograph("confirm").await;
    browser.click("Revoke").await;
    browser.shows("c7 Revoked").await;
    assert_eq!(app.admin.read_template(&template).await["issued"], 8999);
    browser.click("Spring").await;
    browser.click("Activity").await;
    for change in ["Revoked a coupon of c7", "Started a distribution", "Checked a file of 9,002 rows"] {
        browser.shows(change).await;
    }
    assert_eq!(browser.complaints().await, [json!(null); 0]);
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn a_campaign_can_be_run_by_keyboard_alone() {
    let app = App::start(Tier::Embedded).await;
    let browser = Browser::start(&app.admin.base_url).await;
    let enter = async |words: &str, keys: &str, outcome: &str| {
        browser.tab_to(words).await;
        browser.type_keys(&format!("{keys}{}", Key::Enter)).await;
        browser.shows(outcome).await;
    };
    browser.open("/").await;
    enter("Key", OPERATOR_KEY, "No template is active").await;
    enter("Create a template", "", "What kind of offer is it?").await;
    browser.tab_to("Sale").await;
    browser.type_keys(" ").await;
    browser.tab_to("Automatically").await;
    browser.type_keys(&format!("{}{}", Key::Right, Key::Right)).await;
    for (label, keys) in [("Stock", "5"), ("Name", "Typed"), ("Percentage", "15%")] {
        browser.tab_to(label).await;
        browser.type_keys(keys).await;
    }
    enter("Create the template", "", "Nothing is created yet").await;
    testkit::eventually("the focus on the error", async || {
        browser.evaluate("document.activeElement.id").await == "ends_at"
    })
    .await;
    browser.type_keys(&format!("01012099{}1200A{}", Key::Tab, Key::Enter)).await;
    assert!(app.admin.list("/admin/v1/templates").await.is_empty());
    enter("Create the template", "", "The template is created").await;

    enter("More stock", "10", "15 left of 15").await;
    enter("One customer", "ann", "14 left of 15").await;
    enter("Pause", "", "The template is paused").await;
    enter("End…", "", "End “Typed” for good?").await;
    browser.type_keys(&format!("{}{}", Key::Tab, Key::Enter)).await;
    browser.shows("The template has ended").await;
    enter("Activity", "", "Added 10 to the stock").await;
    enter("Sign out", "", "You are signed out").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn a_dropped_file_can_be_scheduled_and_cancelled_and_a_lost_server_is_noticed() {
    let app = App::start(Tier::Embedded).await;
    let browser = as_acme(&app).await;
    let template = app.admin.template(json!({"shop_id": "acme"})).await;
    browser.open(&format!("/admin/templates/{template}/distributions")).await;

    let drop = r"(() => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(['customer_id\nann\nbob\n'], 'two.csv'));
        document.querySelector('.drop').dispatchEvent(new DragEvent('drop', {dataTransfer, bubbles: true}));
    })()";
    browser.evaluate(drop).await;
    browser.fill("Send at", "2001-01-01T09:00").await;
    browser.click("Grant the coupons").await;
    browser.shows("This time has passed").await;
    browser.fill("Send at", "2098-01-01T09:00").await;
    browser.click("Grant the coupons").await;
    browser.shows("It starts by itself on 1 Jan 2098, 09:00 CET").await;
    let scheduled = app.admin.distribution_once(&last_in_path(&browser).await, "scheduled").await;
    assert_eq!(scheduled["send_at"], "2098-01-01T08:00:00Z");

    let App { processes, mut backing, admin, .. } = app;
    std::mem::drop(processes);
    browser.shows("The server is not answering").await;
    browser.photograph("distribution-offline").await;
    backing.set("ADMIN__LISTEN", admin.base_url.trim_start_matches("http://"));
    let app = App::start_on(backing).await;
    testkit::eventually("the warning to go", async || browser.evaluate("offline.hidden").await == true).await;

    browser.click("Cancel it…").await;
    browser.click("Cancel it").await;
    browser.shows("It was cancelled").await;
    assert!(app.engine.wallet("ann").await.is_empty());
}

/// Every page that a link leads to, for one template and one distribution.
fn pages(template: &str, distribution: &str, customer: &str) -> Vec<(&'static str, String)> {
    let tab = |name| format!("templates/{template}{name}");
    let fixed =
        ["home", "templates", "calendar", "trial", "distributions", "ledger", "shops", "keys", "health", "webhooks"]
            .map(|name| (name, name.to_owned()));
    let others = [
        ("new", "templates/new".to_owned()),
        ("overview", tab("")),
        ("results", tab("/results")),
        ("results-by-code", tab("/results?by=code")),
        ("upload", tab("/distributions")),
        ("codes", tab("/codes")),
        ("activity", tab("/activity")),
        ("edit", tab("/edit")),
        ("distribution", format!("distributions/{distribution}")),
        ("customers", format!("customers?customer_id={customer}")),
        ("reference-admin", "reference/admin".to_owned()),
        ("reference-engine", "reference/engine".to_owned()),
        ("locations", "locations".to_owned()),
        ("rewards", "check-in-rewards".to_owned()),
        ("not-found", "nothing".to_owned()),
    ];
    fixed.into_iter().chain(others).map(|(name, path)| (name, format!("/admin/{path}"))).collect()
}

async fn check_layout(browser: &Browser, name: &str) {
    let unlabelled = "[...document.querySelectorAll('input:not([type=hidden]), select, textarea')]
        .filter(field => !field.labels.length && !field.ariaLabel).length";
    let facts = format!(
        "[document.documentElement.scrollWidth <= innerWidth, {unlabelled}, document.querySelectorAll('h1').length]"
    );
    assert_eq!(browser.evaluate(&facts).await, json!([true, 0, 1]), "{name}: fits, unlabelled fields, headings");
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn markup_in_any_name_stays_text_and_long_names_fit_a_phone() {
    let app = App::start(Tier::Embedded).await;
    let name = &format!("{MARKUP}{}", "W".repeat(70));
    let in_url: String = name.bytes().map(|byte| format!("%{byte:02X}")).collect();
    app.shop(name).await;
    app.key(json!({"role": "shop", "shop_id": name, "name": name})).await;
    let template = app.admin.template(json!({"shop_id": name, "name": name, "description": name})).await;
    let location = json!({"name": name, "category": MARKUP, "address": name, "latitude": 1, "longitude": 1});
    app.admin.post(&format!("/admin/v1/shops/{in_url}/locations"), location).await.is(201);
    let rewards = json!({"time_zone": "UTC", "rewards": [{"streak": 1, "template_id": template}]});
    app.admin.request("PUT", "/admin/v1/check-in-rewards").json(&rewards).await.is(200);
    let coupon = id_of(&app.admin.grant(&template, name).await.is(201));
    let cart = testkit::app::cart(json!([{"shop_id": name, "unit_price": 900}]));
    app.engine.buy(name, name, json!({"coupon_ids": [coupon], "cart": cart})).await;
    app.admin.create_code(&template, &"W".repeat(64)).await.is(201);
    let file = format!("customer_id\n\"{}\"\n", name.replace('"', "\"\""));
    let distribution = id_of(&app.admin.distribute(app.admin.upload(&template, file).query("name", name)).await);
    let browser = signed_in(&app.admin.base_url, OPERATOR_KEY).await;
    browser.resize(360, 740).await;

    for (page, path) in pages(&template, &distribution, &in_url) {
        browser.open(&path).await;
        let intruders = "[window.hit ?? 0, document.querySelectorAll('body script, [onerror]').length]";
        assert_eq!(browser.evaluate(intruders).await, json!([0, 0]), "{page}");
        if !["new", "ledger", "health", "webhooks", "not-found"].contains(&page) && !page.starts_with("reference") {
            browser.shows(MARKUP).await;
        }
        check_layout(&browser, page).await;
    }
    browser.open("/admin/templates/new").await;
    browser.click("Sale").await;
    browser.fill("Shop id", MARKUP).await;
    browser.fill("Percentage", "5").await;
    browser.shows(&format!("5% off at {MARKUP}")).await;
    browser.open(&format!("/admin/templates/{template}/distributions")).await;
    browser.fill("Drop a CSV", &browser.file("odd.csv", "<b>one</b>,two\na,b\n")).await;
    browser.shows("<b>one</b>").await;
    assert_eq!(browser.complaints().await, [json!(null); 0]);
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn every_page_of_the_demo_fits_a_desk_and_a_phone() {
    let backing = Backing::new(Tier::Embedded).await;
    let process = backing.spawn("couponry serve --demo").await;
    let admin = process.client("admin").with_key(OPERATOR_KEY);
    let template = id_of(&admin.list("/admin/v1/templates?shop_id=acme").await[0]);
    let distribution = id_of(&admin.list("/admin/v1/distributions").await[0]);
    admin.distribution_once(&distribution, "completed").await;
    let shop_key = process.banner.split_whitespace().find(|word| word.starts_with("cpn_shop_")).unwrap();

    let browser = signed_in(&admin.base_url, shop_key).await;
    browser.shows("Orders with a discount").await;
    browser.photograph("demo-home").await;
    browser.click("Templates").await;
    browser.click("Ten for regulars").await;
    browser.click("Results").await;
    browser.shows("Best codes NEWSLETTER").await;
    browser.photograph("demo-results").await;
    browser.open("/admin/templates/new").await;
    browser.click("Sale").await;
    browser.fill("Percentage", "50").await;
    browser.click("Forecast the cost").await;
    browser.shows("50% off their value, where discounts have usually taken").await;
    browser.photograph("demo-forecast").await;
    browser.open("/admin/templates").await;
    browser.shows("Season sale Active 15% off Can be claimed 160 of 175").await;
    browser.photograph("demo").await;
    browser.click("Sign out").await;
    browser.shows("You are signed out").await;
    for width in [1280, 360] {
        browser.resize(width, 760).await;
        check_layout(&browser, "sign-in").await;
        browser.photograph("sign-in").await;
    }
    browser.fill("Key", OPERATOR_KEY).await;
    browser.click("Sign in").await;
    browser.shows("Operator").await;

    for width in [1280, 360] {
        browser.resize(width, 760).await;
        for (page, path) in pages(&template, &distribution, "customer-7") {
            browser.open(&path).await;
            browser
                .evaluate("document.querySelectorAll('.operation').forEach((one, place) => one.open = place % 3 == 1)")
                .await;
            check_layout(&browser, page).await;
            browser.photograph(page).await;
        }
    }
    assert_eq!(browser.complaints().await, [json!(null); 0]);
}
