# The Onyx server. Build from the repository's root: docker build -f deploy/Dockerfile .
ARG BASE=python:3.11-slim-bookworm
FROM $BASE AS build
COPY . /source
RUN python3 -m pip install --no-cache-dir --target /opt/server \
    --constraint /source/requirements-dev.txt '/source[http,kubernetes]'

FROM $BASE
COPY --from=build /opt/server /opt/server
RUN install -d -o 10001 -g 10001 -m 700 /var/lib/onyx
ENV PYTHONPATH=/opt/server ONYX_CONFIG_DIR=/etc/onyx ONYX_STATE_DIR=/var/lib/onyx HOME=/tmp
USER 10001:10001
EXPOSE 8000
ENTRYPOINT ["python3", "-P", "-m", "onyx"]
CMD ["serve", "--http", "0.0.0.0:8000"]
