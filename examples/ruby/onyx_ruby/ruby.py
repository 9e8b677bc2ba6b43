from collections.abc import Mapping

from onyx import Executor, Installer


class Gems(Installer):
    name = "gem"
    urls = ("https://rubygems.org/",)
    requirement = r"([a-z0-9][\w.-]*)(?:@\d[\w.]*)?"
    example = "rake@13.2.1"
    manifests = ("Gemfile", "Gemfile.lock")
    commands = ("bundle",)
    scripts = ("gems.sh",)
    symptoms = {
        "unknown": "Could not find gem",
        "no_import": r"cannot load such file -- (\w[\w/-]{0,100})",
        "not_installed": "Could not find .* in locally installed gems",
    }

    def variables(self, gate: str, authority: str) -> Mapping[str, str]:
        return {"BUNDLE_MIRROR__ALL": gate}


class Ruby(Executor):
    name = "ruby"
    aliases = ("rb",)
    description = "takes gems"
    image = "ruby:3.3-slim-trixie"
    source = "main.rb"
    support = "support"
    run = ("ruby", "-I.", "-r/onyx/support/unbuffered.rb", "main.rb")
    installer = "gem"
    env = {"GEM_HOME": "/tmp/.gem", "GEM_PATH": "/onyx/packages:", "BUNDLE_APP_CONFIG": ".bundle"}
    products = (".bundle/", "/vendor/bundle/", "/vendor/cache/", ".yardoc/")
    self_test = "puts 6 * 7"

    def hint_for(self, output: str) -> str | None:
        if "No such file or directory @ rb_sysopen" in output:
            return "To read a file, pass it in `files`. To write one, make its folder first."
        return None
