import json
import re

import pytest
from conftest import CHECKOUT, running_server, until

from couponry import Couponry, CouponryError


def test_a_customer_follows_a_shop_and_likes_its_offer(tmp_path):
    key, customer = "the-operator-key-of-this-test-run", "+4915123456789"
    settings = {"COUPONRY_OPERATOR_KEY": key, "COUPONRY_DISCOVERY__LISTEN": "127.0.0.1:0"}
    with running_server(tmp_path, settings) as (_, admin_url, banner):
        discovery_url = until("discovery", lambda: re.search(r"discovery +(\S+)\n", banner.read_text()))[1]
        with Couponry(key, admin_url=admin_url, discovery_url=discovery_url) as couponry:
            couponry.post("/admin/v1/shops", {"id": "{id}/..", "name": "Bakery"})
            draft = {"shop_id": "{id}/..", "name": "Offer", "currency": "EUR", "stock": None, "claimable": True}
            draft |= {"discount": {"type": "amount_off", "amount": 100}, "ends_at": "2099-01-01T00:00:00Z"}
            offer = couponry.post("/admin/v1/templates", draft)["id"]

            couponry.put("/v1/customers/{id}/follows/{shop_id}", id=customer, shop_id="{id}/..")
            couponry.put("/v1/customers/{id}/likes/{template_id}", id=customer, template_id=offer)

            assert [item["id"] for item in couponry.list("/v1/customers/{id}/feed", id=customer)] == [offer]
            assert couponry.get("/v1/popular")["data"][0]["likes"] == 1
            couponry.delete("/v1/customers/{id}/follows/{shop_id}", id=customer, shop_id="{id}/..")
            assert couponry.get("/v1/customers/{id}/follows", id=customer)["data"] == []
            with pytest.raises(ValueError, match="shop_id"):
                couponry.put("/v1/customers/{id}/follows/{shop_id}", id=customer)


@pytest.mark.parametrize("api", ["admin", "engine", "discovery"])
def test_every_path_goes_to_the_service_that_has_it(api):
    with Couponry() as with_no_addresses:
        for path in json.loads((CHECKOUT / f"contracts/{api}.openapi.json").read_text())["paths"]:
            with pytest.raises(ValueError, match=f"needs the option {api}_url"):
                with_no_addresses.get(path)


def test_a_request_for_a_text_is_not_repeated(listen):
    url, requests = listen(lambda *_: (503, {"Retry-After": "0"}, "{}"))
    with Couponry(discovery_url=url) as couponry, pytest.raises(CouponryError):
        couponry.post("/v1/sign-in/codes", {"phone": "+4915123456789"})
    assert len(requests) == 1
