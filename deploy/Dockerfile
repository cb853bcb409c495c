# From the repository's root: docker build -f deploy/Dockerfile -t fraud-monitor:0.1.0 .
FROM python:3.11-slim AS build
COPY pyproject.toml README.md /source/
COPY monitor /source/monitor
RUN python -m venv /opt/fraud-monitor && /opt/fraud-monitor/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
COPY --from=build /opt/fraud-monitor /opt/fraud-monitor
RUN useradd --uid 10001 --user-group --no-create-home monitor \
    && install -d -o monitor -g monitor /var/lib/fraud-monitor
# Within a container, loopback cannot be reached: publish the port with care, or set http.token.
ENV PATH=/opt/fraud-monitor/bin:$PATH \
    FRAUD_MONITOR_HTTP__HOST=0.0.0.0 \
    FRAUD_MONITOR_STATE_DIR=/var/lib/fraud-monitor
USER 10001:10001
WORKDIR /var/lib/fraud-monitor
EXPOSE 9464
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 9464); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["fraud-monitor"]
CMD ["run", "-c", "/etc/fraud-monitor/config.yaml"]
