from onyx.executor import SHELL

from ..python import WithPython


class Bash(WithPython):
    name = "bash"
    aliases = ("sh", "shell")
    description = "python3 and everyday tools"
    source = "main.sh"
    run = (*SHELL, "main.sh")
    self_test = "echo $((6 * 7))"
