import re
import subprocess
import sys
import threading

import pytest
from conftest import CHECKOUT, until

from couponry import (
    Couponry,
    CouponryError,
    PriceChangedError,
    WaitTimeoutError,
    WebhookVerificationError,
    verify_webhook,
)


def cart_in_new_shop(couponry, shop_id):
    couponry.post("/admin/v1/shops", {"id": shop_id, "name": shop_id})
    return {"currency": "EUR", "lines": [{"id": "1", "shop_id": shop_id, "unit_price": 1000, "quantity": 3}]}


def wallet(couponry, customer):
    return [coupon["id"] for coupon in couponry.list("/v1/customers/{id}/coupons", id=customer)]


def statuses(couponry, order_id):
    return [each["status"] for each in couponry.list("/v1/redemptions", query={"order_id": order_id})]


def test_the_readmes_example_pays_for_a_discounted_order(server, couponry, template, tmp_path):
    cart_in_new_shop(couponry, "corner")
    template("SPRING", shop_id="corner")
    readme = (CHECKOUT / "integrations/python/README.md").read_text()
    example = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
    env = {"COUPONRY_KEY": server.key, "COUPONRY_ENGINE_URL": server.engine_url}
    assert (
        subprocess.check_output([sys.executable, "-c", example], env=env, cwd=tmp_path, timeout=60) == b"Charge 3600\n"
    )
    assert statuses(couponry, "1042") == ["confirmed"]


def test_a_claim_whose_reply_is_lost_issues_one_coupon(server, couponry, template, lose_first_reply):
    url, received = lose_first_reply(server.engine_url)
    with Couponry(server.key, engine_url=url) as unlucky:
        coupon = unlucky.claim("unlucky", {"template_id": template(per_customer_limit=None)})
    assert len(received) == 2
    assert wallet(couponry, "unlucky") == [coupon["id"]]


def test_the_callers_idempotency_keys_may_be_any_text_and_stay_distinct(couponry, template):
    request = {"template_id": template(per_customer_limit=None)}
    for key in ["заказ 1\n", "заказ 1\n", "é", "%C3%A9"]:
        couponry.claim("keyed", request, idempotency_key=key)
    assert len(wallet(couponry, "keyed")) == 3


@pytest.mark.parametrize("customer", ["a/b", "a?b#c", "100%", "%2F", ".", "..", "../x", "a+b &c=d", "Çağla 🛒", "{id}"])
def test_ids_stay_text_in_paths_and_queries(couponry, template, customer):
    assert couponry.claim(customer, {"template_id": template()})["customer_id"] == customer
    assert len(list(couponry.list("/admin/v1/coupons", query={"customer_id": customer}))) == 1


def test_an_empty_id_is_refused(couponry):
    with pytest.raises(ValueError, match="needs an id"):
        couponry.get("/admin/v1/templates/{id}", id="")


def test_a_refusal_has_its_code_and_a_mistake_its_field(couponry, template):
    request = {"template_id": template(stock=1)}
    couponry.claim("first", request)
    with pytest.raises(CouponryError) as refused:
        couponry.claim("second", request)
    assert refused.value.has_code("sold_out")
    assert not refused.value.has_code("template_ended")
    assert refused.value.request_id
    with pytest.raises(CouponryError) as mistake:
        template(currency="euros")
    assert mistake.value.problem["field"] == "currency"


def test_a_patch_changes_only_what_it_names_and_a_deleted_key_stops_being_listed(couponry, template):
    patched = couponry.patch("/admin/v1/templates/{id}", {"name": "New"}, id=template(description="Kept"))
    assert (patched["name"], patched["description"]) == ("New", "Kept")
    key = couponry.post("/admin/v1/keys", {"role": "checkout"})
    couponry.delete("/admin/v1/keys/{id}", id=key["id"])
    assert key["id"] not in [listed["id"] for listed in couponry.list("/admin/v1/keys")]


def test_holding_a_quote_holds_its_automatic_offer_its_code_and_its_coupon(couponry, template):
    order = {"order_id": "stacked", "customer_id": "bo", "cart": cart_in_new_shop(couponry, "stack")}
    template(shop_id="stack", automatic=True)
    template("TOP", shop_id="stack", stack_group="code")
    couponry.claim("bo", {"template_id": template(shop_id="stack", stack_group="wallet")})
    request = order | {"codes": ["top"], "automatic": True}
    until("the offer to be cached", lambda: len(couponry.quote(request)["applied"]) == 3)

    paid = couponry.hold_quoted(order | {"confirm": True}, couponry.quote(request))
    assert (paid["status"], paid["total"]) == ("confirmed", 2187)
    assert couponry.refund(paid["id"], {"refund_id": "r1", "lines": [{"id": "1", "quantity": 1}]})["amount"] == 729


def test_a_listing_page_has_the_prices_of_a_price_list(couponry, template):
    cart_in_new_shop(couponry, "listing")
    terms = {"automatic": True, "per_customer_limit": None, "discount": {"type": "price_list"}, "prices": {"A": 450}}
    template(shop_id="listing", **terms)
    products = [{"id": sku, "shop_id": "listing", "sku": sku, "unit_price": 1000} for sku in "AB"]

    def prices():
        return [each["price"] for each in couponry.prices({"currency": "EUR", "products": products})["products"]]

    until("the list to be cached", lambda: prices() == [450, 1000])


