"""The UI's server answers only to the loopback's names, and serves ``results/``."""

import asyncio

import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute

from gaze_platform.server.watcher import Watcher
from gaze_platform.server.webserver import extended


def ask(study, path, kind="http", watcher=None, **headers):
    """The messages with which the app answers one request."""

    async def accept(socket):
        await socket.accept()

    routes = [Route("/runs", lambda _: PlainTextResponse("data")), WebSocketRoute("/runs", accept)]
    named = [(k.encode(), v.encode()) for k, v in ({"host": "127.0.0.1:3000"} | headers).items()]
    scope = {"type": kind, "method": "GET", "root_path": "", "headers": named}
    scope |= {"path": path.partition("?")[0], "query_string": path.partition("?")[2].encode()}
    scope |= {"asgi": {"spec_version": "2.4"}}
    sent = []

    async def receive():
        return {"type": "websocket.connect"}

    async def send(message):
        sent.append(message)

    asyncio.run(
        extended(Starlette(routes=routes), study, watcher or Watcher(study, None, str))(
            scope, receive, send
        )
    )
    return sent


@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        ({}, True),
        ({"host": "localhost:8080", "origin": "http://localhost:8080"}, True),
        ({"host": "[::1]:3000"}, True),
        ({"host": "foreign.example"}, False),
        ({"host": "localhost.foreign.example"}, False),
        ({"origin": "https://foreign.example"}, False),
        ({"origin": "null"}, False),
    ],
)
def test_only_the_loopbacks_names_get_an_answer(tmp_path, headers, allowed):
    assert ask(tmp_path, "/runs", **headers)[0]["status"] == (200 if allowed else 403)
    opened = ask(tmp_path, "/runs", "websocket", **headers)[0]["type"]
    assert opened == ("websocket.accept" if allowed else "websocket.close")


def test_a_query_in_the_address_is_refused_since_any_sites_picture_can_send_it(tmp_path):
    assert ask(tmp_path, "/graphql?query=mutation{reloadWorkspace}")[0]["status"] == 403
    assert ask(tmp_path, "/graphql?op=TheUisOwn")[0]["status"] == 404  # it reached the app


def test_the_results_are_served_and_nothing_beside_them(scored):
    start, body = ask(scored.root, "/results/trials.csv")
    assert (start["status"], body["body"]) == (
        200,
        (scored.root / "results/trials.csv").read_bytes(),
    )
    assert b"location.reload" in ask(scored.root, "/results/quality.html")[1]["body"]
    assert ask(scored.root, "/results/../study.toml")[0]["status"] == 404
