import time
from email.utils import parsedate_to_datetime
from typing import Literal, cast

import httpx

from couponry.models import ErrorCode, Problem


class CouponryError(Exception):
    """The server answered with an error.

    `code` may be one that this version does not know. For a reply such as a proxy's error page, it is
    `unexpected_reply`.
    """

    def __init__(self, problem: Problem, request_id: str | None, retry_after_seconds: float | None) -> None:
        # Every argument is passed on, so that the error can be pickled between processes.
        super().__init__(problem, request_id, retry_after_seconds)
        self.problem = problem
        self.status = problem["status"]
        self.code: ErrorCode | str = problem["code"]
        self.request_id = request_id
        self.retry_after_seconds = retry_after_seconds

    def __str__(self) -> str:
        return f"{self.code}: {self.problem['detail']}"

    def has_code(self, *codes: ErrorCode | Literal["unexpected_reply"]) -> bool:
        """Whether it has one of these codes. Unlike with `==`, a type checker finds a mistyped one."""
        return self.code in codes


class NoReplyError(Exception):
    """No whole reply arrived, so a write may or may not have been committed."""


class PriceChangedError(Exception):
    """A hold did not cost what its quote said, and was released. Quote again."""


class WaitTimeoutError(TimeoutError):
    """The wait for an upload ended. The server carries on with it, under `id`."""

    def __init__(self, id: str) -> None:
        super().__init__(id)
        self.id = id

    def __str__(self) -> str:
        return f"{self.id} is still running"


def error_from(reply: httpx.Response) -> CouponryError:
    problem: Problem = {
        "type": "about:blank",
        "title": reply.reason_phrase,
        "status": reply.status_code,
        "code": "unexpected_reply",
        "detail": f"HTTP status {reply.status_code}",
    }
    try:
        body = reply.json()
    except ValueError:
        body = None
    if isinstance(body, dict) and isinstance(body.get("code"), str):
        problem = cast(Problem, {**problem, **body, "status": reply.status_code})
    return CouponryError(problem, reply.headers.get("x-request-id"), _seconds_to_wait(reply.headers.get("retry-after")))


def _seconds_to_wait(retry_after: str | None) -> float | None:
    if retry_after is None:
        return None
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except ValueError:
        return None
