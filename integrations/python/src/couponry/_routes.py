import re
import string
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx

from couponry._errors import NoReplyError, error_from
from couponry._retries import with_retries

Query = Mapping[str, str | int | bool | Sequence[str] | None]

# The server may keep a large file waiting for 10 minutes before it reads it.
UPLOAD_TIMEOUT_SECONDS = 900.0
DISCOVERY_PATH = re.compile(
    r"/v1/(nearby|locations|platform/|popular|sign-|offers/|shops/[^/]+(/offers)?$|templates/[^/]+/(views|likes)$"
    r"|customers/[^/]+/(follows|feed|likes|check-ins))"
)


class Routes:
    """Calls any route of any of the APIs. `id` takes the place of `{id}` in the path, and may be any text."""

    def __init__(
        self,
        key: str | None = None,
        *,
        engine_url: str | None = None,
        admin_url: str | None = None,
        discovery_url: str | None = None,
        timeout_seconds: float = 30.0,
        attempts: int = 4,
    ) -> None:
        # httpx would refuse such a key too, but would quote it in the error.
        if key is not None and not re.fullmatch(r"[!-~]+", key):
            raise ValueError("The key is empty, or has a space, a line break or another character that no key has")
        self._urls = {"engine_url": engine_url, "admin_url": admin_url, "discovery_url": discovery_url}
        self._attempts = attempts
        self._http = httpx.Client(headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=timeout_seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, *, id: str | None = None, query: Query | None = None) -> Any:
        return self._call("GET", path, id, query)

    def post(
        self,
        path: str,
        body: Mapping[str, object] | Path | bytes | None = None,
        *,
        id: str | None = None,
        query: Query | None = None,
        idempotency_key: str | None = None,
        **ids: str,
    ) -> Any:
        """Retries carry the same `Idempotency-Key`. To repeat a call after a restart, give your own."""
        return self._call("POST", _with_ids(path, ids), id, query, body, _idempotency_header(path, idempotency_key))

    def put(self, path: str, body: Mapping[str, object] | None = None, *, id: str | None = None, **ids: str) -> Any:
        """`ids` fill the path's other places, such as `{shop_id}`."""
        return self._call("PUT", _with_ids(path, ids), id, body=body)

    def patch(self, path: str, body: Mapping[str, object], *, id: str | None = None) -> Any:
        return self._call("PATCH", path, id, body=body)

    def delete(self, path: str, *, id: str | None = None, **ids: str) -> None:
        self._call("DELETE", _with_ids(path, ids), id)

    def csv(self, path: str, *, id: str | None = None, query: Query | None = None) -> str:
        """Reads a report or an export as CSV, whole."""
        text: str = self._call("GET", path, id, query, headers={"Accept": "text/csv"}, as_text=True)
        return text

    def list(self, path: str, *, id: str | None = None, query: Query | None = None) -> Iterator[Any]:
        """Gives every item of a list. It holds one page at a time, and asks for the next when that is used up."""
        while True:
            page = self.get(path, id=id, query=query)
            yield from page["data"]
            # The event log always has a cursor, and tells its end by `has_more`.
            if not page.get("next_cursor") or page.get("has_more") is False:
                return
            query = {**(query or {}), "cursor": page["next_cursor"]}

    def _call(
        self,
        method: str,
        path: str,
        id: str | None,
        query: Query | None = None,
        body: Mapping[str, object] | Path | bytes | None = None,
        headers: Mapping[str, str] | None = None,
        as_text: bool = False,
    ) -> Any:
        url = self._url(path, id)
        params = {name: value for name, value in (query or {}).items() if value is not None}
        is_file = isinstance(body, Path | bytes)
        all_headers = {**(headers or {}), **({"Content-Type": "application/octet-stream"} if is_file else {})}

        def send() -> Any:
            # Each attempt opens the file anew, so that it is sent from its start.
            with body.open("rb") if isinstance(body, Path) else nullcontext(body) as opened:
                payload: dict[str, Any] = (
                    {"content": opened, "timeout": UPLOAD_TIMEOUT_SECONDS} if is_file else {"json": body}
                )
                try:
                    reply = self._http.request(method, url, params=params, headers=all_headers, **payload)
                except httpx.RequestError as error:
                    raise NoReplyError(f"Couponry did not answer {method} {path}") from error
            if not reply.is_success:
                raise error_from(reply)
            if as_text or reply.status_code == 204:
                return reply.text
            try:
                return reply.json()
            except ValueError as error:
                raise NoReplyError(f"The reply to {method} {path} is not JSON") from error

        # A repeat would be a second text, or a code that is used already.
        return with_retries(1 if path.startswith("/v1/sign-in") else self._attempts, send)

    def _url(self, path: str, id: str | None) -> str:
        public = "discovery_url" if DISCOVERY_PATH.match(path) else "engine_url"
        option = "admin_url" if path.startswith("/admin/") else public
        base = self._urls[option]
        if not base:
            raise ValueError(f"{path} needs the option {option}")
        if ("{id}" in path) != bool(id):
            raise ValueError(f"{path} needs an id" if not id else f"{path} has no place for an id")
        return base.rstrip("/") + path.replace("{id}", _encoded(id or ""))


def _with_ids(path: str, ids: Mapping[str, str]) -> str:
    places = set(re.findall(r"\{(\w+_id)\}", path))
    if places != {name for name, id in ids.items() if id}:
        raise ValueError(f"{path} has places for {sorted(places)}, and was given {sorted(ids)}")
    return re.sub(r"\{(\w+_id)\}", lambda place: _encoded(ids[place[1]]), path)


def _encoded(id: str) -> str:
    # Unless they are encoded, the ids `.` and `..` would send the call to another route.
    return quote(id, safe="").replace(".", "%2E")


def _idempotency_header(path: str, given: str | None) -> dict[str, str]:
    if given is not None:
        # A header holds only ASCII. `%` is encoded too, so that different keys stay different.
        return {"Idempotency-Key": quote(given, safe=string.punctuation.replace("%", ""))}
    # Checkout recognises a repeat by its own ids, so a key would only make the server store each reply.
    is_checkout = path.startswith("/v1/redemptions") or path in ("/v1/quotes", "/v1/prices")
    return {} if is_checkout else {"Idempotency-Key": str(uuid.uuid4())}
