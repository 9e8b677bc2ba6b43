"""An agent's loop in a private session: put a file in, run what the model writes, take one out."""

from onyx import Onyx

REPLIES = iter(
    [
        "import pandas as pd\nsales = pd.read_csv('sales.csv')\nsales['Amount'].sum()",
        "open('total.txt', 'w').write(str(sales['amount'].sum()))",
    ]
)


def model(prompt: str) -> str:
    """A scripted model, which gets a column's name wrong at first. Call a real one here."""
    return next(REPLIES)


with Onyx() as onyx, onyx.session() as box:
    box.write("sales.csv", "region,amount\nnorth,37\nsouth,5\n")
    prompt = "Write Python that saves the total of sales.csv in total.txt."
    for _ in range(5):
        result = box.run("python", model(prompt))
        if result.status == "ok":
            break
        prompt = f"That failed. Try again.\n{result.stderr}"
    print(box.read("total.txt").decode())
