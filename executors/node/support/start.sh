# shellcheck shell=sh disable=SC3045
# start.sh [NODE_OPTION...] LAUNCHER [JOB...]
# Node would size its heap and its threads from the host, and overflow its stack at 1 MiB.
# A fatal error, which for V8 means a full heap, leaves the report as word for the host.
exec node --max-old-space-size=$((ONYX_MEMORY_MIB * 3 / 4)) --v8-pool-size="$ONYX_CPUS" \
  --stack-size=$(($(ulimit -s) / 4)) \
  --report-on-fatalerror --report-directory=/onyx/out --report-filename=out-of-memory "$@"
