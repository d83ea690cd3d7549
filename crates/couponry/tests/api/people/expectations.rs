//! Who has each kind of access. This is kept by hand, apart from `Caller::may`, so that each checks the other.
//!
//! Which access a route or a page asks for is read from its handler. That is recorded in `contracts/` and in the admin
//! service's `pages.txt`, so that no change to it can pass unseen.

use crate::routes::{Page, Route};

/// Each access type, with the kinds of caller that have it. A kind that starts with `shop-` is limited to one shop.
const ACCESS: &str = "
    shop      operator-key shop-key viewer-key shop-viewer-key owner shop-owner marketer shop-marketer support shop-support viewer shop-viewer
    report    operator-key shop-key viewer-key shop-viewer-key owner shop-owner marketer shop-marketer viewer shop-viewer
    marketer  operator-key shop-key owner shop-owner marketer shop-marketer
    support   operator-key shop-key owner shop-owner support shop-support
    owner     operator-key shop-key owner shop-owner
    team      operator-key owner shop-owner
    operator  operator-key owner
    account   owner shop-owner marketer shop-marketer support shop-support viewer shop-viewer shop-cashier
    counter   operator-key shop-key owner shop-owner shop-cashier
    checkout  operator-key checkout-key
    customer  operator-key checkout-key token
    order     operator-key checkout-key shop-checkout-key
    wallet    operator-key checkout-key shop-checkout-key token
    session
";

/// What is posted to a page that needs more than an empty form: `file`, or fields in which `{keys}` is the id of the other
/// shop's key, and so on. A page has a line for each form that names something of a shop's. A form that asks for another
/// access than its handler's first argument ends with that.
const FORMS: &str = "
    /admin/automations/{id}               action=end
    /admin/automations/{id}               action=retry
    /admin/customers                      coupon_id={coupons}
    /admin/distributions/{id}             action=revoke
    /admin/keys                           action=revoke&key_id={keys}
    /admin/keys                           action=create&role=shop&shop_id={shops}
    /admin/locations/{id}                 action=delete
    /admin/people                         action=remove&person_id={people}
    /admin/people                         action=link&person_id={people}
    /admin/people                         action=change&was_new_role=viewer&new_role=owner&person_id={people}
    /admin/people                         action=invite&email=a@example.com&role=owner&shop_id={shops}
    /admin/templates/{id}                 action=end
    /admin/templates/{id}                 action=grant&customer_id=thief    support
    /admin/templates/{id}/code-imports    file
    /admin/templates/{id}/codes           action=disable&code_id={codes}
    /admin/templates/{id}/distributions   file
    /admin/webhooks/{id}                  action=delete
";

#[derive(Clone)]
pub struct Expectation {
    pub method: String,
    pub pattern: String,
    access: String,
    pub sends: &'static str,
}

pub fn of_route(route: &Route) -> Expectation {
    let access = route.operation["x-access"].as_str().unwrap_or("anyone").to_owned();
    Expectation { method: route.method.clone(), pattern: route.pattern.clone(), access, sends: "" }
}

/// One for each form of a page.
pub fn of_pages(pages: Vec<Page>) -> Vec<Expectation> {
    let mut forms: Vec<Vec<&str>> = FORMS.trim().lines().map(|line| line.split_whitespace().collect()).collect();
    let mut expectations = Vec::new();
    for Page { pattern, method, access } in pages {
        let own: Vec<_> = forms.extract_if(.., |form| method == "POST" && form[0] == pattern).collect();
        let plain = Expectation { method, pattern, access, sends: "" };
        expectations.extend(own.iter().map(|form| Expectation {
            access: form.get(2).map_or(plain.access.clone(), |access| (*access).to_owned()),
            sends: form[1],
            ..plain.clone()
        }));
        expectations.extend(own.is_empty().then_some(plain));
    }
    assert!(forms.is_empty(), "no page takes these forms: {forms:?}");
    expectations
}

impl Expectation {
    pub fn route(&self) -> String {
        format!("{} {}", self.method, self.pattern)
    }

    pub fn is_public(&self) -> bool {
        self.access == "anyone"
    }

    pub fn admits(&self, kind: &str) -> bool {
        if self.is_public() {
            return true;
        }
        let mut groups = ACCESS.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let group = groups.find(|words| words.first() == Some(&self.access.as_str()));
        group.unwrap_or_else(|| panic!("nobody is said to have the access {}", self.access))[1..].contains(&kind)
    }

    /// Whether the request names something that belongs to one shop. A customer belongs to none.
    pub fn names_a_shops_resource(&self) -> bool {
        // An order's id is among the caller's own, whoever else uses it.
        self.pattern.replace("customers/{id}", "").replace("orders/{id}", "").contains('{') || self.sends.contains('{')
    }
}
