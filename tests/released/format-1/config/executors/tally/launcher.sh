echo 0 >/onyx/replies
while mapfile -d '' -t job </onyx/jobs; do
  case ${job[0]} in
    check) bash -n "${job[1]}" && cp "${job[1]}" /onyx/build/program ;;
    once) exec bash /onyx/build/program "${job[@]:2}" ;;
    keep) . /onyx/build/program ;;
  esac
  echo $? >/onyx/replies
done
