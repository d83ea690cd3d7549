import os
import re
import subprocess
import threading
import time
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest

from couponry import Couponry

PATIENCE_SECONDS = 30
CHECKOUT = Path(__file__).parents[3]
FREE_PORTS = {f"COUPONRY_{service}__LISTEN": "127.0.0.1:0" for service in ("ENGINE", "ADMIN", "OPS")}


def until(what, check):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := check()):
        assert time.monotonic() < deadline, f"Waited {PATIENCE_SECONDS} s for {what}"
        time.sleep(0.025)
    return found


@dataclass
class Server:
    key: str
    engine_url: str
    admin_url: str


@contextmanager
def running_server(folder, settings):
    """Gives the real server's engine and admin addresses, and the file that has what it prints."""
    banner = folder / "banner"
    command = [os.environ["COUPONRY_BINARY"], "serve"]
    with (
        banner.open("w") as out,
        subprocess.Popen(command, cwd=folder, env=FREE_PORTS | settings, stdout=out) as process,
    ):
        try:
            pattern = r"engine +(\S+)\n +admin +(\S+)\n"
            yield *until("Couponry to start", lambda: re.search(pattern, banner.read_text())).groups(), banner
        finally:
            process.kill()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    key = f"operator-{uuid.uuid4()}"
    settings = {"COUPONRY_OPERATOR_KEY": key, "COUPONRY_WEBHOOKS__ALLOWED_NETWORKS": "127.0.0.0/8"}
    with running_server(tmp_path_factory.mktemp("server"), settings) as (engine_url, admin_url, _):
        yield Server(key, engine_url, admin_url)


@pytest.fixture
def couponry(server):
    with Couponry(server.key, engine_url=server.engine_url, admin_url=server.admin_url) as client:
        yield client


@pytest.fixture
def template(couponry):
    """Creates a template of 10% off, unless its terms say otherwise, with `code` if that is given."""

    def create(code=None, **terms):
        draft = {"name": "Offer", "currency": "EUR", "stock": None, "ends_at": "2099-01-01T00:00:00Z"}
        draft["claimable"] = not terms.get("automatic")
        draft["discount"] = {"type": "percent_off", "basis_points": 1000}
        created = couponry.post("/admin/v1/templates", draft | terms)
        if code:
            couponry.post("/admin/v1/templates/{id}/codes", {"code": code}, id=created["id"])
        return created["id"]

    return create


@dataclass
class Received:
    method: str
    path: str
    headers: httpx.Headers
    body: bytes
    at_seconds: float


@pytest.fixture
def listen():
    """Starts a listener, and gives its address and its requests.

    `answer` gets a request and how many came before it. It gives a status, headers and a body, or None to hang up.
    """

    def start(answer):
        received = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = Received(self.command, self.path, httpx.Headers(self.headers.items()), body, time.monotonic())
                received.append(request)
                if reply := answer(request, len(received) - 1):
                    status, headers, text = reply
                    self.send_response(status)
                    for name, value in headers.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(text.encode())

            do_POST = do_GET

        listener = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=listener.serve_forever, args=[0.01]).start()
        stack.callback(listener.shutdown)
        return f"http://127.0.0.1:{listener.server_port}", received

    with ExitStack() as stack:
        yield start


@pytest.fixture
def lose_first_reply(listen):
    """Passes each request on to `target`, but hangs up in place of the first reply."""

    def start(target):
        def forward(request, earlier):
            reply = httpx.request(request.method, target + request.path, headers=request.headers, content=request.body)
            return (reply.status_code, {}, reply.text) if earlier else None

        return listen(forward)

    return start
