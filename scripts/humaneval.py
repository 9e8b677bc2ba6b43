"""Times an Inspect evaluation on Onyx and on Inspect's own Docker sandbox, with the same image.

Its argument is HumanEval.jsonl.gz, from OpenAI's human-eval repository. A scripted model answers
each problem with its published solution. Inspect's sandbox needs Docker 24 and Compose.
"""

import gzip
import json
import sys
import tempfile
import time
from pathlib import Path

import docker
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessage, ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer
from inspect_ai.solver import TaskState
from inspect_ai.util import sandbox

from onyx.backends.recipe import prepared_name
from onyx.languages.catalog import Catalog

with gzip.open(sys.argv[1]) as lines:
    PROBLEMS = {each["prompt"]: each for each in map(json.loads, lines)}


def solve(messages: list[ChatMessage], *_: object) -> ModelOutput:
    output = ModelOutput.from_content("mockllm", PROBLEMS[messages[-1].text]["canonical_solution"])
    output.usage = ModelUsage()
    return output


@scorer(metrics=[accuracy()])
def passes_its_tests() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        problem = PROBLEMS[state.input_text]
        code = f"{state.input_text}{state.output.completion}\n{problem['test']}\n"
        check = f"check({problem['entry_point']})"
        done = await sandbox().exec(["python", "-c", code + check], timeout=30)
        return Score(value=CORRECT if done.success else INCORRECT)

    return score


def measure(provider: str | tuple[str, str], scratch: str) -> float:
    task = Task(
        [Sample(prompt) for prompt in PROBLEMS], scorer=passes_its_tests(), sandbox=provider
    )
    model, engine = get_model("mockllm/model", custom_outputs=solve), docker.from_env().api
    before, began = len(engine.containers(all=True)), time.monotonic()
    [log] = eval(task, model=model, display="none", log_dir=scratch)
    if log.error:
        raise SystemExit(log.error.message)
    seconds, left = time.monotonic() - began, len(engine.containers(all=True)) - before
    scores = [score.value for each in log.samples or () for score in (each.scores or {}).values()]
    print(
        f"{provider}: {scores.count(CORRECT)} of {len(PROBLEMS)} pass in {seconds:.1f} s, "
        f"and {left} containers are left"
    )
    return seconds


with tempfile.TemporaryDirectory() as scratch:
    # Inspect's own defaults, but for the image.
    service = {
        "image": prepared_name(Catalog().find("bash").image),
        "x-local": True,
        "command": "tail -f /dev/null",
        "init": True,
        "network_mode": "none",
        "stop_grace_period": "1s",
    }
    (compose := Path(scratch, "compose.yaml")).write_text(
        json.dumps({"services": {"default": service}})
    )
    ratio = measure(("docker", str(compose)), scratch) / measure("onyx", scratch)
    print(f"Onyx is {ratio:.1f} times as fast.")
