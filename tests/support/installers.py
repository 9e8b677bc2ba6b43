from onyx.languages.discover import bundled

INSTALLERS = {installer.name: installer for installer, _ in bundled("installers")}
