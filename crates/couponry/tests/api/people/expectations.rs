//! Who may call each route and open each page. A new route needs a line here, or the tests in `permissions` fail.

/// Each group, with the kinds of caller in it. A kind that starts with `shop-` is limited to one shop.
const GROUPS: &str = "
    read      operator-key shop-key viewer-key shop-viewer-key owner shop-owner marketer shop-marketer support shop-support viewer shop-viewer
    report    operator-key shop-key viewer-key shop-viewer-key owner shop-owner marketer shop-marketer viewer shop-viewer
    market    operator-key shop-key owner shop-owner marketer shop-marketer
    support   operator-key shop-key owner shop-owner support shop-support
    webhooks  operator-key shop-key owner shop-owner
    team      operator-key owner shop-owner
    operate   operator-key owner
    account   owner shop-owner marketer shop-marketer support shop-support viewer shop-viewer
    backend   operator-key checkout-key
    customer  operator-key checkout-key token
    order     operator-key checkout-key shop-checkout-key
    wallet    operator-key checkout-key shop-checkout-key token
    session
";

/// The method, the path, and the group or `anyone`.
pub const API: &str = "
    GET    /admin/v1/audit                              report
    GET    /admin/v1/check-in-rewards                   operate
    PUT    /admin/v1/check-in-rewards                   operate
    GET    /admin/v1/code-batches/{id}                  report
    POST   /admin/v1/code-batches/{id}/cancel           market
    GET    /admin/v1/code-imports/{id}                  report
    GET    /admin/v1/code-imports/{id}/report           report
    POST   /admin/v1/code-imports/{id}/start            market
    POST   /admin/v1/codes/{id}/disable                 market
    GET    /admin/v1/codes/{id}/revocation              report
    POST   /admin/v1/codes/{id}/revoke                  market
    GET    /admin/v1/coupons                            read
    POST   /admin/v1/coupons/{id}/revoke                support
    GET    /admin/v1/customers/{id}                     operate
    POST   /admin/v1/customers/{id}/erase               operate
    POST   /admin/v1/customers/{id}/merge               operate
    GET    /admin/v1/distributions                      report
    GET    /admin/v1/distributions/{id}                 report
    POST   /admin/v1/distributions/{id}/cancel          market
    GET    /admin/v1/distributions/{id}/report          report
    POST   /admin/v1/distributions/{id}/reschedule      market
    POST   /admin/v1/distributions/{id}/revoke          market
    POST   /admin/v1/distributions/{id}/start           market
    GET    /admin/v1/erasures/{id}                      operate
    GET    /admin/v1/events                             report
    POST   /admin/v1/forecasts                          market
    GET    /admin/v1/forecasts/{id}                     report
    GET    /admin/v1/keys                               team
    POST   /admin/v1/keys                               team
    DELETE /admin/v1/keys/{id}                          team
    GET    /admin/v1/ledger                             report
    DELETE /admin/v1/locations/{id}                     market
    GET    /admin/v1/locations/{id}                     read
    PATCH  /admin/v1/locations/{id}                     market
    GET    /admin/v1/people                             team
    POST   /admin/v1/people                             team
    DELETE /admin/v1/people/{id}                        team
    PATCH  /admin/v1/people/{id}                        team
    POST   /admin/v1/people/{id}/reset-link             team
    GET    /admin/v1/redemptions                        read
    GET    /admin/v1/shops                              read
    POST   /admin/v1/shops                              operate
    GET    /admin/v1/shops/{id}/locations               read
    POST   /admin/v1/shops/{id}/locations               market
    GET    /admin/v1/templates                          read
    POST   /admin/v1/templates                          market
    GET    /admin/v1/templates/{id}                     read
    PATCH  /admin/v1/templates/{id}                     market
    POST   /admin/v1/templates/{id}/budget              market
    GET    /admin/v1/templates/{id}/code-batches        report
    GET    /admin/v1/templates/{id}/code-imports        report
    POST   /admin/v1/templates/{id}/code-imports        market
    GET    /admin/v1/templates/{id}/codes               report
    POST   /admin/v1/templates/{id}/codes               market
    POST   /admin/v1/templates/{id}/distributions       market
    POST   /admin/v1/templates/{id}/end                 market
    POST   /admin/v1/templates/{id}/grants              support
    POST   /admin/v1/templates/{id}/pause               market
    POST   /admin/v1/templates/{id}/replace             market
    GET    /admin/v1/templates/{id}/results             report
    POST   /admin/v1/templates/{id}/resume              market
    GET    /admin/v1/templates/{id}/skus                read
    GET    /admin/v1/templates/{id}/stats               read
    POST   /admin/v1/templates/{id}/stock               market
    POST   /admin/v1/trials                             read
    GET    /admin/v1/webhooks                           webhooks
    POST   /admin/v1/webhooks                           webhooks
    DELETE /admin/v1/webhooks/{id}                      webhooks
    GET    /admin/v1/webhooks/{id}                      webhooks
    PATCH  /admin/v1/webhooks/{id}                      webhooks
    GET    /admin/v1/webhooks/{id}/attempts             webhooks
    POST   /admin/v1/webhooks/{id}/replay               webhooks
    POST   /admin/v1/webhooks/{id}/rotate-secret        webhooks
    POST   /admin/v1/webhooks/{id}/test                 webhooks
    GET    /v1/customers/{id}/check-ins                 customer
    POST   /v1/customers/{id}/check-ins                 customer
    GET    /v1/customers/{id}/coupons                   wallet
    POST   /v1/customers/{id}/coupons                   wallet
    GET    /v1/customers/{id}/feed                      customer
    GET    /v1/customers/{id}/follows                   customer
    DELETE /v1/customers/{id}/follows/{shop_id}         customer
    PUT    /v1/customers/{id}/follows/{shop_id}         customer
    GET    /v1/customers/{id}/likes                     customer
    DELETE /v1/customers/{id}/likes/{template_id}       customer
    PUT    /v1/customers/{id}/likes/{template_id}       customer
    GET    /v1/customers/{id}/redemptions               order
    POST   /v1/customers/{id}/tokens                    backend
    GET    /v1/nearby                                   anyone
    GET    /v1/offers                                   anyone
    GET    /v1/offers/{id}                              anyone
    GET    /v1/popular                                  anyone
    POST   /v1/quotes                                   order
    GET    /v1/redemptions                              order
    POST   /v1/redemptions                              order
    GET    /v1/redemptions/{id}                         order
    POST   /v1/redemptions/{id}/confirm                 order
    GET    /v1/redemptions/{id}/refunds                 order
    POST   /v1/redemptions/{id}/refunds                 order
    POST   /v1/redemptions/{id}/release                 order
    GET    /v1/shops/{id}                               anyone
    GET    /v1/shops/{id}/offers                        anyone
    GET    /v1/shops/{id}/templates                     anyone
    POST   /v1/sign-in                                  anyone
    POST   /v1/sign-in/codes                            anyone
    POST   /v1/sign-out                                 session
    GET    /v1/templates                                anyone
    GET    /v1/templates/{id}                           anyone
    GET    /v1/templates/{id}/likes                     backend
    POST   /v1/templates/{id}/views                     anyone
