"""Onyx runs model-written code in throw-away containers. Subclass `Executor` to add a language."""

from onyx.executor import Executor

__all__ = ["Executor"]
