def test_a_well_known_import_is_fetched_and_nothing_else_is(start, index):
    index.wheel("inflection")
    index.npm("dayjs")
    server = start()
    assert server.run("python", "import alpha").status == "runtime_error"
    own = {"inflection.py": "version = 'own'"}
    code = "import inflection; inflection.version"
    assert server.run("python", code, files=own).value == "'own'"
    server.run("python", "1", files=own, session="s")
    assert server.run("python", code, session="s").value == "'own'"
    assert server.run("python", "import schema.user", files={"schema/user.py": ""}).status == "ok"
    assert index.requests == []
    assert server.run("python", "import mine", files={"mine.py": code}).status == "ok"
    assert (
        server.run("typescript", "import d from 'dayjs'; console.log(d.name)").stdout == "dayjs\n"
    )


def test_the_images_own_packages_fetch_nothing_and_a_pin_wins(start, index):
    index.wheel("tabulate", "0.1")
    index.wheel("needy", requires=["numpy"])
    server = start()
    assert server.run("python", "import yaml", packages=["PyYAML", "sklearn"]).status == "ok"
    assert index.requests == []
    code = "import needy, tabulate; tabulate.version"
    assert server.run("python", code, packages=["needy", "tabulate==0.1"]).value == "'0.1'"
    assert not any("numpy" in path for path in index.requests)


def test_an_import_that_cannot_be_fetched_costs_a_warning_and_one_try(start, index):
    server, code = start(), "try: import ujson\nexcept ImportError: print('without')"
    for _ in range(2):
        reply = server.run("python", code)
        assert reply.stdout == "without\n"
        assert "ujson" in reply.warnings[0]
        assert index.requests in (["/simple/ujson/"], [])
        index.requests.clear()


def test_every_way_to_name_a_package_obeys_the_operator(start, index):
    declared = "!pip install rich\n1", '# /// script\n# dependencies = ["rich"]\n# ///\n1'
    for config, refusal in ("allow = ['alpha']", "not allow"), ("enabled = false", "switched off"):
        server = start(config)
        assert server.run("python", "import rich").status == "runtime_error"
        assert all(refusal in server.run("python", code).text for code in declared)
        assert server.run("python", "%pip install tqdm\nimport tqdm").status == "ok"
    assert "is not a package" in server.run("python", f"!pip install -i {index.url} a").text
    assert index.requests == []
