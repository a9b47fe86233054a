"""The login, and the guard that stands before every route."""

import errno
import ipaddress
import logging
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, Response, abort, g, jsonify, make_response, redirect, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.wsgi import ClosingIterator

from fightcam.web.access import SESSION_S, Access, Role, TooManyAttemptsError, same_secret

_log = logging.getLogger(__name__)

# A route is private unless it is named here.
_PUBLIC = ("static", "login.form", "login.log_in")

# A private route is the owner's alone unless it is named here.
_FOR_STAFF = {
    *("index", "login.log_out", "metrics.scrape"),
    *("live.picture", "live.thumbnail", "live.cameras", "live.state", "live.snooze"),
    *("review.events", "review.calendar", "review.event", "review.acknowledge", "review.mark"),
    *("downloads.snapshot", "downloads.clip", "downloads.playback", "downloads.progress"),
}


def login_routes(access: Access, cookie_name: str) -> Blueprint:
    routes = Blueprint("login", __name__)

    @routes.before_app_request
    def guard() -> ResponseReturnValue | None:
        changes_something = request.method not in ("GET", "HEAD")
        if changes_something and _is_cross_site():
            abort(403, "The request came from another site, or a proxy has changed its Host header.")
        if request.endpoint in _PUBLIC:
            return None
        g.session = access.find_session(request.cookies.get(cookie_name, ""))
        if access.is_closed:  # or the page would go to a login form that is about to vanish
            abort(503, "The camera is stopping or restarting.")
        if g.session is None:
            is_script = "Authorization" in request.headers and request.path.startswith("/api/events")
            if request.endpoint == "metrics.scrape" or (is_script and not changes_something):
                return check_scraper()
            return redirect(_with_camera("login")) if request.path == "/" else abort(401, "Log in first.")
        if changes_something and not same_secret(
            request.headers.get("X-CSRF-Token", ""), g.session.csrf_token
        ):
            abort(403, "This page is out of date. Reload it.")
        return admit(g.session.role)

    def admit(role: Role) -> ResponseReturnValue | None:
        g.role, g.address = role, _client_address()
        if role == "staff" and request.endpoint and request.endpoint not in _FOR_STAFF:
            return jsonify(error="Only the owner's password may do that."), 403
        return None

    @routes.after_app_request
    def tie_to_session(response: Response) -> Response:
        """Ends a long download with its session: at logout, or when the password is changed."""
        if response.is_streamed and (session := g.get("session")):
            chunks = response.response
            closers = [chunks.close] if hasattr(chunks, "close") else []
            response.response = ClosingIterator(while_open(chunks, session.token), closers)
        return response

    def while_open(chunks: Iterable[Any], token: str) -> Iterator[Any]:
        for chunk in chunks:
            if access.find_session(token) is None:
                raise ConnectionAbortedError(errno.ECONNABORTED, "The session has ended.")
            yield chunk

    def check_scraper() -> ResponseReturnValue | None:
        given = _scrapers_password()
        try:
            if given is not None and (role := check_password(given)):
                return admit(role)
        except TooManyAttemptsError as error:
            return jsonify(error=str(error)), 429, {"Retry-After": str(error.wait_s)}
        return jsonify(error="Log in first."), 401, {"WWW-Authenticate": 'Basic realm="fightcam"'}

    def check_password(password: str) -> Role | None:
        address = _client_address()
        if not (role := access.check_password(password, address)):
            _log.warning("web: wrong password from %r", address)
        return role

    @routes.get("/login")
    def form() -> str:
        return render_template("login.html")

    @routes.post("/login")
    def log_in() -> ResponseReturnValue:
        try:
            if not (role := check_password(request.form.get("password", ""))):
                return render_template("login.html", error="That is not the password."), 403
        except TooManyAttemptsError as error:
            return render_template("login.html", error=str(error)), 429, {"Retry-After": str(error.wait_s)}
        response = make_response(redirect(_with_camera("./"), 303))
        response.set_cookie(
            cookie_name,
            access.open_session(role).token,
            max_age=SESSION_S,
            httponly=True,
            samesite="Lax",
            secure=request.is_secure or (request.origin or "").startswith("https://"),  # also past a proxy
        )
        return response

    @routes.post("/api/logout")
    def log_out() -> Response:
        access.close_session(g.session)
        response = jsonify()
        response.delete_cookie(cookie_name)
        return response

    return routes


def _with_camera(path: str) -> str:
    camera = request.args.get("camera")
    return f"{path}?{urlencode({'camera': camera})}" if camera else path


def _scrapers_password() -> str | None:
    """The bearer or basic password. Werkzeug misreads a token with =, and WSGI decodes headers as Latin-1."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.encode("latin-1").decode(errors="replace")
    return request.authorization.password if request.authorization else None


def _is_cross_site() -> bool:
    """Whether another site sent the request.

    Sec-Fetch-Site comes only over TLS or to localhost; Origin always.
    """
    if site := request.headers.get("Sec-Fetch-Site"):
        return site != "same-origin"
    return request.origin is not None and request.origin.partition("://")[2] != request.host


def _client_address() -> str:
    """The caller's address. Only a proxy on this machine is believed about who is calling."""
    peer = request.remote_addr or ""
    return (
        request.access_route[-1][:64]
        if request.access_route and ipaddress.ip_address(peer).is_loopback
        else peer
    )
