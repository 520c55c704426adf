"""Calls a Python client as `driven.py` tells it to: a line of JSON in, and a line out."""

import asyncio
import inspect
import json
import socket
import sys
import time
from dataclasses import asdict

import pfws_client


def say(kind, content):
    sys.stdout.write(json.dumps([kind, content]) + "\n")
    sys.stdout.flush()


async def main(class_name, options):
    if options.pop("stall_dns", False):
        socket.getaddrinfo = lambda *_: time.sleep(3600)
    kind = getattr(pfws_client, class_name)
    client = kind(**options, on_drop=lambda drop: say("drop", asdict(drop)))
    for line in sys.stdin:
        name, arguments = json.loads(line)
        began = time.monotonic()
        result = client.dropped if name == "dropped" else getattr(client, name)(**arguments)
        if inspect.isawaitable(result):
            result = await result
        if name == "next":
            result = asdict(result) | {"seconds": time.monotonic() - began}
        say("result", result)


asyncio.run(main(sys.argv[1], json.loads(sys.argv[2])))
