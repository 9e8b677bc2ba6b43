"""Prometheus metrics. They name no caller, so they need no authentication."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from onyx.api.service import Service

_SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 120)


def metrics_of(service: Service) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    runs = Counter("onyx_runs", "Runs, by verdict", ["language", "status"], registry=registry)
    about = "Whole calls, waiting included"
    durations = Histogram(
        "onyx_run_seconds", about, ["language"], buckets=_SECONDS, registry=registry
    )
    running = Gauge("onyx_running", "Calls running", registry=registry)
    waiting = Gauge("onyx_waiting", "Calls in line", registry=registry)
    jobs = Gauge("onyx_jobs", "Runs that have outlived their call", registry=registry)
    jobs.set_function(lambda: len(service.scheduler.jobs))
    running.set_function(lambda: len(service.scheduler.running))
    waiting.set_function(lambda: len(service.scheduler.waiting))

    def observe(language: str, status: str, seconds: float) -> None:
        runs.labels(language, status).inc()
        durations.labels(language).observe(seconds)

    service.observers.append(observe)
    return registry
