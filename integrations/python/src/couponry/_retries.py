import random
import time
from collections.abc import Callable
from typing import TypeVar

from couponry._errors import CouponryError, NoReplyError

FIRST_DELAY_SECONDS = 0.25
LONGEST_DELAY_SECONDS = 8.0
LONGEST_RETRY_AFTER_SECONDS = 30.0

T = TypeVar("T")


def with_retries(attempts: int, send: Callable[[], T]) -> T:
    delay_seconds = FIRST_DELAY_SECONDS
    for _ in range(attempts - 1):
        try:
            return send()
        except NoReplyError:
            asked_seconds = 0.0
        except CouponryError as error:
            if not _is_worth_retrying(error):
                raise
            asked_seconds = error.retry_after_seconds or 0.0
        # The random part keeps clients that failed together from returning together.
        time.sleep(asked_seconds + delay_seconds * random.uniform(0.5, 1))
        delay_seconds = min(2 * delay_seconds, LONGEST_DELAY_SECONDS)
    return send()


def _is_worth_retrying(error: CouponryError) -> bool:
    # That limit is meant to reach the customer who is guessing.
    if error.has_code("too_many_guesses"):
        return False
    if (error.retry_after_seconds or 0.0) > LONGEST_RETRY_AFTER_SECONDS:
        return False
    return error.status in (408, 429) or error.status >= 500
