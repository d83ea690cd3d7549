import json
import pickle
import threading
import traceback

import pytest

from couponry import Couponry, CouponryError, NoReplyError

KEY = "a-secret"


def look_up(url, **options):
    with Couponry(KEY, engine_url=url, **options) as couponry:
        return couponry.get("/v1/templates/{id}", id="t")


def refusal(status, code, retry_after):
    return status, {"Retry-After": str(retry_after)}, json.dumps({"code": code, "detail": "No."})


def test_a_retry_waits_as_long_as_retry_after_says(listen):
    url, received = listen(lambda _, earlier: (200, {}, "{}") if earlier else refusal(429, "rate_limited", 1))
    look_up(url)
    assert received[1].at_seconds - received[0].at_seconds >= 1


@pytest.mark.parametrize(
    "reply",
    [(409, "sold_out", 0), (409, "of_a_later_version", 0), (429, "too_many_guesses", 1), (503, "overloaded", 3600)],
)
def test_what_a_retry_would_not_help_is_raised_at_once(listen, reply):
    url, received = listen(lambda *_: refusal(*reply))
    with pytest.raises(CouponryError) as raised:
        look_up(url)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.status, error.code, error.retry_after_seconds) == reply
    assert len(received) == 1


def test_a_proxys_error_page_is_retried_until_the_attempts_run_out(listen):
    url, received = listen(lambda *_: (502, {}, "<h1>Bad gateway</h1>"))
    with pytest.raises(CouponryError, match="unexpected_reply"):
        look_up(url, attempts=3)
    assert len(received) == 3


def test_silence_times_out_and_the_error_does_not_show_the_key(listen):
    finished = threading.Event()
    url, received = listen(lambda *_: finished.wait(30) and None)
    with pytest.raises(NoReplyError) as raised:
        look_up(url, attempts=2, timeout_seconds=0.5)
    finished.set()
    assert len(received) == 2
    assert KEY not in "".join(traceback.format_exception(raised.value))


def test_a_key_with_a_line_break_is_refused_without_being_quoted():
    with pytest.raises(ValueError, match="line break") as raised:
        Couponry(KEY + "\n")
    assert KEY not in str(raised.value)


def test_unknown_fields_and_values_are_passed_through(listen):
    later = {"status": "hibernating", "discount": {"type": "lottery"}, "colour": "red"}
    url, _ = listen(lambda *_: (200, {}, json.dumps(later)))
    assert look_up(url) == later
