"""Puts the page's routes together, behind the login."""

from flask import Flask, Response, g, jsonify, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from fightcam.errors import FightcamError
from fightcam.service.supervisor import Service
from fightcam.web.access import Access
from fightcam.web.downloads import download_routes
from fightcam.web.learn import learn_routes
from fightcam.web.live import live_routes, masks_tag
from fightcam.web.login import login_routes
from fightcam.web.metrics import metrics_routes
from fightcam.web.review import review_routes
from fightcam.web.site import site_routes
from fightcam.web.tune import tune_routes
from fightcam.web.walk import walk_routes

MAX_REQUEST_BYTES = 128_000  # room for every polygon that the schema allows

_ROUTES = (
    live_routes,
    walk_routes,
    tune_routes,
    review_routes,
    download_routes,
    learn_routes,
    site_routes,
    metrics_routes,
)

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; media-src 'self' blob:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; object-src 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(service: Service, access: Access) -> Flask:
    app = Flask(__package__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.json.sort_keys = False  # type: ignore[attr-defined]
    # Cookies ignore ports, so cameras behind one proxy or tunnel need a name each.
    app.register_blueprint(login_routes(access, f"fightcam-{service.config.name}"))
    for routes in _ROUTES:
        app.register_blueprint(routes(service))

    @app.get("/")
    def index() -> str:
        return render_template(
            "index.html",
            name=service.config.name,
            many=len(service.cameras) > 1,
            masks=masks_tag(service.config),
            csrf_token=g.session.csrf_token,
            role=g.role,
        )

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers["Cache-Control"] = "no-cache" if request.endpoint == "static" else "no-store"
        return response

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> ResponseReturnValue:
        return jsonify(error=error.description), error.code or 500

    @app.errorhandler(FightcamError)
    def explain(error: FightcamError) -> ResponseReturnValue:
        return jsonify(error=str(error)), 409

    return app
