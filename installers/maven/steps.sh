# shellcheck shell=sh disable=SC2154,SC2086
# The set has Maven's local repository, and in `classpath` the jars for a program, in Maven's order.
export MAVEN_OPTS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Daether.connector.basic.threads=8'

maven() { mvn --batch-mode --strict-checksums --settings $set/settings.xml -Dmaven.repo.local=$set/repository "$@"; }

fetch() {
  command -v mvn >/dev/null || { echo '[ERROR] The image has no Maven. See docs/packages.md.' && exit 1; }
  echo "<settings><mirrors><mirror><id>central</id><mirrorOf>external:*</mirrorOf><url>$MVNW_REPOURL</url>
    </mirror></mirrors></settings>" >$set/settings.xml
  [ $# = 0 ] || named "$@"
  [ -f pom.xml ] || return 0
  [ -z "$program" ] || helper jars --non-recursive
  [ -n "$script" ] || return 0
  [ -d $set/maven ] || get_maven
  one_test='-Dtest=PlaceholderTest -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false'
  maven --fail-never test $goals $one_test -Dgpg.skip >/tmp/said 2>&1 || true
  grep -q '^\[ERROR\]' /tmp/said || return 0
  # A plug-in may have stopped the build over a placeholder, and with that the fetching.
  helper plugins --fail-never -Dgoals="test $goals" >/dev/null 2>&1 || true
  maven --fail-never compiler:compile compiler:testCompile surefire:test $one_test >/tmp/said 2>&1 || true
  ! grep -E '^\[(ERROR|FATAL)\].*(Could not (find|transfer)|was not found|Non-|Checksum)' /tmp/said |
    grep -v SNAPSHOT
}

# A project gets Apache's own Maven, as its wrapper names it. Debian's has older default plug-ins,
# and so passes over JUnit 5's tests in silence.
get_maven() {
  wrapper=.mvn/wrapper/maven-wrapper.properties
  path=$(sed -n 's/\r//; s,^distributionUrl=.*/org/apache/,org/apache/,p' $wrapper 2>/dev/null) || true
  jar=$(sed -n 's/\r//; s,^wrapperUrl=.*/maven2/,,p' $wrapper 2>/dev/null) || true
  [ -z "$jar" ] || curl -fsSo /dev/null "$MVNW_REPOURL/$jar" || true
  curl -fsSo /tmp/maven.zip "$MVNW_REPOURL/${path:-org/apache/maven/apache-maven/3.9.16/apache-maven-3.9.16-bin.zip}"
  unzip -q /tmp/maven.zip -d /tmp/maven && mv /tmp/maven/* $set/maven
  setting 'PATH=/onyx/packages/maven/bin:$PATH'
}

named() {
  list_jars "$@"
  # Running JUnit's tests takes more, in the versions that go with the JUnit that was found.
  jupiter=$(version_of junit-jupiter-api) platform=$(version_of junit-platform-commons)
  runner=${jupiter:+org.junit.jupiter:junit-jupiter:$jupiter}
  case " $*" in *' junit:'*) runner="$runner org.junit.vintage:junit-vintage-engine:${jupiter:-5.13.4}" ;; esac
  [ -z "$runner" ] || list_jars $runner "$@" "org.junit.platform:junit-platform-console:${platform:-1.13.4}"
}

version_of() { sed -n "s,.*/$1/\([^/]*\)/.*,\1,p" /tmp/jars; }

list_jars() {
  for spec; do
    group=${spec%%:*} artifact=$(echo "$spec" | cut -d : -f 2) version=$(echo "$spec" | cut -d : -f 3)
    [ -n "$version" ] || version=$(newest "$(echo "$group" | tr . /)/$artifact")
    [ -n "$version" ] || { echo "[ERROR] Could not find a release of $spec" >&2 && exit 1; }
    echo "<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId><version>$version</version></dependency>"
  done >/tmp/list
  pom program "<dependencies>$(cat /tmp/list)</dependencies>" >/tmp/program.xml
  rm -f /tmp/jars
  helper jars --file /tmp/program.xml
}

# Maven's own RELEASE may be a beta, or a date that was once used as a version.
newest() {
  curl -fsS "$MVNW_REPOURL/$1/maven-metadata.xml" | grep -o '<version>[^<]*' | cut -c 10- | grep -E '^[[:alnum:]._+-]+$' >/tmp/versions
  { grep -Eiv 'alpha|beta|snapshot|preview|[.-](rc|cr|m|b|ea|pre)[.-]?[0-9]*$' /tmp/versions || cat /tmp/versions; } >/tmp/finished
  { grep -Ev '^[0-9]{8}' /tmp/finished || cat /tmp/finished; } | sort -V | tail -n 1
}

# helper GOAL OPTION...: runs Helper.java as a plug-in. Maven's usual ones for that bring a hundred jars.
helper() {
  [ -d $set/repository/onyx/helper ] || (
    mkdir -p /tmp/plugin/META-INF/maven $set/repository/onyx/helper/1 && cd /tmp/plugin
    home=$(dirname "$(readlink -f "$(command -v mvn)")")/..
    javac -J-XX:TieredStopAtLevel=1 -proc:none -cp "$home/lib/*:$home/boot/*" -d . /onyx/installer/Helper.java
    cp /onyx/installer/plugin.xml META-INF/maven
    jar -cf $set/repository/onyx/helper/1/helper-1.jar .
    pom helper >$set/repository/onyx/helper/1/helper-1.pom
  )
  maven onyx:helper:1:"$@"
}

# pom NAME [MORE]
pom() {
  echo "<project><modelVersion>4.0.0</modelVersion><groupId>onyx</groupId><artifactId>$1</artifactId>
    <version>1</version>${2:-}</project>"
}

# Without its notes on where each came from, Maven takes these as they are and writes nothing there.
finish() {
  [ ! -s /tmp/jars ] || grep "\.jar$" /tmp/jars | paste -sd : | tr -d '\n' >$set/classpath
  # `mvn install` has put the placeholders there.
  grep -lrs '>=$' --include=_remote.repositories $set/repository | sed 's,/[^/]*$,,' | xargs -r rm -rf
  [ ! -d $set/repository ] || find $set/repository -type f \( -name '_*' -o -name '*.lastUpdated' -o -name '*.sha1' \
    -o -name 'maven-metadata*' -o -name resolver-status.properties \) -delete
}
