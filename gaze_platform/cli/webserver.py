"""Dagster's web server, which also serves ``results/`` and answers only to this machine's names."""

import base64
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dagster import AssetKey
from starlette.datastructures import Headers, QueryParams
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_JOB = "score_study"
#: With any port, since an SSH tunnel may have another.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.I)
#: The pages share an origin with the UI, and a study may be someone else's: no script of theirs
#: may reach the UI.
_POLICY = (
    "default-src 'none'; img-src data: {0}; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
    "connect-src {0}; sandbox allow-scripts allow-same-origin allow-downloads"
)
_RELOAD = (
    "const seen=document.currentScript.dataset.etag;setInterval(()=>fetch(location.pathname,"
    "{method:'HEAD',cache:'no-store'}).then(r=>r.ok&&r.headers.get('etag')!=seen&&"
    "location.reload()).catch(()=>{}),2000)"
)


class LoopbackOnly:
    """Refuses what a page of another site sends, or what comes under another name for 127.0.0.1."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            origins = [re.sub(r"^https?://", "", origin) for origin in headers.getlist("origin")]
            is_local = all(map(_LOOPBACK.fullmatch, [headers.get("host", ""), *origins]))
            # An <img> on any site can send this with no origin, and Dagster would execute it.
            in_address = "query" in QueryParams(scope["query_string"])
            if (in_address and "graphql" in scope["path"]) or not is_local:
                refusal = PlainTextResponse("Open this UI as 127.0.0.1 or localhost.", 403)
                answer = refusal if scope["type"] == "http" else WebSocketClose(1008)
        await answer(scope, receive, send)


class Results(StaticFiles):
    """The files of ``results/``. ``quality.html`` reloads itself when it changes."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        if path == ".":
            return RedirectResponse("/results/quality.html")
        response = await super().get_response(path, scope)
        if path == "quality.html" and response.status_code == 200:
            page = Path(self.directory or "", path).read_bytes()
            response = Response(
                _reloading(page, etag := response.headers["etag"]), media_type="text/html"
            )
            response.headers["etag"] = etag
        folder = f"{Headers(scope=scope)['host']}/results/"
        response.headers["content-security-policy"] = _POLICY.format(folder)
        response.headers["cache-control"] = "no-cache"
        return response

    async def check_config(self) -> None:
        """The folder need not exist before the first run."""


def _reloading(page: bytes, etag: str) -> bytes:
    digest = base64.b64encode(hashlib.sha256(_RELOAD.encode()).digest()).decode()
    allowed = f"default-src 'none'; script-src 'sha256-{digest}'; connect-src 'self';"
    script = f"<script data-etag='{etag}'>{_RELOAD}</script>"
    return page.replace(b"default-src 'none';", allowed.encode(), 1) + script.encode()


def extended(app: Any, study: Path) -> ASGIApp:
    """Dagster's Starlette app, with the results and the guard."""
    app.router.routes.insert(
        0, Mount("/results", Results(directory=study / "results", check_dir=False))
    )
    return LoopbackOnly(app)


def in_one_run(launch: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Makes "Materialize all" a backfill of our job, which is one run.

    As a backfill of assets, it would be a new run wherever partitioned and other assets meet.
    """

    def launch_job(info: Any, wanted: Any) -> Any:
        keys = [AssetKey(key["path"]) for key in wanted.get("assetSelection") or ()]
        nodes = [info.context.asset_graph.get(key) for key in keys]
        by_session = wanted.get("partitionNames") or wanted.get("allPartitions")
        if nodes and by_session and all(_JOB in node.job_names for node in nodes):
            place = nodes[0].resolve_to_singular_repo_scoped_node().repository_handle
            repository = {
                "repositoryName": place.repository_name,
                "repositoryLocationName": place.location_name,
            }
            job = {"partitionSetName": f"{_JOB}_partition_set", "repositorySelector": repository}
            wanted = {**wanted, "selector": wanted.get("selector") or job}
        return launch(info, wanted)

    return launch_job


def application(workspace: Any, study: Path) -> ASGIApp:
    from dagster_graphql.schema.roots import mutation
    from dagster_webserver.app import create_app_from_workspace_process_context

    backfill = mutation.create_and_launch_partition_backfill
    vars(mutation)["create_and_launch_partition_backfill"] = in_one_run(backfill)
    return extended(create_app_from_workspace_process_context(workspace), study)
