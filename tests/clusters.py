"""A Ray cluster on loopback."""

import os
import secrets
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

from assets.versioning.fingerprints import SOURCE
from tests.browsing import free_port, running, wait_for_port

HOST = "127.0.0.2"
"""Also loopback. Ray would replace 127.0.0.1 with the machine's own address."""


@contextmanager
def ray_cluster(nodes, gpus=0):
    """Yields the cluster's address and each node's process. A node has one core, and declares `gpus` mock GPUs."""
    import ray

    port = free_port()
    address, processes = f"{HOST}:{port}", []
    start = [Path(sys.executable).with_name("ray"), "start", "--block", "--disable-usage-stats", "--num-cpus=1"]
    start += [f"--node-ip-address={HOST}", f"--num-gpus={gpus}", "--object-store-memory=80000000"]
    quick = {
        "RAY_worker_niceness": "0",  # By default they give way to everything else on the machine.
        "RAY_health_check_period_ms": "500",
        "RAY_health_check_initial_delay_ms": "500",
    }
    with tempfile.TemporaryDirectory(prefix="ray") as folder, ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, RAY_AUTH_TOKEN=secrets.token_hex(32), RAY_AUTH_MODE="token"))
        head = ["--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={folder}"]
        for number in range(nodes):
            ports = [f"--{name}-port={free_port()}" for name in ("dashboard-agent-listen", "runtime-env-agent")]
            command = [*start, *ports, *([f"--address={address}"] if number else head)]
            processes.append(stack.enter_context(running(command, folder, PYTHONPATH=str(SOURCE), **quick)))
            wait_for_port(processes[0], port, HOST)
        stack.callback(ray.shutdown)
        ray.init(address, log_to_driver=False)
        while len(ray.nodes()) < nodes:
            assert all(process.poll() is None for process in processes)
            time.sleep(0.2)
        yield address, processes