def test_a_hold_that_costs_other_than_its_quote_is_released(couponry, template):
    order = {"order_id": "changed", "customer_id": "cy", "cart": cart_in_new_shop(couponry, "changed")}
    template("TEN", shop_id="changed")
    quote = couponry.quote(order | {"codes": ["TEN"]})
    order["cart"]["lines"][0]["quantity"] = 4
    with pytest.raises(PriceChangedError):
        couponry.hold_quoted(order | {"confirm": True}, quote)
    assert statuses(couponry, "changed") == ["released"]


def test_a_file_whose_reply_is_lost_is_granted_once_and_listed_across_pages(
    server, template, lose_first_reply, tmp_path
):
    template_id = template(per_customer_limit=None)
    customers = [f"file-{number}" for number in range(25)]
    file = tmp_path / "customers.csv"
    file.write_text("\n".join(["customer_id", *customers, "file-0"]))
    url, _ = lose_first_reply(server.admin_url)
    with Couponry(server.key, admin_url=url) as couponry:
        done = couponry.distribute(template_id, file, query={"name": "mai & juin.csv", "dry_run": False})
        assert (done["status"], done["granted"], done["skipped"], done["name"]) == (
            "completed",
            25,
            1,
            "mai & juin.csv",
        )
        coupons = couponry.list("/admin/v1/coupons", query={"template_id": template_id, "limit": 10})
        assert sorted(coupon["customer_id"] for coupon in coupons) == sorted(customers)
        assert "file-0,duplicate_row" in couponry.csv("/admin/v1/distributions/{id}/report", id=done["id"])


def test_the_wait_for_a_file_is_bounded(couponry, template):
    paused = couponry.post("/admin/v1/templates/{id}/pause", id=template())
    with pytest.raises(WaitTimeoutError) as raised:
        couponry.distribute(paused["id"], b"customer_id\nann\n", wait_seconds=0.3)
    assert couponry.get("/admin/v1/distributions/{id}", id=raised.value.id)["status"] == "running"


def test_codes_are_imported_from_a_file(couponry, template):
    done = couponry.import_codes(template(), b"code\nOLD-1\nOLD-2\n")
    assert (done["status"], done["imported"]) == ("completed", 2)


def test_following_the_log_resumes_at_a_stored_cursor_and_sees_later_events(couponry, template):
    stop = threading.Event()
    patience = threading.Timer(30, stop.set)
    patience.daemon = True
    patience.start()

    def follow(cursor):
        batches = couponry.follow_events(cursor, types=["couponry.template.ended"], poll_seconds=0.02, stop=stop)
        return (batch for batch in batches if batch.events)

    def end_a_template():
        return couponry.post("/admin/v1/templates/{id}/end", id=template())["id"]

    first_id = end_a_template()
    running = follow(None)
    first = next(running)
    second_id = end_a_template()
    seen = [
        [event["data"]["id"] for event in batch.events] for batch in (first, next(running), next(follow(first.cursor)))
    ]
    assert seen == [[first_id], [second_id], [second_id]]
    stop.set()
    assert list(running) == []
    assert len(list(couponry.list("/admin/v1/events", query={"type": "couponry.template.ended", "limit": 1}))) == 2


def test_a_real_delivery_verifies_and_an_altered_one_does_not(couponry, template, listen):
    url, received = listen(lambda *_: (200, {}, ""))
    webhook = couponry.post("/admin/v1/webhooks", {"url": url, "types": ["couponry.template.created"]})
    template(name="Çok güzel")
    delivery = until("a delivery", lambda: next((each for each in received if "Çok".encode() in each.body), None))
    couponry.delete("/admin/v1/webhooks/{id}", id=webhook["id"])

    assert verify_webhook(webhook["secret"], delivery.body, delivery.headers)["data"]["name"] == "Çok güzel"
    for body, headers in [(delivery.body + b" ", delivery.headers), (delivery.body, {})]:
        with pytest.raises(WebhookVerificationError):
            verify_webhook(webhook["secret"], body, headers)


def test_a_coupon_is_sold_by_its_own_code_and_the_order_is_amended(couponry, template):
    cart = cart_in_new_shop(couponry, "exchanges")
    coupon = couponry.claim("swapper", {"template_id": template(shop_id="exchanges")})
    own = couponry.post("/v1/customers/{id}/coupons/{coupon_id}/code", id="swapper", coupon_id=coupon["id"])
    sale = couponry.hold({"order_id": "swap", "cart": cart, "codes": [own["code"]], "automatic": True, "confirm": True})
    cart["lines"][0]["quantity"] = 4
    amendment = couponry.amend(sale["id"], {"amendment_id": "one more", "cart": cart})
    assert (sale["customer_id"], sale["total"], amendment["amount_due"]) == ("swapper", 2700, 900)
