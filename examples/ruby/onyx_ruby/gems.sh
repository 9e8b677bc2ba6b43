# shellcheck shell=sh disable=SC2154
# Bundler fetches the gems, and then installs them into the set with the registry out of reach.

fetch() {
  [ -f Gemfile ] || echo 'source "https://rubygems.org"' >Gemfile
  for spec; do
    case $spec in
      *@*) printf '\ngem "%s", "%s"\n' "${spec%@*}" "${spec#*@}" ;;
      *) printf '\ngem "%s"\n' "$spec" ;;
    esac
  done >>Gemfile
  bundle cache --no-install
  needs_build
}

build() { GEM_HOME=$set bundle install --local; }
