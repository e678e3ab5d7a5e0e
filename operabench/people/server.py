"""Serves the people page on loopback, to that page alone."""

import asyncio
import os
import socket
from pathlib import Path

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from operabench.people.previews import count_parts, preview
from operabench.people.review import Edit, Review, StaleError
from operadata.common.errors import ClipError, InputError, TransientError
from operadata.cutting.appearances import Appearance, read_appearances, require_unedited
from operadata.cutting.thumbnails import thumbnail

HOST = "127.0.0.1"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src blob:; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
CACHED = {"Cache-Control": "private, max-age=86400"}


def serve(manifest: Path, port: int) -> None:
    """Serves the page until Ctrl-C."""
    if manifest.name.endswith(".people.csv"):
        manifest = manifest.with_name(manifest.name.removesuffix(".people.csv") + ".csv")
    app = people_app(manifest)
    require_unedited(manifest, read_appearances(manifest))
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"Port {port} cannot be used: {cause}. Choose another with --port.") from error
    print(f"The page is at http://{HOST}:{port}. Every edit is saved at once. Ctrl-C stops it.", flush=True)
    with listener:
        uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none")).run([listener])


def people_app(manifest: Path) -> Starlette:
    review, encoding = Review(manifest), asyncio.Lock()

    def passage(request: Request) -> Appearance:
        """Requests name passages by key, so no path ever comes from a browser."""
        if one := review.latest.passages.get(request.path_params["key"]):
            return one
        raise HTTPException(404, "This passage is no longer listed. Reload the page.")

    def state(_: Request) -> Response:
        return JSONResponse(review.state())

    async def edit(request: Request) -> Response:
        await run_in_threadpool(review.apply, Edit.model_validate_json(await request.body()))
        return await run_in_threadpool(state, request)

    def picture(request: Request) -> Response:
        return Response(thumbnail(manifest, passage(request)), media_type="image/jpeg", headers=CACHED)

    async def video(request: Request) -> Response:
        one = passage(request)
        part = min(request.path_params["part"], count_parts(one) - 1)
        # One at a time, skipping those that the user has already moved on from.
        async with encoding:
            if await request.is_disconnected():
                return Response(status_code=204)
            return Response(await run_in_threadpool(preview, manifest.parent, one, part), media_type="video/mp4")

    return Starlette(
        routes=[
            Route("/people", state),
            Route("/people", edit, methods=["POST"]),
            Route("/thumbnails/{key}", picture),
            Route("/videos/{key}/{part:int}", video),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ],
        middleware=[
            # Another site could point its own name at 127.0.0.1.
            Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"]),
            Middleware(BaseHTTPMiddleware, dispatch=_own_page_only),
        ],
        exception_handlers=dict.fromkeys([InputError, ClipError, TransientError, OSError, ValidationError], _explain),
    )


async def _own_page_only(request: Request, respond: RequestResponseEndpoint) -> Response:
    """Refuses what another site asks for, except a link to the page itself."""
    from_elsewhere = request.headers.get("sec-fetch-site") in ("cross-site", "same-site") and request.url.path != "/"
    own_origin = request.headers.get("origin") == f"http://{request.headers['host']}"
    if from_elsewhere or not (request.method in ("GET", "HEAD") or own_origin):
        return PlainTextResponse("Only the people page may ask for this.", 403, HEADERS)
    response = await respond(request)
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _explain(_: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 409 if isinstance(error, StaleError) else 400)
