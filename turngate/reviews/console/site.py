"""What every handler shares: the console's parts, the signed-in user, and rendering a page."""

import asyncio
from dataclasses import dataclass, field
from urllib.parse import urlencode

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined

from schemas.policy import Policies
from schemas.policy.tools import Tool
from streams.errors import UserError
from turngate.reviews import reasons
from turngate.reviews.console import marking, wording
from turngate.reviews.console.ranking import CLOSING, RANK, Filter, Ranking, Selection
from turngate.reviews.console.sign_in import SignIn, Tokens, User
from turngate.reviews.console.throttle import Throttle
from turngate.reviews.console.viewers import Viewers
from turngate.reviews.items import EDITABLE
from turngate.reviews.queue import ReviewQueue


@dataclass
class Site:
    queue: ReviewQueue
    sign_in: SignIn
    policies: Policies | None = None
    note: str | None = None
    """Shown on every page."""
    throttle: Throttle = field(default_factory=Throttle)
    viewers: Viewers = field(default_factory=Viewers)
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    failure: Exception | None = None

    def __post_init__(self) -> None:
        self.open, self.closed = Ranking(self.queue.open, RANK), Ranking(self.queue.closed, CLOSING)
        self.queue.listeners += [self.open.follow, self.closed.follow]
        self.queue.on_dropped = self.closed.follow

    def tool(self, tenant: str, name: str) -> Tool | None:
        return self.policies.of(tenant).tools.get(name) if self.policies else None

    def fail(self, error: Exception) -> None:
        """Finish the requests under way, and exit with this error."""
        self.failure = error
        self.stopping.set()


SITE = web.AppKey("site", Site)
USER = web.RequestKey("user", User)
FORM = web.RequestKey("form", dict[str, str])
CSRF = web.RequestKey("csrf", str)


def link(path: str, **query: object) -> str:
    return f"{path}?{urlencode(query)}" if query else path


def place(request: web.Request) -> dict[str, str]:
    """Where in which list the reviewer is. Each link and form passes it on."""
    kept = {name: request.query[name] for name in ("page", "list") if request.query.get(name)}
    return {**Filter.of(request.query).query, **kept}


def searched(request: web.Request, ranking: Ranking) -> Selection:
    """What the user may see, narrowed by the request's search and dates."""
    policies = request.app[SITE].policies
    regions = set(policies.regions.values()) if policies else {"US"}
    try:
        return ranking.seen_by(request[USER].reviewer).narrowed(Filter.of(request.query), regions)
    except UserError as error:
        raise web.HTTPBadRequest(text=str(error)) from None


TEMPLATES = Environment(
    loader=PackageLoader("turngate.reviews.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals.update(link=link, words=wording, reasons=reasons, marking=marking, EDITABLE=EDITABLE)
TEMPLATES.filters["number"] = "{:,}".format


def page(request: web.Request, template: str, status: int = 200, **values: object) -> web.Response:
    site, user = request.app[SITE], request.get(USER)
    decisions = site.queue.decisions
    paused = [name for name, pause in decisions.pauses.items() if pause.paused and user and user.reviewer.sees(name)]
    html = TEMPLATES.get_template(f"{template}.html").render(
        user=user,
        paused=sorted(paused),
        csrf=request.get(CSRF),
        path=request.path,
        place=place(request),
        note=site.note,
        decisions=decisions,
        is_cut_off=site.queue.is_cut_off,
        can_sign_out=isinstance(site.sign_in, Tokens),
        **values,
    )
    return web.Response(body=html.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8")
