"""What Onyx makes of the events that an engine sends while it pulls."""

import pytest
from docker.errors import NotFound

from onyx import Unavailable
from onyx.backends.docker.images import debian, registry
from onyx.backends.docker.images.registry import Registries, RegistryUnreachable
from onyx.backends.docker.images.store import ImageMaker, Source

BEGUN = {"status": "Pulling from library/python"}
RESET = {"errorDetail": {"message": "read: connection reset by peer"}}


class Engine:
    """Has no image, and answers each pull with the next list of events, or else the last."""

    def __init__(self, *pulls):
        self.pulls, self.tries = pulls, 0

    def pull(self, *_, **__):
        self.tries += 1
        return iter(self.pulls[min(self.tries, len(self.pulls)) - 1])

    def inspect_image(self, name):
        raise NotFound(name)

    def images(self, **_):
        return []


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(registry, "_PAUSES", (0, 0, 0))


def pull(engine, registries=None):
    progress = []
    (registries or Registries()).pull(engine, "python:3", lambda *told: progress.append(told[1:]))
    return progress


def test_progress_may_lack_its_figures():
    details = [{"total": 9}, {}, None, {"current": 1}, {"current": 4, "total": 9}]
    events = [{"status": "Downloading", "id": "a", "progressDetail": each} for each in details]
    assert pull(Engine(events)) == [(0, 0), (0, 9), (4, 9)]


@pytest.mark.parametrize("event", [{"error": "denied"}, {"errorDetail": {"message": "denied"}}])
def test_a_refusal_is_read_from_either_key_and_is_not_tried_again(event):
    with pytest.raises(Unavailable, match=r"Could not pull python:3 \(denied\)"):
        pull(engine := Engine([event]))
    assert engine.tries == 1


def test_a_blip_is_tried_again():
    pull(engine := Engine([RESET], [BEGUN, RESET], [BEGUN]))
    assert engine.tries == 3


def test_a_registry_that_has_answered_is_not_called_unreachable():
    with pytest.raises(Unavailable, match=r"broke off \(read: connection reset") as raised:
        pull(Engine([BEGUN, RESET], [RESET]))
    assert not isinstance(raised.value, RegistryUnreachable)


def test_a_silent_registry_is_waited_for_only_once():
    engine, registries = Engine([RESET]), Registries()
    for _ in range(3):
        with pytest.raises(RegistryUnreachable):
            pull(engine, registries)
    assert engine.tries == 4


@pytest.mark.parametrize("is_linux", [True, False])
def test_only_linux_is_told_of_the_debian_builder(catalog, monkeypatch, is_linux):
    monkeypatch.setattr(debian, "IS_POSSIBLE", is_linux)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(Unavailable, match=r"^The registry docker\.io cannot be reached") as raised:
        ImageMaker(Source.AUTO, None, None).make(
            Engine([RESET]), catalog.find("go").image, lambda *_: None
        )
    assert ("mmdebstrap" in str(raised.value)) == is_linux
