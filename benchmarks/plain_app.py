"""One stage of the baseline: `python -m benchmarks.plain_app SERVERS PREFIX TOPIC FOLDER`.

It is the app that Faust's tutorial would have you write. A record grows and shrinks on its way round Turngate, so
for each record that it reads, this sends the one that Turngate sent next. It decides nothing and stores nothing.
"""

import json
import sys
from pathlib import Path
from typing import Any

import faust


def main(servers: str, prefix: str, source: str, folder: str) -> None:
    routes = json.loads(Path(folder, "routes.json").read_bytes())
    app = faust.App(
        f"{prefix}.{source}",
        broker=[f"kafka://{server}" for server in servers.split(",")],
        datadir=Path(folder, source),
        web_enabled=False,  # It would listen on every address.
    )
    topics = {name: app.topic(f"{prefix}.{name}") for name in {source, *(name for r in routes for name, _ in r)}}

    async def forward(stream: Any) -> None:
        async for key, value in stream.items():
            turn, route, hop = value["via"]
            topic, record = routes[route][hop]
            record = {**record, "via": [turn, route, hop + 1]}
            if topic == "outbound":
                record["turn"] = turn
            await topics[topic].send(key=key, value=record)

    app.agent(topics[source], name="forward")(forward)
    faust.Worker(app, loglevel="error", quiet=True).execute_from_commandline()


if __name__ == "__main__":
    main(*sys.argv[1:])
