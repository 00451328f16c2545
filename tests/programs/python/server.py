"""server.py LOOP: uvicorn on loopback answers 60 requests from 12 clients. Request 41 has a slow lookup."""

import asyncio
import http.client
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import uvicorn

import mstx


@mstx.annotate
async def lookup(number):
    await asyncio.sleep(1.5 if number == 41 else 0.02)


@mstx.annotate
def render(number):
    time.sleep(0.005)
    return str(number).encode()


async def application(scope, receive, send):
    number = int(scope["path"][1:])
    with mstx.annotate("request", args={"number": number}):
        with mstx.annotate("parse"):
            await receive()
        await lookup(number)
        with mstx.annotate("reply"):
            body = await asyncio.to_thread(render, number)
            await send({"type": "http.response.start", "status": 200})
            await send({"type": "http.response.body", "body": body})


def client(first):
    """Keeps its connection, so that one request's context is at hand to the next."""
    connection = http.client.HTTPConnection(*address, timeout=30)
    for number in range(first, 60, 12):
        connection.request("GET", f"/{number}")
        assert connection.getresponse().read() == str(number).encode()
    connection.close()


listener = socket.create_server(("127.0.0.1", 0))
address = listener.getsockname()
server = uvicorn.Server(uvicorn.Config(application, loop=sys.argv[1], lifespan="off", log_level="warning"))
serving = threading.Thread(target=server.run, args=([listener],))
serving.start()
try:
    with ThreadPoolExecutor(12) as clients:
        list(clients.map(client, range(12)))
finally:
    server.should_exit = True
    serving.join()
