from collections.abc import Mapping

from standardwebhooks.webhooks import Webhook

from couponry.models import CloudEvent


def verify_webhook(secret: str, body: bytes | str, headers: Mapping[str, str]) -> CloudEvent:
    """Gives a delivery's event. `body` must be exactly what was received, and not JSON that was written again.

    Raises `WebhookVerificationError` if the signature is wrong, or its time is more than five minutes from now.
    """
    event: CloudEvent = Webhook(secret).verify(body, dict(headers.items()))
    return event
