"""Listening for requests."""

import ipaddress
import socket

import uvicorn
from fastapi import FastAPI
from fastapi.middleware.trustedhost import TrustedHostMiddleware

from jaxmt.console import notice
from jaxmt.errors import UserError, cause_of

_SHUTDOWN_SECONDS = 5  # that requests under way are given


def bind(host: str, port: int) -> socket.socket:
    """Bind the port. That comes first, so that a busy one is reported before any compiling."""
    listener = socket.socket(
        socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP
    )
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise UserError(f"Cannot listen on {host}, port {port}: {cause_of(error)}.") from error
    return listener


def run_server(app: FastAPI, listener: socket.socket) -> None:
    """Serve `app` until the process is told to stop."""
    address, port, *_ = listener.getsockname()
    host = f"[{address}]" if ":" in address else address
    if ipaddress.ip_address(address).is_loopback:
        # Otherwise any site could reach this server by pointing a name of its own at this machine.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=["localhost", "127.0.0.1", host])
    else:
        notice(f"Anyone who can reach {host} can use this server; it has no authentication.")

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if self.started:
                notice(f"Serving on http://{host}:{port}/")

    app.state.warm_up()  # before uvicorn takes the signals, so that one ends a long compilation
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, timeout_graceful_shutdown=_SHUTDOWN_SECONDS
    )
    Server(config).run([listener])
