from onyx import Executor

# In a project the script starts by removing itself, and Bash reads on from the open file.
START = """
[ ! -f /onyx/packages/.env ] || . /onyx/packages/.env
. /onyx/support/profile.sh
if [ -f /onyx/out/in-project ] && bash -n "$1"; then
  sed -i '1s|^|rm -f "$0" /onyx/out/in-project; |' "$1"
fi 2>/dev/null
exec bash "$@"
"""


class Bash(Executor):
    name = "bash"
    aliases = ("sh", "shell")
    description = "python3 and everyday tools"
    source = "main.sh"
    support = "support/python"  # A script's python3 gets packages and plots too.
    run = ("sh", "-c", START, "sh", "main.sh")
    installer = "pip"
    env = {
        "PYTHONUNBUFFERED": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONPATH": "/onyx/support/site:/onyx/packages",
        "MPLBACKEND": "agg",
    }
    self_test = "echo $((6 * 7))"
