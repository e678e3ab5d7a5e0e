"""The inspection page: drop files into a browser to see their verdicts."""

import os
import signal
import socket
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from assets.study.workspace import Workspace
from operabench.models import Model
from operadata.common.errors import InputError

HOST = "127.0.0.1"


def serve(folders: Sequence[Path], port: int, face_models: str | None) -> None:
    """Serve the page with these models, or else the workspace's, until Ctrl-C or until the terminal closes."""
    folders = folders or sorted({member.parent for member in (Workspace.find().root / "models").glob("*/seed-*")})
    if not folders:
        raise InputError("This workspace has no model yet. First: operabench run")
    names = [folder.name for folder in folders]
    models = {folder.name if names.count(folder.name) == 1 else str(folder): Model.open(folder) for folder in folders}
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Choose another with --port."
        ) from error

    from operabench.app.page import launch  # Gradio takes seconds to import, so the checks above come first.

    stopped = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda *_: stopped.set())
    with tempfile.TemporaryDirectory(prefix="operabench-app-", ignore_cleanup_errors=True) as scratch:
        # Uploads, and the copies that are made to score them, all go here.
        os.environ["GRADIO_TEMP_DIR"] = tempfile.tempdir = scratch
        launch(models, face_models, HOST, port)
        print(f"The page is at http://{HOST}:{port}. Ctrl-C stops it.", flush=True)
        stopped.wait()
