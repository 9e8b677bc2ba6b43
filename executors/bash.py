from onyx import Executor


class Bash(Executor):
    name = "bash"
    aliases = ("sh", "shell")
    description = "coreutils and python3"
    source = "main.sh"
    run = ("bash", "main.sh")
    env = {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    self_test = "echo $((6 * 7))"
