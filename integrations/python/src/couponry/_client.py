import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

from couponry import models
from couponry._errors import PriceChangedError, WaitTimeoutError
from couponry._routes import Query, Routes

UPLOAD_POLL_SECONDS = 0.25


class EventBatch(NamedTuple):
    events: list[models.CloudEvent]
    """Up to 200, oldest first. There are none when the cursor has only passed events of other types."""
    cursor: str
    """Store it once the events are handled, to carry on from here after a restart."""


class Couponry(Routes):
    """A client for all the APIs. `key` is an API key or a customer token, and lookups need none."""

    def claim(
        self, customer_id: str, request: models.ClaimRequest, *, idempotency_key: str | None = None
    ) -> models.Coupon:
        reply = self.post("/v1/customers/{id}/coupons", request, id=customer_id, idempotency_key=idempotency_key)
        return cast(models.Coupon, reply)

    def quote(self, request: models.QuoteRequest) -> models.Price:
        return cast(models.Price, self.post("/v1/quotes", request))

    def prices(self, request: models.PricesRequest) -> models.ProductPrices:
        """Prices each product by itself, for a listing page."""
        return cast(models.ProductPrices, self.post("/v1/prices", request))

    def hold(self, request: models.HoldRequest, *, idempotency_key: str | None = None) -> models.Redemption:
        """With `automatic` and `confirm`, this is a whole sale. A new key has a refused one judged afresh."""
        return cast(models.Redemption, self.post("/v1/redemptions", request, idempotency_key=idempotency_key))

    def hold_quoted(self, order: models.HoldRequest, quote: models.Price) -> models.Redemption:
        """Holds exactly what a quote applied, in place of any coupons, codes and templates that `order` names.

        The hold has the quote's price, line for line. If it would not, because the cart or a code has changed, it is
        released and `PriceChangedError` is raised. With `confirm`, it is confirmed only after that check.
        """
        named: dict[str, list[str]] = {"codes": [], "coupon_ids": [], "template_ids": []}
        for applied in quote["applied"]:
            if code := applied.get("code"):
                named["codes"].append(code)
            elif coupon_id := applied.get("coupon_id"):
                named["coupon_ids"].append(coupon_id)
            else:
                named["template_ids"].append(applied["template_id"])
        hold: models.Redemption = self.post("/v1/redemptions", {**order, **named, "automatic": False, "confirm": False})

        quoted = {line["id"]: line["discount"] for line in quote["lines"]}
        if hold["total"] != quote["total"] or any(line["discount"] != quoted.get(line["id"]) for line in hold["lines"]):
            self.release(hold["id"])
            raise PriceChangedError(
                f"The hold, of {hold['total']}, is not priced as the quote, of {quote['total']}, was"
            )
        return self.confirm(hold["id"]) if order.get("confirm") else hold

    def confirm(self, redemption_id: str) -> models.Redemption:
        return cast(models.Redemption, self.post("/v1/redemptions/{id}/confirm", id=redemption_id))

    def release(self, redemption_id: str) -> models.Redemption:
        return cast(models.Redemption, self.post("/v1/redemptions/{id}/release", id=redemption_id))

    def void(self, order_id: str) -> models.VoidedOrder:
        """Gives up a sale that got no answer. If it went through, this raises `order_already_confirmed`."""
        return cast(models.VoidedOrder, self.post("/v1/orders/{id}/void", id=order_id))

    def refund(self, redemption_id: str, request: models.RefundRequest) -> models.Refund:
        return cast(models.Refund, self.post("/v1/redemptions/{id}/refunds", request, id=redemption_id))

    def amend(
        self, redemption_id: str, request: models.AmendmentRequest, *, idempotency_key: str | None = None
    ) -> models.Amendment:
        """Changes a paid order's cart. A new key has a refused amendment judged afresh."""
        reply = self.post("/v1/redemptions/{id}/amendments", request, id=redemption_id, idempotency_key=idempotency_key)
        return cast(models.Amendment, reply)

    def distribute(
        self,
        template_id: str,
        file: Path | bytes,
        *,
        query: Query | None = None,
        idempotency_key: str | None = None,
        wait_seconds: float = 600.0,
    ) -> models.Distribution:
        """Grants a coupon to each customer in a CSV or xlsx file, and waits while the distribution is running.

        Check the `status` that it gives, which may also be `scheduled`, `cancelled` or `failed`.
        """
        path = "/admin/v1/templates/{id}/distributions"
        started = self.post(path, file, id=template_id, query=query, idempotency_key=idempotency_key)
        return cast(models.Distribution, self._while_running("/admin/v1/distributions/{id}", started, wait_seconds))

    def import_codes(
        self,
        template_id: str,
        file: Path | bytes,
        *,
        query: Query | None = None,
        idempotency_key: str | None = None,
        wait_seconds: float = 600.0,
    ) -> models.CodeImport:
        """Imports the codes in a CSV or xlsx file, and waits while the import is running."""
        path = "/admin/v1/templates/{id}/code-imports"
        started = self.post(path, file, id=template_id, query=query, idempotency_key=idempotency_key)
        return cast(models.CodeImport, self._while_running("/admin/v1/code-imports/{id}", started, wait_seconds))

    def follow_events(
        self,
        cursor: str | None = None,
        *,
        types: Sequence[str] = (),
        poll_seconds: float = 1.0,
        stop: threading.Event | None = None,
    ) -> Iterator[EventBatch]:
        """Follows the event log until `stop` is set, or a request has failed all its attempts.

        Without a cursor it starts at the oldest event. `types` takes names, or their starts followed by `*`.
        """
        stop = stop or threading.Event()
        wanted = types if isinstance(types, str) else ",".join(types)
        while not stop.is_set():
            query: Query = {"cursor": cursor, "type": wanted or None, "limit": 200}
            page: models.EventPage = self.get("/admin/v1/events", query=query)
            if page["next_cursor"] != cursor:
                yield EventBatch(page["data"], page["next_cursor"])
            cursor = page["next_cursor"]
            if not page["has_more"]:
                stop.wait(poll_seconds)

    def _while_running(self, path: str, upload: Any, wait_seconds: float) -> Any:
        deadline = time.monotonic() + wait_seconds
        while upload["status"] == "running":
            if time.monotonic() >= deadline:
                raise WaitTimeoutError(upload["id"])
            time.sleep(UPLOAD_POLL_SECONDS)
            upload = self.get(path, id=upload["id"])
        return upload
