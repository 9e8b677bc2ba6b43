# shellcheck shell=sh
if [ -f /onyx/packages/classpath ]; then
  CLASSPATH=.:$(cat /onyx/packages/classpath)
  export CLASSPATH
fi

# Maven gets a repository that it can write, with links to what was fetched.
if [ -d /onyx/packages/repository ] && [ "$(readlink ~/.m2/.set)" != "$(readlink /onyx/packages)" ]; then
  mkdir -p ~/.m2
  cp -rsf "$(readlink /onyx/packages)/repository" /onyx/packages/settings.xml ~/.m2
  cp -PT --remove-destination /onyx/packages ~/.m2/.set
fi
export MAVEN_ARGS="${MAVEN_ARGS:---batch-mode}"
export MAVEN_OPTS="${MAVEN_OPTS:--XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xss16m}"
