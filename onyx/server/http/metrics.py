"""Prometheus metrics. They name no caller, so they need no authentication."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from onyx.run.runner import Runner

_SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 120)


def metrics_of(runner: Runner) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    runs = Counter("onyx_runs", "Runs, by verdict", ["language", "status"], registry=registry)
    durations = Histogram(
        "onyx_run_seconds",
        "Whole calls, waiting included",
        ["language"],
        buckets=_SECONDS,
        registry=registry,
    )
    Gauge("onyx_running", "Calls running", registry=registry).set_function(
        lambda: runner.gate.running
    )
    Gauge("onyx_waiting", "Calls in line", registry=registry).set_function(
        lambda: runner.gate.waiting
    )

    def observe(language: str, status: str, seconds: float) -> None:
        runs.labels(language, status).inc()
        durations.labels(language).observe(seconds)

    runner.observers.append(observe)
    return registry
