# shellcheck shell=sh disable=SC2086,SC2154,SC1091,SC2034
# start.sh [run ARG...]: with those words it runs what was built, and without them it waits for jobs.
support=/onyx/support
. $support/options.sh

if [ -f /opt/onyx/launcher.jar ]; then
  entry=/opt/onyx/entry.jar launcher=/opt/onyx/launcher.jar
  options="$options -XX:SharedArchiveFile=/opt/onyx/classes.jsa"
else # An image that `onyx pull` has not prepared.
  entry=/onyx/entry launcher=/onyx/launcher
  build $launcher && mkdir -p $entry/onyx && mv $launcher/onyx/Entry.class $entry/onyx || exit
fi

# Lets malloc hand back what the JIT compiler is done with, so that a waiting JVM stays small.
export MALLOC_ARENA_MAX=1 MALLOC_MMAP_THRESHOLD_=16384

# With reserved pages, a stack overflow costs several times the stack, and so hits the memory cap.
options="$options -XX:StackReservedPages=0"
# javac runs only briefly. Optimising it fully would take the CPU from the compilation that counts.
# The file of directives has no comment, since Java 17 misreads one.
[ $# != 0 ] ||
  options="$options -XX:+UnlockDiagnosticVMOptions -XX:CompilerDirectivesFile=$support/jit-directives"

# The program's classes will appear in /onyx/build, where the usual class loader finds them.
set -f
exec java $options -Xms8m -XX:-ShrinkHeapInSteps -Xmx$((ONYX_MEMORY_MIB * 3 / 4))m -XX:ActiveProcessorCount="$ONYX_CPUS" \
  -XX:ErrorFile=/tmp/crash.log -Xbootclasspath/a:$entry -cp $launcher:/onyx/build:. onyx.Entry "$@"
