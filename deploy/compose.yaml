# Onyx for a team on one machine. Its sandboxes are its siblings on the same engine.
# Give each member a line of "name" = "secret" in a file outside this repository. Then:
#   export ONYX_TOKENS="$(cat ~/tokens.toml)" DOCKER_GID=$(stat -c %g /var/run/docker.sock)
#   docker compose up -d
services:
  onyx:
    image: localhost/onyx/server:latest
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        BASE: ${ONYX_BASE_IMAGE:-python:3.11-slim-bookworm}
    environment:
      ONYX_TOKENS: ${ONYX_TOKENS:-}
      ONYX_TOKEN: ${ONYX_TOKEN:-} # For a server with one user.
    ports:
      - "127.0.0.1:${ONYX_PORT:-8000}:8000"
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock
      - ./images.toml:/etc/onyx/images.toml:ro
      - /tmp # Packages pass through here, and are too large for memory.
      - state:/var/lib/onyx # Callers' files, the key that signs their links, and kept sessions.
    group_add:
      - "${DOCKER_GID:?set DOCKER_GID to the group of the Docker socket}"
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    stop_grace_period: 160s
    restart: unless-stopped
volumes:
  state:
