# Sourced by the scripts that install pinned tools under target/.
# shellcheck shell=bash

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Whether folder $1 was installed from exactly these files. A moved venv no longer works.
is_current() {
  local folder=$1
  shift
  [[ -f $folder/.pins && $(<"$folder/.pins") == "$(echo "$folder" && cat "$@")" ]]
}

mark_current() {
  local folder=$1
  shift
  { echo "$folder" && cat "$@"; } >"$folder/.pins"
}

# install_npm PINS FOLDER [PACKAGE...]: only the named packages have their install script run.
install_npm() {
  local pins=("$1/package.json" "$1/package-lock.json") folder=$2 package
  shift 2
  is_current "$folder" "${pins[@]}" && return
  command -v npm >/dev/null || fail "npm is missing. Install Node.js 20 or later."
  rm -rf "$folder"
  mkdir -p "$folder"
  cp "${pins[@]}" "$folder"
  (cd "$folder" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error)
  # Run by name, because npm versions differ in which scripts they run unasked.
  for package; do
    (cd "$folder/node_modules/$package" && npm run --silent postinstall)
  done
  mark_current "$folder" "${pins[@]}"
}

# install_python REQUIREMENTS FOLDER
install_python() {
  is_current "$2" "$1" && return
  python3 -m venv --clear "$2" || fail "Python 3.11 or later is needed, with venv (Debian: python3-venv)."
  "$2/bin/pip" install --quiet --disable-pip-version-check --requirement "$1"
  mark_current "$2" "$1"
}
