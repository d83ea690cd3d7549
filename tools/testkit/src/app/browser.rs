//! Headless Chromium, used as a person would use it: by labels, buttons and keys.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use fantoccini::actions::{InputSource, KeyAction, KeyActions};
use fantoccini::elements::Element;
pub use fantoccini::key::Key;
use fantoccini::{ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::Client;
use crate::{eventually, free_port};

/// Not UTC, so that a time read in the wrong zone shows.
const TIME_ZONE: &str = "Europe/Berlin";

pub struct Browser {
    page: fantoccini::Client,
    /// For the driver's commands that are Chromium's own.
    session: Client,
    site: String,
    _driver: Driver,
    dir: TempDir,
}

/// Takes the browser with it when dropped.
struct Driver(Child);

impl Drop for Driver {
    fn drop(&mut self) {
        let _ = killpg(Pid::from_raw(self.0.id().cast_signed()), Signal::SIGKILL);
        let _ = self.0.wait();
    }
}

/// Chromium's engine without its windows and toolbars, which take most of its processor time even when headless.
fn headless_shell() -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).map(|folder| folder.join("chromium-headless-shell")).find(|file| file.is_file())
}

impl Browser {
    /// `site` is the URL that paths are relative to.
    pub async fn start(site: &str) -> Self {
        let (port, dir) = (free_port(), TempDir::new().expect("a temporary directory"));
        let mut driver = Command::new("chromedriver");
        driver.arg(format!("--port={port}")).env("TZ", TIME_ZONE).env("TMPDIR", dir.path()).process_group(0);
        let driver = driver.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let driver = Driver(driver.expect("chromedriver is on PATH"));
        let url = format!("http://127.0.0.1:{port}");
        eventually("chromedriver to listen", async || Client::new(&url).get("/status").try_send().await.is_ok()).await;

        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-component-update",
            "--lang=en-US",
        ];
        // Pages must work with no other host to load from.
        flags.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        // Chromium will not start as root with its sandbox on.
        flags.extend(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
        let mut options = json!({"args": flags});
        if let Some(shell) = headless_shell() {
            options["binary"] = json!(shell);
        }
        let capabilities = [
            ("goog:chromeOptions", options),
            ("goog:loggingPrefs", json!({"browser": "SEVERE"})),
            // The tests' own HTTPS proxy has a throwaway certificate.
            ("acceptInsecureCerts", json!(true)),
        ];
        let mut builder = ClientBuilder::new(HttpConnector::new());
        builder.capabilities(capabilities.into_iter().map(|(name, value)| (name.to_owned(), value)).collect());
        let page = builder.connect(&url).await.expect("Chromium starts");
        let id = page.session_id().await.ok().flatten().expect("a session");
        let session = Client::new(&format!("{url}/session/{id}"));
        let browser = Self { page, session, site: site.to_owned(), _driver: driver, dir };
        let downloads = json!({"behavior": "allow", "downloadPath": browser.dir.path()});
        browser.command("Browser.setDownloadBehavior", downloads).await;
        browser.resize(1280, 800).await;
        browser
    }

    pub async fn resize(&self, width: u64, height: u64) {
        let params = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.command("Emulation.setDeviceMetricsOverride", params).await;
    }

    /// `light` or `dark`.
    pub async fn prefer_colour_scheme(&self, scheme: &str) {
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.command("Emulation.setEmulatedMedia", features).await;
    }

    pub async fn run_before_each_page(&self, script: &str) {
        self.command("Page.addScriptToEvaluateOnNewDocument", json!({"source": script})).await;
    }

    /// Gives the site a latitude and a longitude, or refuses it the position.
    pub async fn share_position(&self, position: Option<(f64, f64)>) {
        let setting = if position.is_some() { "granted" } else { "denied" };
        let permission = json!({"permission": {"name": "geolocation"}, "setting": setting, "origin": self.site});
        self.command("Browser.setPermission", permission).await;
        if let Some((latitude, longitude)) = position {
            let params = json!({"latitude": latitude, "longitude": longitude, "accuracy": 10});
            self.command("Emulation.setGeolocationOverride", params).await;
        }
    }

    /// Keeps the page's requests waiting until `meanwhile` is done.
    pub async fn holding_requests(&self, meanwhile: impl Future<Output = ()>) {
        self.command("Fetch.enable", json!({})).await;
        meanwhile.await;
        self.command("Fetch.disable", json!({})).await;
    }

    /// Sends a command of the DevTools protocol.
    async fn command(&self, name: &str, params: Value) {
        self.session.post("/goog/cdp/execute", json!({"cmd": name, "params": params})).await.is(200);
    }

    pub async fn open(&self, path: &str) {
        self.page.goto(&format!("{}{path}", self.site)).await.expect("the page loads");
    }

    pub async fn back(&self) {
        self.page.back().await.expect("the page before loads");
    }

    pub async fn cookie_is_secure(&self, name: &str) -> bool {
        self.page.get_named_cookie(name).await.expect("the cookie").secure() == Some(true)
    }

    pub async fn path(&self) -> String {
        self.page.current_url().await.expect("an address").path().to_owned()
    }

    /// The value of a JavaScript expression; null while the page is changing.
    pub async fn evaluate(&self, expression: &str) -> Value {
        self.page.execute(&format!("return {expression}"), Vec::new()).await.unwrap_or_default()
    }

    /// Waits until the page is loaded and shows the words, whatever the spaces between them.
    pub async fn shows(&self, words: &str) {
        let what = format!("the page to show “{words}”");
        eventually(&what, async || self.text().await.is_some_and(|text| text.contains(words))).await;
    }

