import json
import time

from confluent_kafka import Consumer, Producer, TopicPartition

from tests.support.records import PHONE, TEMPLATES, as_bytes, event, message
from tests.support.world import calls

CODECS = ("none", "gzip", "snappy", "lz4", "zstd")
TRACE = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


def test_records_as_platforms_produce_them(cluster, world):
    world.write_policy(cluster.policy, tools={"find": {"reads": True}, "book": {"risk": "green"}})
    world.model = {"traced": [calls("find"), calls("book"), "Hello."]}
    cluster.create_topics(partitions=1)
    inbound = cluster.topic("inbound")
    for codec in CODECS:
        producer = Producer({"bootstrap.servers": cluster.servers, "compression.type": codec})
        producer.produce(inbound, None, b"a tombstone")
        producer.produce(inbound, b" \r\n")
        producer.produce(inbound, as_bytes(message(codec, "Hello again. " * 100, contact=codec)), key=None)
        producer.flush()
    for item, headers in [
        (event("message", "picture", "ann", media=[{"url": "https://example.com/1", "content_type": "image/png"}]), {}),
        (message("traced", contact="bob"), {"traceparent": TRACE}),
        (message("untraced", contact="cy"), {"traceparent": b"\xff\r\nX-Evil: 1", "empty": None}),
        (event("contact", opted_out=False, at="2999-01-01T00:00:00Z"), {}),
        (message("stop", "STOP", at="9999-12-31T23:59:59Z", media=5), {}),
        (message("after"), {}),
    ]:
        producer.produce(inbound, as_bytes(item), headers=headers)
    producer.flush()
    cluster.start()
    outputs = cluster.wait_for_audits(10)

    sent = [f"{turn} SENT" for turn in (*CODECS, "picture", "traced", "untraced")]
    assert sorted(outputs.endings) == sorted([*sent, "stop HANDLED", "after PRE_GATE_BLOCKED CONTACT_OPTED_OUT"])
    assert [letter["turn"] for letter in outputs["dead-letter"]] == ["after"]
    assert world.prompts["picture"][0].body["messages"][-1]["content"] == "[attachment: image/png]"
    assert [call.headers["traceparent"] for call in (*world.prompts["traced"], *world.tool_calls)] == [TRACE] * 5
    assert "traceparent" not in world.prompts["untraced"][0].headers
    consumer = Consumer({"bootstrap.servers": cluster.servers, "group.id": "probe", "enable.auto.commit": False})
    consumer.assign([TopicPartition(cluster.topic("outbound"), 0, 0)])
    headers = {json.loads(record.value())["turn"]: record.headers() for record in consumer.consume(9, 60)}
    consumer.close()
    assert (headers["traced"], headers["untraced"]) == ([("traceparent", TRACE.encode())], None)

    time.sleep(0.002)  # In a tie, STOP wins.
    cluster.publish(message("start", "START", contact=PHONE))
    assert cluster.wait_for_audits(11).texts[-1] == TEMPLATES.opt_in
