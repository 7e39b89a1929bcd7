"""Dagster's web server, which also serves ``results/`` and answers only to this machine's names."""

import base64
import hashlib
import re
from pathlib import Path
from typing import Any

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from gaze_platform.engine.results import EMPTY_PAGE, with_banner
from gaze_platform.server.watcher import Watcher

#: With any port, since an SSH tunnel may have another.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.I)
#: The pages share an origin with the UI, and a study may be someone else's: no script of theirs
#: may reach the UI.
_POLICY = (
    "default-src 'none'; img-src data: {0}; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
    "connect-src {0}; sandbox allow-scripts allow-same-origin allow-downloads"
)
_NO_PAGE = "<!doctype html><title>Data quality</title><body>The first run has yet to write this."
_RELOAD = (
    "const seen=document.currentScript.dataset.etag;setInterval(()=>fetch(location.pathname,"
    "{method:'HEAD',cache:'no-store'}).then(r=>r.ok&&r.headers.get('etag')!=seen&&"
    "location.reload()).catch(()=>{}),1000)"
)
#: For Dagster's own pages: a bar that says why scoring has stopped, while it has.
_STOPPED_BAR = """
const bar = document.body.appendChild(document.createElement("p"));
bar.style.cssText = "position:fixed;inset:auto 0 0;z-index:99;margin:0;padding:1rem 1.5rem;" +
  "background:#a4161a;color:#fff;font:1rem/1.5 system-ui,sans-serif;white-space:pre-wrap";
bar.role = "alert";
bar.hidden = true;
const ask = () => fetch("/stopped", {cache: "no-store"}).then(r => r.text()).then(reason => {
  bar.hidden = !reason;
  bar.textContent = reason && `Scoring has stopped. ${reason}`;
}).catch(() => {});
ask();
setInterval(ask, 2000);
"""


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


class WithStoppedBar:
    """Adds the bar to each page of Dagster's, which are those whose scripts need a nonce."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        script = b""

        async def send_with_bar(message: Message) -> None:
            nonlocal script
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if nonce := re.search(r"'nonce-(\w+)'", headers.get("content-security-policy", "")):
                    script = f'<script nonce="{nonce[1]}">{{{_STOPPED_BAR}}}</script>'.encode()
                    del headers["content-length"]
            elif script and not message.get("more_body"):
                message["body"] += script
            await send(message)

        await self._app(scope, receive, send_with_bar)


class Results(StaticFiles):
    """The files of ``results/``. ``quality.html`` may be the watcher's, and reloads itself."""

    def __init__(self, folder: Path, watcher: Watcher) -> None:
        super().__init__(directory=folder, check_dir=False)
        self._watcher = watcher

    async def get_response(self, path: str, scope: Scope) -> Response:
        if path == ".":
            return RedirectResponse("/results/quality.html")
        is_live = path == "quality.html"
        response = self._quality_page() if is_live else await super().get_response(path, scope)
        folder = f"{Headers(scope=scope)['host']}/results/"
        response.headers["content-security-policy"] = _POLICY.format(folder)
        response.headers["cache-control"] = "no-cache"
        return response

    def _quality_page(self) -> Response:
        page, reason = self._watcher.page.decode(), self._watcher.stopped
        stored, status = self.lookup_path("quality.html")  # which follows no link out of the folder
        if status and not page:
            page = Path(stored).read_text("utf-8", "replace")
        page = with_banner(page or EMPTY_PAGE, reason) if reason else page or _NO_PAGE
        etag = f'"{hashlib.sha256(page.encode()).hexdigest()}"'
        digest = base64.b64encode(hashlib.sha256(_RELOAD.encode()).digest()).decode()
        allowed = f"default-src 'none'; script-src 'sha256-{digest}'; connect-src 'self';"
        page = page.replace("default-src 'none';", allowed, 1)
        return HTMLResponse(
            f"{page}<script data-etag='{etag}'>{_RELOAD}</script>", 200, {"etag": etag}
        )

    async def check_config(self) -> None:
        """The folder need not exist before the first run."""


def extended(app: Any, study: Path, watcher: Watcher) -> ASGIApp:
    """Dagster's Starlette app, with the results, the bar and the guard."""
    app.router.routes[:0] = [
        Route("/", lambda _: RedirectResponse("/asset-groups")),  # the lineage
        Mount("/results", Results(study / "results", watcher)),
        Route("/stopped", lambda _: PlainTextResponse(watcher.stopped)),
    ]
    return LoopbackOnly(WithStoppedBar(app))
