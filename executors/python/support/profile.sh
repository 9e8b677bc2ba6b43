# shellcheck shell=sh
# A command has to be of the version that is imported. What pip installs here goes to the user's
# folder, since the image is read-only.
PATH=$HOME/.local/bin:/onyx/packages/bin:$PATH
