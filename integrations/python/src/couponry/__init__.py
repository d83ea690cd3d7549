"""A client for Couponry, the self-hosted coupon platform."""

from standardwebhooks.exceptions import WebhookVerificationError

from couponry._client import Couponry, EventBatch
from couponry._errors import CouponryError, NoReplyError, PriceChangedError, WaitTimeoutError
from couponry._webhooks import verify_webhook

__all__ = [
    "Couponry",
    "CouponryError",
    "EventBatch",
    "NoReplyError",
    "PriceChangedError",
    "WaitTimeoutError",
    "WebhookVerificationError",
    "verify_webhook",
]
