"""Prints "up", "forbidden" or "down" for the engine that Onyx would use."""

import docker

try:
    docker.from_env(timeout=10).ping()
    print("up")
except (docker.errors.DockerException, OSError) as error:
    print("forbidden" if "Permission denied" in str(error) else "down")
