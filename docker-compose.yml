# All of Turngate on one machine, with a stand-in for the model and the tools. For trying it out: see docs/deploying.md.
x-client: &client
  build: .
  read_only: true
  tmpfs: [/tmp]
  volumes: ["./examples:/examples:ro"]
  environment: &kafka
    TURNGATE_BOOTSTRAP_SERVERS: kafka:19092
  depends_on:
    topics: {condition: service_completed_successfully}

x-worker: &worker
  <<: *client
  restart: on-failure
  stop_grace_period: 60s
  environment: &monitored
    <<: *kafka
    TURNGATE_METRICS_HOST: 0.0.0.0
    TURNGATE_METRICS_PORT: 9464

services:
  kafka:
    image: apache/kafka:4.3.1
    attach: false
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: COMPOSE
      KAFKA_LISTENERS: HOST://:9092,COMPOSE://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,COMPOSE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,COMPOSE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      timeout: 20s
      retries: 12

  topics:
    <<: *client
    command: [topics, create, --partitions, "4"]
    depends_on:
      kafka: {condition: service_healthy}

  stand-in:
    <<: *client
    entrypoint: [python, /examples/stand_in.py, 0.0.0.0, "8080"]
    depends_on: {}

  intake: {<<: *worker, command: [worker, intake, --policy, /examples/compose/policy.yaml]}
  pre-gates: {<<: *worker, command: [worker, pre-gates, --policy, /examples/compose/policy.yaml]}
  agent: {<<: *worker, command: [worker, agent, --policy, /examples/compose/policy.yaml]}
  compose: {<<: *worker, command: [worker, compose, --policy, /examples/compose/policy.yaml]}
  verify: {<<: *worker, command: [worker, verify, --policy, /examples/compose/policy.yaml]}
  post-gates: {<<: *worker, command: [worker, post-gates, --policy, /examples/compose/policy.yaml]}
  state:
    <<: *worker
    command: [worker, state, --policy, /examples/compose/policy.yaml]
    volumes: ["./examples:/examples:ro", "state:/var/lib/turngate"]

  console:
    <<: *client
    command: [console, --policy, /examples/compose/policy.yaml, --host, 0.0.0.0, --port, "8700"]
    restart: on-failure
    ports: ["127.0.0.1:8700:8700"]
    environment:
      <<: *monitored
      FRONT_DESK_TOKEN: ${FRONT_DESK_TOKEN:-only-for-trying-turngate}

  # These two play your platform. As the first process of its container, `tail` would not hear SIGTERM.
  sample: {<<: *client, command: [publish, /examples/events.jsonl]}
  replies: {<<: *client, command: [tail, outbound, --follow], init: true}

  prometheus:
    image: prom/prometheus:v3.5.0
    attach: false
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./examples/compose:/config:ro", "./k8s/components/prometheus:/monitoring:ro"]
    entrypoint: [sh, -ec]
    command:
      - |
        sed '1,/^spec:/d' /monitoring/alerts.yaml > /tmp/alerts.yaml
        exec prometheus --config.file=/config/prometheus.yaml --storage.tsdb.path=/prometheus

  grafana:
    image: grafana/grafana:12.3.1
    attach: false
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./examples/compose/grafana-source.yaml:/etc/grafana/provisioning/datasources/turngate.yaml:ro
      - ./examples/compose/grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/turngate.yaml:ro
      - ./k8s/components/prometheus:/monitoring:ro
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"

volumes:
  kafka:
  state:
