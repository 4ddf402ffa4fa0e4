"""What every request passes before its handler: sign-in, the checks on a form, and the headers of the answer."""

import re
import secrets
import time
from math import ceil

from aiohttp import web
from aiohttp.typedefs import Handler

from turngate.reviews.console import metrics
from turngate.reviews.console.sign_in import COOKIE, KNOWN_COOKIE, Tokens, same
from turngate.reviews.console.site import CSRF, FORM, SITE, USER, link, page

CSRF_COOKIE = "turngate_csrf"
RESUMED = "resumed"
"""Marks a form that was sent while signed out. It is shown again after sign-in, and not acted on."""
OWN_PATH = re.compile(r"/(?!/)[\w/-]*(\?[\w%&=+.~:@,/-]*)?", re.ASCII)
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


@web.middleware
async def measure(request: web.Request, handler: Handler) -> web.StreamResponse:
    resource, start, status = request.match_info.route.resource, time.monotonic(), 500
    route, method = (resource.canonical, request.method) if resource else ("other", "other")
    try:
        status = (response := await handler(request)).status
        return response
    except web.HTTPException as error:
        status = error.status
        raise
    finally:
        metrics.REQUESTS.labels(route, status).inc()
        metrics.REQUEST_SECONDS.labels(method, route).observe(time.monotonic() - start)


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    route = request.match_info.route.name
    if route in ("health", "static"):
        return await handler(request)
    request[CSRF] = request.cookies.get(CSRF_COOKIE) or secrets.token_urlsafe(24)
    try:
        if user := request.app[SITE].sign_in.identify(request):
            request[USER] = user
        elif route == "decide" and CSRF_COOKIE in request.cookies:
            return _sign_in_page(request, 403, request.raw_path, {**await _form(request), RESUMED: "yes"})
        elif route not in ("sign_in", "sign_out"):
            return redirect(link("/sign-in", next=request.raw_path))
        if request.method == "POST":
            request[FORM] = await _form(request)
        response = await handler(request)
    except web.HTTPError as error:
        response = page(request, "problem", error.status, title=error.reason, problem=error.text)
    if not request.cookies.get(CSRF_COOKIE):
        response.set_cookie(CSRF_COOKIE, request[CSRF], httponly=True, samesite="Lax")
    return response


async def _form(request: web.Request) -> dict[str, str]:
    """Checks the origin as well as the CSRF token, since a site on another port or subdomain can plant a cookie."""
    if site := request.headers.get("Sec-Fetch-Site"):
        foreign = site != "same-origin"
    else:
        foreign = request.headers.get("Origin") not in (None, f"http://{request.host}", f"https://{request.host}")
    if foreign:
        raise web.HTTPForbidden(text="That form came from another site. Nothing changed.")
    if request.content_type != "application/x-www-form-urlencoded":
        raise web.HTTPForbidden(text="That was not one of the console's forms. Nothing changed.")
    try:
        form = {name: str(value).replace("\r\n", "\n") for name, value in (await request.post()).items()}
    except (ValueError, LookupError):
        raise web.HTTPBadRequest(text="That form could not be read. Nothing changed.") from None
    if not same(form.get("csrf", ""), request[CSRF]):
        raise web.HTTPForbidden(text="That form has expired, and nothing changed. Go back and reload the page.")
    return form


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
    if request.match_info.route.name == "static":
        response.headers["Cache-Control"] = "no-cache"


def redirect(path: str) -> web.Response:
    return web.Response(status=303, headers={"Location": path if OWN_PATH.fullmatch(path) else "/"})


def switched_user(request: web.Request) -> str | None:
    """A browser's tabs share one session, which is that of whoever signed in last."""
    now = request[USER].name
    if (then := request[FORM].get("user", now)) == now:
        return None
    return f"This page was opened as {then}, and {now} has signed in since. Nothing was decided. Look again."


async def sign_in_page(request: web.Request) -> web.Response:
    back = request.query.get("next", "/")
    return redirect(back) if USER in request else _sign_in_page(request, 200, back, {})


async def sign_in(request: web.Request) -> web.Response:
    site, form, back = request.app[SITE], request[FORM], request[FORM].get("next", "/")
    if not isinstance(tokens := site.sign_in, Tokens):
        return redirect(back)
    known = tokens.identify(request, KNOWN_COOKIE)
    limits = site.throttle.limits(request, request[CSRF], known.name if known else None)
    if seconds := ceil(site.throttle.seconds_to_wait(limits)):
        metrics.SIGN_INS.labels("limited").inc()
        response = _sign_in_page(
            request, 429, back, form, f"Too many wrong tokens. Try again in {ceil(seconds / 60)} min."
        )
        response.headers["Retry-After"] = str(seconds)
        return response
    cookies = tokens.cookies(form.get("token", ""))
    metrics.SIGN_INS.labels("ok" if cookies else "wrong").inc()
    if not cookies:
        site.throttle.fail(limits)
        return _sign_in_page(request, 403, back, form, "That is not a reviewer's token.")
    # TLS ends at a proxy, so only the browser's Origin shows that it is in use.
    secure = request.headers.get("Origin", "").startswith("https:")
    response = redirect(back)
    if form.get(RESUMED) and response.headers["Location"].startswith("/reviews/"):
        response.set_status(307)  # The browser sends the form on, with the typing that it kept.
    for name, (value, seconds) in cookies.items():
        response.set_cookie(name, value, max_age=seconds, httponly=True, samesite="Lax", secure=secure)
    return response


def _sign_in_page(
    request: web.Request, status: int, back: str, form: dict[str, str], problem: str | None = None
) -> web.Response:
    kept = {name: value for name, value in form.items() if name not in ("csrf", "next", "token")}
    return page(request, "sign_in", status, back=back, kept=kept, problem=problem)


async def sign_out(request: web.Request) -> web.Response:
    response = redirect("/sign-in")
    response.del_cookie(COOKIE)
    return response
