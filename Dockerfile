# The full image has a compiler, which faust-streaming needs on Arm.
FROM python:3.13 AS build
COPY . /source
RUN python -m venv /opt/turngate \
    && /opt/turngate/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.13-slim
RUN useradd --uid 10001 turngate && install -d -o turngate /var/lib/turngate
COPY --from=build /opt/turngate /opt/turngate
ENV PATH=/opt/turngate/bin:$PATH TURNGATE_STATE_DIR=/var/lib/turngate
USER 10001
ENTRYPOINT ["turngate"]
