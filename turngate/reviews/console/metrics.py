"""The console's Prometheus metrics. They have a registry of their own, so that it reports none of a worker's as 0."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from streams.metrics import SECONDS
from turngate.reviews.queue import ReviewQueue

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

REQUESTS = Counter("turngate_console_requests_total", "Requests answered.", ["route", "status"], registry=REGISTRY)
REQUEST_SECONDS = Histogram(
    "turngate_console_request_seconds", "Time to answer.", ["method", "route"], buckets=SECONDS, registry=REGISTRY
)
DECISIONS = Counter(
    "turngate_console_decisions_total", "Decisions published.", ["decision", "result"], registry=REGISTRY
)
SIGN_INS = Counter("turngate_console_sign_ins_total", "Attempts to sign in.", ["result"], registry=REGISTRY)
OPEN = Gauge("turngate_console_open_reviews", "Open reviews, as this replica has them.", registry=REGISTRY)
WAITING = Gauge("turngate_console_waiting_decisions", "Open reviews with a decision stored.", registry=REGISTRY)
KAFKA_UP = Gauge("turngate_console_kafka_up", "0 once Kafka has been silent for 15 seconds.", registry=REGISTRY)

for result in ("ok", "wrong", "limited"):  # A counter that is born at 1 shows no increase.
    SIGN_INS.labels(result)


def watch(queue: ReviewQueue) -> None:
    OPEN.set_function(lambda: len(queue.open))
    WAITING.set_function(queue.decisions.count_waiting)
    KAFKA_UP.set_function(lambda: not queue.is_cut_off)
