# A registry on loopback, to test pulling. support/compose.py builds the image from Debian's package.
services:
  registry:
    image: localhost/onyx-test/registry:latest
    command: [docker-registry, serve, /etc/docker/registry/config.yml]
    environment:
      REGISTRY_AUTH: none
    ports:
      - "127.0.0.1::5000"
    stop_grace_period: 1s
