"""A proxy on loopback that ends TLS, as an ingress does. It rewrites Host, as nginx does by default."""

import ssl
import subprocess
from contextlib import contextmanager

import aiohttp
from aiohttp import web
from yarl import URL

from tests.console.support import serving


@contextmanager
def tls_proxy(target, folder):
    pem = folder / "proxy.pem"
    make = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout {pem} -out {pem}"
    subprocess.run(make.split(), check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)

    async def forward(request):
        headers = request.headers.copy()
        del headers["Host"]
        headers.add("X-Forwarded-For", request.remote)
        url, body = URL(target + request.raw_path, encoded=True), await request.read()
        async with aiohttp.request(request.method, url, headers=headers, data=body, allow_redirects=False) as answer:
            return web.Response(status=answer.status, headers=answer.headers, body=await answer.read())

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", forward)
    with serving(app, tls) as (url, _):
        yield url
