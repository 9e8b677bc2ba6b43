"""What the library's small operations cost: a session's files, and calls to functions."""

import statistics
import time
from collections.abc import Callable, Iterator

from onyx import Onyx

_CALLS = 2000
_LOOPS = {
    "python": f"""import statistics, time
times = []
for n in range({_CALLS}):
    began = time.perf_counter()
    assert twice(n) == 2 * n
    times.append(time.perf_counter() - began)
print(statistics.median(times) * 1000)""",
    "node": f"""const times = [];
for (let n = 0; n < {_CALLS}; n++) {{
  const began = performance.now();
  if (await twice(n) !== 2 * n) process.exit(1);
  times.push(performance.now() - began);
}}
console.log(times.sort((a, b) => a - b)[{_CALLS // 2}]);""",
}


def twice(number: int) -> int:
    return 2 * number


async def twice_async(number: int) -> int:
    return 2 * number


def median_ms(work: Callable[[], object], times: int) -> float:
    samples = []
    for _ in range(times):
        began = time.perf_counter()
        work()
        samples.append((time.perf_counter() - began) * 1000)
    return statistics.median(samples)


def rows() -> Iterator[tuple[str, float]]:
    """Medians, in ms."""
    with Onyx() as onyx, onyx.session() as box:
        box.write("a", content := bytes(range(256)) * 4)
        time.sleep(4)  # The pool is starting a spare.
        yield "Writing 1 KiB", median_ms(lambda: box.write("a", content), 200)
        yield "Reading 1 KiB", median_ms(lambda: box.read("a"), 200)
        if box.read("a") != content:
            raise SystemExit("The file came back changed.")
        yield "A Python call with no functions", median_ms(lambda: box.run("python", "1"), 21)
        lending = median_ms(lambda: box.run("python", "1", functions={"f": twice}), 21)
        yield "The same with functions", lending
        for language, code in _LOOPS.items():
            for kind, function in ("plain", twice), ("async", twice_async):
                result = onyx.run(language, code, functions={"twice": function})
                yield f"A round trip from {language} to a {kind} function", float(result.stdout)
