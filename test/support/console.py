"""A stand-in for the rig behind the operator page's server, and plain clients of that server."""

import asyncio
import json
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import aiohttp

CAMERAS = ("overhead", "left_wrist", "right_wrist")


class Rig:
    """Agrees to everything but what `answers` holds. An answer of None is never given."""

    def __init__(self):
        self.calls, self.keys, self.answers, self.unanswered = [], [], {}, []

    def call(self, service, answered):
        self.calls.append(service)
        if answer := self.answers.get(service, (True, "")):
            answered(*answer)
        else:
            self.unanswered.append(answered)

    def hold(self, keys):
        self.keys.append(" ".join(keys))


def ask(url, method, path, headers=None, body=None, prefix=None):
    address = urlsplit(url)
    with closing(HTTPConnection(address.hostname, address.port, timeout=30)) as connection:
        connection.request(method, (prefix or address.path) + path, body, headers or {})
        response = connection.getresponse()
        response.body = response.read()
        return response


def act(url, action):
    return json.loads(ask(url, "POST", f"actions/{action}").body)


def over_websocket(url, conversation):
    async def run():
        async with asyncio.timeout(30), aiohttp.ClientSession() as client:
            return await conversation(await client.ws_connect(url))

    return asyncio.run(run())
