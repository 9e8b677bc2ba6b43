"""The model writes one program that calls your tools in a loop, and reads only its answer."""

from onyx import Onyx

ORDERS = {"north": [30, 7], "south": [5], "west": [12, 30]}


def regions() -> list[str]:
    """The names of the sales regions."""
    return list(ORDERS)


async def orders(region: str) -> list[int]:
    """The amount of each order in a region."""
    return ORDERS[region]


def model(prompt: str) -> str:
    """A scripted model. Call a real one here."""
    return "print(max(sum(orders(region)) for region in regions()))"


tools = "\n".join(f"{tool.__name__}: {tool.__doc__}" for tool in (regions, orders))
code = model(f"Write Python that prints the best region's total. It may call:\n{tools}")
with Onyx() as onyx:
    result = onyx.run("python", code, functions={"regions": regions, "orders": orders})
print(result.stdout, end="")
