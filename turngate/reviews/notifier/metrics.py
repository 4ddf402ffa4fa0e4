"""The notifier's Prometheus metrics. Their own registry keeps a worker's from being reported as 0."""

import structlog
from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, start_http_server

from streams.hosts.kafka.settings import Settings

log = structlog.get_logger()

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

DELIVERIES = Counter(
    "turngate_notifier_deliveries_total", "Tries to announce.", ["destination", "outcome"], registry=REGISTRY
)
OWED = Gauge("turngate_notifier_owed_reviews", "Reviews yet to be announced.", ["destination"], registry=REGISTRY)
PRESSES = Counter("turngate_notifier_presses_total", "Decisions made in Telegram.", ["result"], registry=REGISTRY)


def serve(settings: Settings) -> None:
    """A worker on the same host may have the port, which is no reason to tell nobody."""
    try:
        if settings.metrics_port:
            start_http_server(settings.metrics_port, settings.metrics_host, REGISTRY)
    except OSError as error:
        log.warning("the notifier serves no metrics", why=str(error))
