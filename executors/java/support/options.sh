# shellcheck shell=sh disable=SC2034
# build FOLDER: compiles the launcher from the sources beside this file, which are in $support.
# shellcheck disable=SC2154
build() {
  javac -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -J-XX:ActiveProcessorCount=1 \
    --add-exports java.base/jdk.internal.vm.annotation=ALL-UNNAMED -d "$1" "$support"/*.java
}

# A class archive serves only a JVM started with the collector that it was made with.
options='-ea -Xss256m -XX:+UseSerialGC -XX:-UsePerfData -Xlog:disable -Xlog:all=warning:stderr
  -Xlog:cds*=off:stderr -XX:+DisplayVMOutputToStderr -Dfile.encoding=UTF-8'