    /// Waits until the page is loaded and does not show the words.
    pub async fn stops_showing(&self, words: &str) {
        let what = format!("the page to stop showing “{words}”");
        eventually(&what, async || self.text().await.is_some_and(|text| !text.contains(words))).await;
    }

    async fn text(&self) -> Option<String> {
        let shown = r"document.readyState === 'complete' && document.body.innerText.replace(/\s+/g, ' ')";
        self.evaluate(shown).await.as_str().map(String::from)
    }

    async fn field(&self, label: &str) -> Element {
        self.visible(&format!("//*[@id = //label[starts-with(normalize-space(), '{label}')]/@for]")).await
    }

    async fn visible(&self, xpath: &str) -> Element {
        eventually(&format!("{xpath} to be visible"), async || {
            for element in self.page.find_all(Locator::XPath(xpath)).await.ok()? {
                if element.is_displayed().await.ok()? {
                    return Some(element);
                }
            }
            None
        })
        .await
    }

    /// Sets a field, found by the start of its label. A file field takes a path, and a list an option's words.
    pub async fn fill(&self, label: &str, text: &str) {
        let field = self.field(label).await;
        let filled = match field.prop("type").await.ok().flatten().unwrap_or_default().as_str() {
            "select-one" => field.select_by_label(text).await,
            "file" => field.send_keys(text).await,
            // What is typed into these depends on the browser's language.
            "date" | "datetime-local" => {
                let set = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input', {bubbles: true}))";
                self.page.execute(set, vec![json!(field), json!(text)]).await.map(drop)
            }
            _ => field.clear().await.and(field.send_keys(text).await),
        };
        filled.expect("the field takes it");
    }

    pub async fn value(&self, label: &str) -> String {
        self.field(label).await.prop("value").await.ok().flatten().unwrap_or_default()
    }

    /// What a screen reader reads out with a field: its error and its hint.
    pub async fn remark(&self, label: &str) -> String {
        let id = self.field(label).await.attr("aria-describedby").await.ok().flatten().expect("a description");
        self.visible(&format!("//*[@id = '{id}']")).await.text().await.expect("its text")
    }

    /// Clicks the button, link or label with exactly these words.
    pub async fn click(&self, words: &str) {
        let xpath =
            format!("//*[self::button or self::a or self::label or self::summary][normalize-space() = '{words}']");
        // A script may replace it, or a passing notice cover it, between the finding and the click.
        eventually(&format!("“{words}” to take a click"), async || {
            let element = self.visible(&xpath).await;
            let is_clicked = element.click().await.is_ok();
            if !is_clicked {
                // The driver does not scroll to what is in view but under a banner.
                _ = self.page.execute("arguments[0].scrollIntoView({block: 'center'})", vec![json!(element)]).await;
            }
            is_clicked
        })
        .await;
    }

    /// Presses keys wherever the focus is.
    pub async fn type_keys(&self, keys: &str) {
        let presses = keys.chars().flat_map(|value| [KeyAction::Down { value }, KeyAction::Up { value }]);
        let actions = presses.fold(KeyActions::new("keyboard".to_owned()), KeyActions::then);
        self.page.perform_actions(actions).await.expect("the keys are pressed");
    }

    /// Presses Tab until the focus is on what has these words at the start of its label or text.
    pub async fn tab_to(&self, words: &str) {
        for _ in 0..120 {
            let focused =
                self.evaluate("(document.activeElement.labels?.[0] ?? document.activeElement).innerText").await;
            if focused.as_str().is_some_and(|text| text.starts_with(words)) {
                return;
            }
            self.type_keys(&Key::Tab).await;
        }
        panic!("Tab never reaches “{words}”");
    }

    /// Saves a file where the browser can upload it from, and gives its path.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.dir.path().join(name);
        std::fs::write(&path, content).expect("the file is written");
        path.to_string_lossy().into_owned()
    }

    /// Waits for a download to arrive, and gives its text.
    pub async fn downloaded(&self, name: &str) -> String {
        eventually(name, async || {
            std::fs::read_to_string(self.dir.path().join(name)).ok().filter(|text| !text.is_empty())
        })
        .await
    }

    /// Errors of scripts and breaches of the content security policy, since the last call.
    pub async fn complaints(&self) -> Vec<Value> {
        let log = self.session.post("/se/log", json!({"type": "browser"})).await.is(200);
        log["value"].as_array().into_iter().flatten().filter(|entry| entry["source"] != "network").cloned().collect()
    }

    /// Saves the whole page in the folder that `COUPONRY_TEST_SCREENSHOTS` names, if it is set.
    pub async fn photograph(&self, name: &str) {
        let Some(folder) = std::env::var_os("COUPONRY_TEST_SCREENSHOTS") else { return };
        let size = async |name| self.evaluate(name).await.as_u64().expect("a size");
        let (width, height) = (size("innerWidth").await, size("innerHeight").await);
        self.resize(width, size("document.documentElement.scrollHeight").await.min(2600)).await;
        let picture = self.screenshot().await;
        std::fs::write(std::path::Path::new(&folder).join(format!("{name}-{width}.png")), picture)
            .expect("it is saved");
        self.resize(width, height).await;
    }

    /// Of the window, as PNG.
    pub async fn screenshot(&self) -> Vec<u8> {
        self.page.screenshot().await.expect("a screenshot")
    }

    /// Like [`Self::photograph`], once in each colour scheme.
    pub async fn photograph_dark_and_light(&self, name: &str) {
        for scheme in ["dark", "light"] {
            self.prefer_colour_scheme(scheme).await;
            self.photograph(&format!("{name}-{scheme}")).await;
        }
    }
}