";

/// As [`API`], and then what a POST sends: `file`, or a form in which `{keys}` is the id of the other shop's key, and
/// so on. A page has a line for each form that names something of a shop's, or that another group may send.
pub const CONSOLE: &str = "
    GET    /admin/account                               account
    POST   /admin/account                               account
    GET    /admin/assets/{name}                         anyone
    GET    /admin/calendar                              read
    GET    /admin/check-in-rewards                      operate
    POST   /admin/check-in-rewards                      operate
    GET    /admin/code-imports/{id}                     report
    POST   /admin/code-imports/{id}                     market
    GET    /admin/code-imports/{id}/report              report
    GET    /admin/customers                             read
    POST   /admin/customers                             support   coupon_id={coupons}
    GET    /admin/customers/data                        operate
    POST   /admin/customers/data                        operate
    GET    /admin/distributions                         report
    GET    /admin/distributions/{id}                    report
    POST   /admin/distributions/{id}                    market    action=revoke
    GET    /admin/distributions/{id}/report             report
    GET    /admin/erasures/{id}                         operate
    GET    /admin/health                                operate
    GET    /admin/home                                  read
    GET    /admin/join                                  anyone
    POST   /admin/join                                  anyone
    GET    /admin/keys                                  team
    POST   /admin/keys                                  team      action=revoke&key_id={keys}
    POST   /admin/keys                                  team      action=create&role=shop&shop_id={shops}
    GET    /admin/ledger                                report
    GET    /admin/locations                             read
    POST   /admin/locations                             market
    GET    /admin/locations/{id}                        market
    POST   /admin/locations/{id}                        market    action=delete
    GET    /admin/people                                team
    POST   /admin/people                                team      action=remove&person_id={people}
    POST   /admin/people                                team      action=link&person_id={people}
    POST   /admin/people                                team      action=role&new_role=owner&person_id={people}
    POST   /admin/people                                team      action=invite&email=a@example.com&role=owner&shop_id={shops}
    GET    /admin/reference/{service}                   anyone
    GET    /admin/shops                                 operate
    POST   /admin/shops                                 operate
    GET    /admin/sign-in                               anyone
    POST   /admin/sign-in                               anyone
    POST   /admin/sign-out                              read
    GET    /admin/templates                             read
    GET    /admin/templates/new                         market
    POST   /admin/templates/new                         market
    POST   /admin/templates/new/preview                 market
    GET    /admin/templates/{id}                        read
    POST   /admin/templates/{id}                        market    action=end
    POST   /admin/templates/{id}                        support   action=grant&customer_id=thief
    GET    /admin/templates/{id}/activity               report
    POST   /admin/templates/{id}/code-imports           market    file
    GET    /admin/templates/{id}/codes                  report
    POST   /admin/templates/{id}/codes                  market    action=disable&code_id={codes}
    GET    /admin/templates/{id}/codes/export           report
    GET    /admin/templates/{id}/distributions          report
    POST   /admin/templates/{id}/distributions          market    file
    GET    /admin/templates/{id}/edit                   market
    POST   /admin/templates/{id}/edit                   market
    GET    /admin/templates/{id}/results                report
    GET    /admin/templates/{id}/skus.csv               report
    GET    /admin/trial                                 read
    GET    /admin/webhooks                              webhooks
    POST   /admin/webhooks                              webhooks
    GET    /admin/webhooks/{id}                         webhooks
    POST   /admin/webhooks/{id}                         webhooks  action=delete
";

pub struct Expectation {
    pub method: &'static str,
    pub pattern: &'static str,
    group: &'static str,
    pub sends: &'static str,
}

pub fn read(table: &'static str) -> Vec<Expectation> {
    let expectation = |line: &'static str| {
        let mut cells = line.split_whitespace();
        let [method, pattern, group, sends] = std::array::from_fn(|_| cells.next().unwrap_or_default());
        Expectation { method, pattern, group, sends }
    };
    table.trim().lines().map(expectation).collect()
}

impl Expectation {
    pub fn route(&self) -> String {
        format!("{} {}", self.method, self.pattern)
    }

    pub fn is_public(&self) -> bool {
        self.group == "anyone"
    }

    pub fn admits(&self, kind: &str) -> bool {
        if self.is_public() {
            return true;
        }
        let mut groups = GROUPS.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let group = groups.find(|words| words.first() == Some(&self.group));
        group.unwrap_or_else(|| panic!("no group is called {}", self.group))[1..].contains(&kind)
    }

    /// Whether the request names something that belongs to one shop. A customer belongs to none.
    pub fn names_a_shops_resource(&self) -> bool {
        self.pattern.replace("customers/{id}", "").contains('{') || self.sends.contains('{')
    }
}
