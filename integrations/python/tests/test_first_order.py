"""Runs the guide, with the built program in place of `cargo run` and free ports in place of the default ones."""

import os
import re
import subprocess

from conftest import CHECKOUT, running_server, until


def test_the_guides_commands_print_what_it_shows(tmp_path):
    guide = (CHECKOUT / "docs/connecting/first-order.md").read_text()
    start, *commands = re.findall(r"```sh\n(.*?)```", guide, re.DOTALL)
    shown = re.findall(r"```text\n(.*?)```", guide, re.DOTALL)
    assert start == "cargo run --no-default-features -- serve\n"

    with running_server(tmp_path, {}) as (engine_url, admin_url, banner):
        export_key = until("the key", lambda: re.search(r"export KEY=.*\n", banner.read_text()))[0]
        script = "".join(commands)
        script = script.replace("http://127.0.0.1:8080", engine_url).replace("http://127.0.0.1:8081", admin_url)
        assert set(re.findall(r"https?://\S+", script)) == {engine_url, admin_url}

        def run(*options):
            env = {"PATH": os.environ["PATH"]}
            return subprocess.run(
                ["bash", *options], input=export_key + script, env=env, text=True, timeout=60, capture_output=True
            )

        first, second = run("-euo", "pipefail"), run()
    assert (first.stdout, first.stderr) == ("".join(shown), "")
    assert "shop_exists" in second.stderr
