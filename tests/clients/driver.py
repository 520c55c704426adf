"""Calls a Python client as `driven.py` tells it to: a line of JSON in, and a line out."""

import asyncio
import datetime
import inspect
import json
import socket
import sys
import threading
import time
from dataclasses import asdict


def say(kind, content):
    sys.stdout.write(json.dumps([kind, content]) + "\n")
    sys.stdout.flush()


def set_wall_clock(hours_fast):
    true_time = time.time
    time.time = lambda: true_time() + 3600 * hours_fast

    class Skewed(datetime.datetime):
        @classmethod
        def now(cls, tz=None):
            return cls.fromtimestamp(time.time(), tz)

    datetime.datetime = Skewed


async def main(class_name, options):
    set_wall_clock(options.pop("hours_fast", 0))
    import pfws_client  # only now, so that it gets that clock

    if options.pop("stall_dns", False):
        socket.getaddrinfo = lambda *_: time.sleep(3600)
    kind = getattr(pfws_client, class_name)
    client = kind(**options, on_drop=lambda drop: say("drop", asdict(drop)))
    own_calls = {"dropped": lambda: client.dropped, "threads": threading.active_count}
    for line in sys.stdin:
        name, arguments = json.loads(line)
        began = time.monotonic()
        if "at" in arguments:
            arguments["at"] = datetime.datetime.fromisoformat(arguments["at"])
        result = (own_calls.get(name) or getattr(client, name))(**arguments)
        if inspect.isawaitable(result):
            result = await result
        took = {"seconds": time.monotonic() - began}
        if name == "next":
            result = asdict(result) | took
        elif name == "next_all":
            result = {id: asdict(shown) | took for id, shown in result.items()}
        say("result", result)


asyncio.run(main(sys.argv[1], json.loads(sys.argv[2])))
