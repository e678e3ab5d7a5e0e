"""Servers on loopback, and Chromium."""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

from assets.study.environment import tool_environment


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(command, folder, **environment):
    """A process, which is killed with all its children afterwards."""
    process = psutil.Popen(command, cwd=folder, env=tool_environment() | environment, stdout=subprocess.DEVNULL)
    try:
        yield process
    finally:
        kill(process)


def kill(process):
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


def wait_for_port(process, port, host="127.0.0.1"):
    for _ in range(900):
        assert process.poll() is None
        with suppress(OSError), socket.create_connection((host, port)):
            return
        time.sleep(0.1)
    raise TimeoutError(port)


@contextmanager
def serving(folder, *arguments):
    """The address of a command's page, which must listen on loopback alone."""
    port = free_port()
    with running(
        [sys.executable, "-P", "-m", "operabench", *map(str, arguments), "--port", str(port)], folder
    ) as process:
        wait_for_port(process, port)
        listening = [c for p in (process, *process.children(True)) for c in p.net_connections() if c.status == "LISTEN"]
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
        yield f"http://127.0.0.1:{port}"


@contextmanager
def browser_page(**options):
    """A laptop's window. Requests to other machines are stopped. `page.outside` and `page.faults` keep count."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1366, "height": 768}, **options)
        page.outside, page.faults = [], []

        def stop(route):
            page.outside.append(route.request.url)
            route.abort()

        page.route(lambda url: url.startswith("http") and not url.startswith("http://127.0.0.1:"), stop)
        page.on("pageerror", lambda error: page.faults.append(str(error)))
        page.set_default_timeout(90_000)
        yield page
        browser.close()
