# What the acceptance scripts share. Each starts on the host, and then runs itself again in a
# throwaway copy of the lab of ../shared, which has no network.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
project=$(realpath "$here/../..")
shared=$(realpath "$project/../shared")

step() { printf '\n== %s\n' "$*"; }
fail() { echo "FAILED: $*" >&2; exit 1; }

# prepare PACKAGE...: sets $work to a folder with our package, from dist/, and those named, in debs/.
prepare() {
  local ours=("$project"/dist/bunraku_*_"$(dpkg --print-architecture)".deb)
  [[ -e ${ours[0]} ]] || fail "there is no package in dist/: run task release"
  "$shared/lab/setup" peer >/dev/null
  work=$(mktemp -d /tmp/bunraku-acceptance.XXXXXX)
  trap 'rm -rf "$work"' EXIT
  chmod 755 "$work"
  mkdir -p "$work/debs/partial"
  cp "${ours[0]}" "$work/bunraku.deb"
  "$shared/lab/enter" --scratch --net apt-get install -qqy --no-install-recommends --download-only -o Dir::Cache::archives="$work/debs" "$@"
}

# furnish: unpacks what prepare fetched, and a stand-in for systemctl. No install script runs: the lab shares /dev and /sys.
furnish() {
  for package in "$work"/debs/*.deb; do dpkg-deb --extract "$package" /; done
  install "$here/systemctl" /usr/local/bin/
}

# expect STATUS COMMAND...: requires an exit status, and leaves both streams in $output.
expect() {
  local status=0
  output=$("${@:2}" 2>&1) || status=$?
  ((status == $1)) || fail "${*:2} exited with $status, not $1:"$'\n'"$output"
}

# said TEXT...: requires each text in what the last command printed.
said() { for text; do [[ $output == *"$text"* ]] || fail "no \"$text\" in:"$'\n'"$output"; done; }

# holds FILE TEXT...
holds() { expect 0 cat "$1" && said "${@:2}"; }

# agent STATUS NAME: runs the stock agent as a node. Its role is its name without the number.
agent() {
  mkdir -p "/etc/$2"
  echo "extension_requests: {pp_role: ${2%%[0-9]*}}" >"/etc/$2/csr_attributes.yaml"
  expect "$1" puppet agent --test --color false --server localhost --certname "$2" --keylength 2048 \
    --confdir "/etc/$2" --vardir "/var/$2" --ssldir "/var/$2/ssl" --publicdir "/var/$2/public"
  echo "$2: exit status $1"
}
