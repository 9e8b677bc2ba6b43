"""What the collection hooks need to know about a test."""


def mode_of(item):
    """The mode that a contract test runs in. Any other test has none."""
    return item.callspec.params["mode"] if item.path.parent.name == "contract" else None
