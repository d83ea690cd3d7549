//! A coupon's way from the customer's phone to the shop's counter, in two real browsers.

use serde_json::json;
use testkit::app::{App, Browser, Key, Tier};
use testkit::free_port;

use crate::people::{PASSWORD, colleague};

/// What a scanner would read on the screen.
async fn scan(phone: &Browser) -> String {
    let mut reader = png::Decoder::new(std::io::Cursor::new(phone.screenshot().await)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut pixels).unwrap();
    let green = |x: usize, y: usize| pixels[y * frame.line_size + x * frame.color_type.samples() + 1];
    let mut picture = rqrr::PreparedImage::prepare_from_greyscale(frame.width as usize, frame.height as usize, green);
    picture.detect_grids().first().expect("a QR code is on the screen").decode().unwrap().1
}

/// Chromium on Linux reads no codes, so the detector and the camera are stood in for.
fn camera_that_sees(code: &str) -> String {
    format!(
        "window.BarcodeDetector = class {{ detect = async video => video.videoWidth ? [{{rawValue: '{code}'}}] : [] }};
         navigator.mediaDevices.getUserMedia = async () => {{
             const canvas = document.createElement('canvas');
             setInterval(() => canvas.getContext('2d').fillRect(0, 0, 9, 9), 50);
             return canvas.captureStream();
         }}"
    )
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn the_wallets_code_is_scanned_and_redeemed_once() {
    let address = format!("127.0.0.1:{}", free_port());
    let app = App::start_with(Tier::Embedded, &[("DISCOVERY__LISTEN", &address)]).await;
    let template = app.shop("acme").await.template(json!({"name": "Five off", "min_spend": 1000})).await;
    app.engine.coupon(&template, "ann").await;
    colleague(&app, "kim@example.com", "cashier", Some("acme")).await;
    let phone = Browser::start(&format!("http://{address}")).await;
    phone.resize(390, 844).await;
    phone.prefer_colour_scheme("dark").await;
    phone.open(&format!("/#token={}", crate::browsers::token(&app, "ann").await)).await;
    phone.click("Wallet").await;
    phone.click("Use it in a shop").await;
    phone.shows("Show this at the counter of acme").await;
    let code = scan(&phone).await;
    phone.photograph("wallet-code").await;

    let counter = Browser::start(&app.admin.base_url).await;
    counter.resize(390, 844).await;
    counter.open("/admin").await;
    counter.fill("Email", "kim@example.com").await;
    counter.fill("Password", PASSWORD).await;
    counter.click("Sign in").await;
    counter.shows("Scan it or type it").await;
    counter.photograph("counter").await;
    counter.type_keys(&format!("{code}{}", Key::Enter)).await;
    counter.shows("Amount of the sale").await;
    counter.type_keys(&format!("12,50{}", Key::Enter)).await;
    counter.shows("To charge, once it is redeemed").await;
    counter.photograph("counter-price").await;
    counter.click("Redeem").await;
    counter.shows("The coupon is redeemed").await;
    counter.shows("7.50").await;
    counter.photograph("counter-sold").await;

    counter.run_before_each_page(&camera_that_sees(&code)).await;
    counter.open("/admin/counter").await;
    counter.click("Scan with the camera").await;
    counter.shows("This coupon was redeemed here by kim@example.com, on").await;
    counter.photograph("counter-spent").await;
    assert_eq!(app.admin.list("/admin/v1/ledger").await.len(), 1);
    assert_eq!(phone.complaints().await, [json!(null); 0]);
}
