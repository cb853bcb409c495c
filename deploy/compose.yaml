# The whole stack on simulated payments: docker compose -f deploy/compose.yaml up --build
# Grafana is then at http://localhost:3000. `down --volumes` starts the story over.
name: fraud-monitor

x-monitor: &monitor
  image: fraud-monitor:0.1.0
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]

x-story: &story
  DAYS: "112"
  STORY: sudden --per-day 10000 --change-day 91

services:
  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 30s
      timeout: 30s
      start_period: 2m
    restart: unless-stopped

  simulator:
    <<: *monitor
    environment: *story
    entrypoint: [sh, -c, "exec fraud-monitor simulate $$STORY --days $$DAYS --live -c /etc/fraud-monitor/config.yaml"]
    volumes: ["./compose/config.yaml:/etc/fraud-monitor/config.yaml:ro"]
    healthcheck: {disable: true}
    depends_on:
      kafka: {condition: service_healthy}
    restart: unless-stopped

  monitor:
    <<: *monitor
    build: {context: .., dockerfile: deploy/Dockerfile}
    volumes:
      - ./compose/config.yaml:/etc/fraud-monitor/config.yaml:ro
      - state:/var/lib/fraud-monitor
    ports: ["127.0.0.1:9464:9464"]
    depends_on:
      simulator: {condition: service_started}
    stop_grace_period: 1m
    restart: unless-stopped  # also until the simulator has made the topics

  # These two fill the dashboards with the same story's past, once.
  history:
    <<: *monitor
    environment: *story
    entrypoint: [sh, /etc/fraud-monitor/history.sh, /etc/fraud-monitor/config.yaml]
    volumes: ["./compose:/etc/fraud-monitor:ro", "history:/var/lib/fraud-monitor"]
    healthcheck: {disable: true}

  backfill:
    image: &prometheus prom/prometheus:v2.42.0
    entrypoint:
      - sh
      - -ec
      - |
        test -e /prometheus/backfilled && exit
        promtool tsdb create-blocks-from openmetrics --max-block-duration=486h /history/history.om /prometheus
        touch /prometheus/backfilled
    volumes: ["history:/history:ro", "prometheus:/prometheus"]
    depends_on:
      history: {condition: service_completed_successfully}

  prometheus:
    image: *prometheus
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=400d
      - --web.external-url=http://localhost:9090
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]
    depends_on:
      backfill: {condition: service_completed_successfully}
    restart: unless-stopped

  alertmanager:
    image: prom/alertmanager:v0.25.0
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
      - --web.external-url=http://localhost:9093
    volumes: ["./alertmanager:/etc/alertmanager:ro", "alertmanager:/alertmanager"]
    ports: ["127.0.0.1:9093:9093"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.0.2
    environment:
      # Anyone on this machine may look, and nobody can sign in.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fraud-performance.json
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]
    restart: unless-stopped

volumes:
  kafka:
  state:
  history:
  prometheus:
  alertmanager:
