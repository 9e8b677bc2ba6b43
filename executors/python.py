from onyx import Executor


class Python(Executor):
    name = "python"
    aliases = ("py", "python3")
    description = "a last bare expression comes back as `value`"
    source = "main.py"
    support = "support/python"
    launcher = ("python3", "/onyx/support/launcher.py")
    run = ("run", "main.py")
    env = {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    self_test = "print(6 * 7)"
