"""An Inspect evaluation whose tools run in Onyx. It needs the `inspect` extra."""

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer
from inspect_ai.solver import TaskState, generate, use_tools
from inspect_ai.tool import bash
from inspect_ai.util import sandbox


@scorer(metrics=[accuracy()])
def wrote_the_total() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        written = (await sandbox().read_file("total")).strip()
        return Score(value=CORRECT if written == target.text else INCORRECT, answer=written)

    return score


task = Task(
    dataset=[
        Sample("Write the sum of `numbers` to `total`.", target="42", files={"numbers": "37\n5\n"})
    ],
    solver=[use_tools(bash()), generate()],
    scorer=wrote_the_total(),
    sandbox="onyx",
)

# A scripted model. Name a real one in its place.
replies = [
    ModelOutput.for_tool_call("mockllm", "bash", {"command": "paste -sd+ numbers | bc >total"}),
    ModelOutput.from_content("mockllm", "Done."),
]
for reply in replies:
    reply.usage = ModelUsage()  # Or else Inspect would download a tokenizer to count with.

[log] = eval(task, model=get_model("mockllm/model", custom_outputs=replies), display="none")
for sample in log.samples or ():
    print(*(score.answer for score in (sample.scores or {}).values()))
