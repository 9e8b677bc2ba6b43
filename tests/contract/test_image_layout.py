"""What goes wrong where an image has users, homes and proxies of its own, as official ones do."""

import pytest

TOOLCHAIN = {"rust-toolchain.toml": '[toolchain]\nchannel = "1.70.0"\n'}


def test_the_users_home_is_writable_however_it_is_looked_up(server, language):
    code = 'id -un; getent passwd 1000 | cut -d: -f6; touch "$HOME/a" && echo "$HOME"'
    assert server.run(language, code, shell=True).stdout == "sandbox\n/tmp\n/tmp\n"


@pytest.mark.parametrize("language", ["java"])
def test_java_can_write_to_its_home(server, language):
    code = """
import java.nio.file.*;
void main() throws Exception {
    Files.writeString(Path.of(System.getProperty("user.home"), "a.csv"), "42");
}"""
    reply = server.run(language, code)
    assert [(file["path"], file["text"]) for file in reply.files] == [("tmp/a.csv", "42")], reply


@pytest.mark.parametrize("language", ["go"])
def test_go_installs_a_program(server, language):
    files = {"go.mod": "module answer\n", "a.go": "package main\nfunc main() { print(42) }"}
    reply = server.run(language, "go install . && answer", shell=True, files=files)
    assert (reply.status, reply.stderr, reply.files) == ("ok", "42", [])


@pytest.mark.parametrize("language", ["rust"])
def test_cargo_checks_and_installs_a_program(server, language):
    code = """
        cargo init -q --name tool --vcs none && cargo fmt --check && cargo clippy -q &&
        cargo install -q --offline --path . && tool"""
    assert server.run(language, code, shell=True, files=TOOLCHAIN).stdout == "Hello, world!\n"


@pytest.mark.parametrize("language", ["rust"])
def test_rust_keeps_to_the_images_toolchain(server, language):
    assert server.run(language, 'fn main() { print!("42") }', files=TOOLCHAIN).stdout == "42"


@pytest.mark.parametrize("language", ["rust"])
def test_rust_links_on_one_thread(server, language):
    code = """
        echo 'fn main() {}' | rustc - -o /tmp/a -Clink-arg=-B/opt/onyx/linker -Clink-arg=-Wl,--reproduce=/tmp/link
        tar -xOf /tmp/link --wildcards '*/response.txt'"""  # noqa: E501
    assert "--threads" in server.run(language, code, shell=True).stdout
