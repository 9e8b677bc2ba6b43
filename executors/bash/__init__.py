from ..python import WithPython

# In a project the script starts by removing itself, and Bash reads on from the open file.
START = """
[ ! -f /onyx/packages/.env ] || . /onyx/packages/.env
. /onyx/support/profile.sh
if [ -f /onyx/out/in-project ] && bash -n "$1"; then
  sed -i '1s|^|rm -f "$0" /onyx/out/in-project; |' "$1"
fi 2>/dev/null
exec bash "$@"
"""


class Bash(WithPython):
    name = "bash"
    aliases = ("sh", "shell")
    description = "python3 and everyday tools"
    source = "main.sh"
    run = ("sh", "-c", START, "sh", "main.sh")
    self_test = "echo $((6 * 7))"
