# shellcheck shell=sh
# LibreOffice's start script reads this, just before it starts the program with these arguments.
export MAX_CONCURRENCY="${MAX_CONCURRENCY:-${ONYX_CPUS:-1}}"

for file; do
  case $file in
    *.[xX][lL][sStT][xXmM])
      # Libraries store 0 for a formula, and ask to have it recalculated. Excel obeys that, and
      # LibreOffice does not. Other workbooks keep their values, since it lacks some functions.
      if unzip -p "$file" xl/workbook.xml 2>/dev/null | grep -q 'fullCalcOnLoad="[1t]'; then
        export ONYX_LAYER=xcsxcu:file:///opt/onyx/support/documents/recalculate
      fi ;;
    *.[dD][oO][cC][xXmM])
      # It would take one whose encryption it does not know for plain text, and convert that.
      if file -b -- "$file" | grep -q Encrypted; then
        set -- "--infilter=MS Word 2007 XML" "$@"
      fi ;;
  esac
done

# A copy that finds its profile in use hands its work to the other copy, which often loses it.
# So each gets a ready-made profile of its own.
case " $* " in *" -env:UserInstallation="*) return ;; esac
profiles=/tmp/.config/libreoffice number=4 # The first is its usual one, where scripts put macros.
mkdir -p $profiles
while exec 9>$profiles/$number.lock && ! flock -n 9; do number=$((number + 1)); done
if [ ! -f $profiles/$number/user/registrymodifications.xcu ]; then
  cp -RTn /opt/onyx/office $profiles/$number 2>/dev/null
fi
set -- -env:UserInstallation=file://$profiles/$number "$@"
