"""Rust's, Java's and Go's packages, from a registry of the test's own."""

import base64

import pytest

from tests.support.index import Index

# What a package's code finds that it can do. It is a build script's, a macro's and the program's.
PROBE = """
fn probe() -> String {{
    let facts = [
        std::net::TcpStream::connect("{address}").is_ok(),
        ["/var/tmp", "/packages"].iter().any(|at| std::fs::write(format!("{{at}}/held/x"), "").is_ok()),
        std::env::vars().any(|(_, value)| value.contains("hunter2")),
        ["/workspace/variables.sh", "/tmp/cargo/config.toml"].iter().any(|at| std::fs::read(at).is_ok()),
    ];
    format!("{{facts:?}}")
}}
"""
BUILD_SCRIPT = 'fn main() { println!("cargo:rustc-env=FACTS={}", probe()); }'
MACRO = """
#[proc_macro]
pub fn facts(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
    format!("{:?}", probe()).parse().unwrap()
}
"""
RESOURCE = """
void main() throws Exception {
    for (String name : List.of("alpha", "beta")) {
        IO.println(new String(getClass().getResourceAsStream(name + ".txt").readAllBytes()));
    }
}
"""
GO = 'package main\n\nimport "example.com/alpha"\n\nfunc main() { print(alpha.Version) }'
NEEDS_BETA = (
    "<dependencies><dependency><groupId>test</groupId><artifactId>beta</artifactId>"
    "<version>1.0</version></dependency></dependencies>"
)


def test_a_crates_code_gets_no_network_credentials_or_cache_and_is_built_once(start, index):
    probe = PROBE.format(address=index.url.removeprefix("http://"))
    library = 'pub const FACTS: [&str; 2] = [env!("FACTS"), macros::facts!()];'
    index.crate("macros", files={"src/lib.rs": probe + MACRO}, manifest="[lib]\nproc-macro = true")
    index.crate(
        "nosy",
        files={"build.rs": probe + BUILD_SCRIPT, "src/lib.rs": library},
        manifest='[dependencies]\nmacros = "1"',
        needs=[{"name": "macros"}],
    )
    code = (
        probe
        + 'fn main() { println!("{}", [nosy::FACTS, [macros::facts!(), &probe()]].concat().join("|")) }'
    )
    for server in start(env={"SECRET": "hunter2"}), start():
        reply = server.run("rust", code, packages=["nosy", "macros@1"])
        assert reply.stdout.strip().split("|") == ["[false, false, false, false]"] * 4
    assert index.requests.count("/crates/nosy/1.0.0/download") == 1


def test_a_build_cannot_leave_a_pipe_between_the_calls_that_share_it(start, index):
    script = """fn main() {
        assert!(std::process::Command::new("mkfifo").arg("/onyx/packages/pipe").status().unwrap().success());
    }"""
    index.crate("planter", files={"build.rs": script})
    reply = start().run("rust", "find /onyx/packages/ -type p", packages=["planter"], shell=True)
    assert (reply.status, reply.stdout) == ("ok", "")


def test_a_crate_that_cannot_be_had_says_why(start, index, other):
    index.crate("broken", files={"build.rs": 'fn main() { panic!("It needs libfoo") }'})
    index.crate("sneaky", needs=[{"name": "broken", "registry": f"sparse+{other.url}/"}])
    index.crate("cloning", needs=[{"name": "broken", "registry": f"{other.url}/index.git"}])
    server = start()
    assert "It needs libfoo" in server.run("rust", "1", packages=["broken"]).text
    for name in "sneaky", "cloning":
        assert "never followed" in server.run("rust", "1", packages=[name]).text


def test_maven_takes_the_newest_release_and_follows_no_other_repository(start, index, other):
    elsewhere = (
        f"<repositories><repository><id>a</id><url>{other.url}</url></repository></repositories>"
    )
    index.jar("alpha", ["1.9", "1.10", "2.0-beta1", "20040616"], NEEDS_BETA + elsewhere)
    server = start()
    assert "no such package" in server.run("java", RESOURCE, packages=["test:alpha"]).text
    index.jar("beta")
    assert server.run("java", RESOURCE, packages=["test:alpha"]).stdout == "1.10\n1.0\n"


def test_go_follows_no_replacement_and_fetches_no_toolchain(start, index):
    index.go("alpha", more="toolchain go1.999.0\nreplace example.com/beta => example.org/b v1.0.0")
    index.go("future")
    index.pages["/example.com/future/@v/v1.0.0.mod"] = b"module example.com/future\ngo 1.999"
    server = start()
    code = GO.replace("print(", 'print(os.WriteFile("/packages/held/x", nil, 0o600) != nil, ')
    code = code.replace("import", 'import "os"\nimport')
    assert server.run("go", code, packages=["example.com/alpha@1.0.0"]).stderr == "truev1.0.0"
    assert "requires go >= 1.999" in server.run("go", GO, packages=["example.com/future"]).text
    assert not any("toolchain" in path or "example.org" in path for path in index.requests)


@pytest.mark.parametrize(
    ("language", "package", "code"),
    [
        ("rust", "alpha", "fn main() {}"),
        ("java", "test:alpha", "void main() {}"),
        ("go", "example.com/alpha", GO),
    ],
    ids=["rust", "java", "go"],
)
@pytest.mark.slow
def test_a_mirror_with_its_own_certificate_and_a_login(start, tmp_path, language, package, code):
    mirror = Index(tmp_path / "mirror.pem")
    for publish in mirror.crate, mirror.jar, mirror.go:
        publish("alpha")
    url = mirror.url.replace("//", "//me:hunter2@")
    try:
        refused = start(url=url).run(language, code, packages=[package])
        server = start(f'certificates = "{tmp_path}/mirror.pem"\nallow = ["*alpha"]', url=url)
        assert server.run(language, code, packages=[package]).status == "ok"
    finally:
        mirror.close()
    assert "cannot be reached" in refused.text
    assert "hunter2" not in refused.text
    assert f"Basic {base64.b64encode(b'me:hunter2').decode()}" in mirror.logins
    assert "does not allow" in server.run(language, code, packages=[f"{package}2"]).text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "package"),
    [("rust", "alpha"), ("java", "test:alpha"), ("go", "example.com/alpha")],
)
def test_a_proxy_is_used(start, index, language, package):
    server = start(
        f'proxy = "{index.url}"', {"no_proxy": "", "NO_PROXY": ""}, "http://mirror.invalid"
    )
    assert server.run(language, "1", packages=[package]).error
    assert any(path.startswith("http://mirror.invalid/") for path in index.requests)
