"""What the collection hooks need to know about a test."""

# What `make test` leaves out of the contract suite, and what it takes of the integration tests.
LONG_CONTRACT = (
    "test_documents",
    "test_sturdy_sessions",
    "test_as_models_write",
    "test_like_the_real_thing",
)
QUICK_INTEGRATION = ("test_lockdown", "test_stdio", "test_imports", "test_output_dir")
COSTLY_FIXTURES = {"second_engine", "docker_services", "small_disk"}


def mode_of(item):
    """The mode that a contract test runs in. Any other test has none."""
    return item.callspec.params["mode"] if item.path.parent.name == "contract" else None


def call_of(item):
    """The arguments of a contract test's call, as far as its parameters tell them."""
    params = item.callspec.params
    return params["case"]["arguments"] if "case" in params else params


def fetches(item):
    return "packages" in call_of(item) or "fetches" in item.callspec.params.get("case", ())


def is_quick(item):
    """Whether `make test` runs it: the unit tests, and every language in real containers."""
    if item.get_closest_marker("slow") or COSTLY_FIXTURES.intersection(item.fixturenames):
        return False
    if mode := mode_of(item):
        needs_more = fetches(item) or "version" in call_of(item)
        return mode == "warm" and not needs_more and item.path.stem not in LONG_CONTRACT
    return item.nodeid.startswith("tests/unit/") or item.path.stem in QUICK_INTEGRATION
