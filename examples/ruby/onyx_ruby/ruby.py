from onyx import Executor


class Ruby(Executor):
    name = "ruby"
    aliases = ("rb",)
    description = "standard library only"
    image = "ruby:3.3-slim-trixie"
    source = "main.rb"
    support = "support"
    run = ("ruby", "-I.", "-r/onyx/support/unbuffered.rb", "main.rb")
    self_test = "puts 6 * 7"
