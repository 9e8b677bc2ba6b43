# shellcheck shell=sh disable=SC2086,SC2154,SC1091,SC2034
# Compiles the launcher, and archives every class that a compilation loads.
support=/opt/onyx/support
. $support/options.sh
cd /opt/onyx || exit
build classes
jar -cf entry.jar -C classes onyx/Entry.class
rm classes/onyx/Entry.class
jar -cf launcher.jar -C classes onyx
rm -r classes

set -f
paths='-Xbootclasspath/a:/opt/onyx/entry.jar -cp /opt/onyx/launcher.jar'
java $options $paths -XX:DumpLoadedClassList=classes.list onyx.Rehearsal
java $options $paths -Xshare:dump -XX:SharedClassListFile=classes.list \
  -XX:SharedArchiveFile=classes.jsa >/dev/null
rm -r classes.list /onyx
