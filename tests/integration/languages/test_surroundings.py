"""What a program finds around it follows the server and its configuration."""

import pytest

from onyx.backends.recipe import base_name, prepared_name
from onyx.languages.catalog import Catalog
from tests.support.server import onyx

# Each prints the hour at which 1970 began.
HOURS = {
    "python": "import datetime; print(datetime.datetime.fromtimestamp(0).hour)",
    "bash": "date -d @0 +%-H",
    "node": "console.log(new Date(0).getHours())",
    "java": "void main() { IO.println(new java.util.Date(0).toString().charAt(12)); }",
    "c": "#include <stdio.h>\n#include <time.h>\n"
    'int main() { time_t t = 0; printf("%d\\n", localtime(&t)->tm_hour); }',
    "go": 'package main\nimport ("fmt"; "time")\n'
    "func main() { fmt.Println(time.Unix(0, 0).Hour()) }",
}


def test_programs_have_the_servers_time_zone(serve):
    server = serve("[pool]\nsize = 0", env={"TZ": "Asia/Tokyo"})
    hours = {name: server.run(name, code).stdout for name, code in HOURS.items()}
    assert hours == dict.fromkeys(HOURS, "9\n")


def test_a_languages_own_time_zone_wins(serve):
    server = serve('[languages.bash]\nenv = ["TZ=UTC"]', env={"TZ": "Asia/Tokyo"})
    assert server.run("bash", HOURS["bash"]).stdout == "0\n"


@pytest.mark.parametrize("target", ["/mnt/data", "/mnt/data/sub"])
def test_a_mount_keeps_its_place_under_mnt(serve, put, tmp_path, engine, busybox, target):
    put({"data/a": "42"})
    config = f"""
        [languages.boxed]
        image = "{busybox()}"
        source = "x.sh"
        run = ["sh", "x.sh"]
        mounts = [{{ source = "{tmp_path}/data", target = "{target}" }}]
    """
    server = serve(config)
    image = Catalog(tmp_path / "config").find("boxed").image
    try:
        assert onyx("pull", "boxed", env=server.env).returncode == 0
        reply = server.run("boxed", f"cp {target}/a /mnt/user-data/outputs/b; ls")
    finally:
        for name in prepared_name(image), base_name(image):
            engine.api.remove_image(name, force=True)
    assert reply.stdout == "b\nx.sh\n"
    assert [(file["path"], file["text"]) for file in reply.files] == [("b", "42")]
