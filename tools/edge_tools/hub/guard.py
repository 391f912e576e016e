"""Who may use the page: this machine or whoever can sign in, and never another site."""

import ipaddress
import logging
import time
from collections import deque
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlsplit

from flask import Flask, Response, g, request

from edge.errors import UserError
from edge_tools.hub.logins import LOCAL, Logins

log = logging.getLogger(__name__)

MAX_GUESSES = 10  # wrong passwords for one account from one address in GUESS_SECONDS
GUESS_SECONDS = 60.0
READING = ("GET", "HEAD")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; media-src blob:; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

View = TypeVar("View", bound=Callable[..., Response])
_harmless: set[object] = set()


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def changes_nothing(view: View) -> View:
    """Open a POST to viewers. They are refused all others, so no GET may change anything."""
    _harmless.add(view)
    return view


def protect(app: Flask, logins: Logins) -> None:
    """A request that gets through has its user in `g.user`."""
    guesses: deque[tuple[object, float]] = deque(maxlen=1000)

    def sign_in() -> Response | None:
        if not logins.required():
            # A site can point its own name at this machine; the browser then sends that name.
            g.user, local = LOCAL, is_loopback(urlsplit(f"//{request.host}").hostname)
            return None if local else _refusal(403, "Without a password, use localhost.")
        # Behind a proxy all have one address, so a stranger's guesses must not lock everybody out.
        given, since = request.authorization, time.monotonic() - GUESS_SECONDS
        name = (given.get("username") if given else None) or ""
        caller = request.remote_addr, name if logins.account(name) else None
        if given and sum(who == caller and at > since for who, at in guesses.copy()) >= MAX_GUESSES:
            return _refusal(429, "Too many wrong passwords. Wait a minute.")
        if given:
            g.user = logins.user(name, given.get("password") or "")
            if g.user:
                return None
            guesses.append((caller, time.monotonic()))
        refusal = _refusal(401, "Sign in with your name and password.")
        refusal.headers["WWW-Authenticate"] = 'Basic realm="edgewatch", charset="UTF-8"'
        return refusal

    @app.before_request
    def admit() -> Response | None:
        if _from_another_site():
            return _refusal(403, "Another site may not use the hub.")
        try:
            if refusal := sign_in():
                return refusal
        except UserError as error:
            log.warning("%s", error)
            return _refusal(503, "The hub cannot read its users. Its log says why.")
        view = app.view_functions.get(request.endpoint or "")
        if g.user.role == "viewer" and request.method not in READING and view not in _harmless:
            return _refusal(403, "A viewer cannot change anything.")
        return None

    @app.after_request
    def confine(response: Response) -> Response:
        response.headers.update(HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response


def _from_another_site() -> bool:
    """A link to the page is fine. JSON is what a browser will not send across sites unasked."""
    if request.method not in READING and not request.is_json:
        return True
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none") and request.path != "/"
    return request.origin is not None and request.origin.partition("://")[2] != request.host


def _refusal(status: int, words: str) -> Response:
    return Response(words, status, mimetype="text/plain")
