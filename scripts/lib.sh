# Checks the toolchains, and installs missing tools with the system's package manager. Sourced by the other scripts.

readonly MIN_RUST_VERSION=1.100
readonly MIN_NODE_VERSION=26

has_command() { command -v "$1" >/dev/null 2>&1; }

run_as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

update_apt_index() {
  [ -n "${is_apt_index_updated:-}" ] || run_as_root apt-get update -qq
  is_apt_index_updated=1
}

# install_packages PACKAGE...
install_packages() {
  echo "Installing $*" >&2
  if has_command apt-get; then
    update_apt_index
    run_as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
  elif has_command brew; then
    brew install "$@"
  elif has_command dnf; then
    run_as_root dnf install -y "$@"
  elif has_command pacman; then
    run_as_root pacman -S --needed --noconfirm "$@"
  elif has_command apk; then
    run_as_root apk add "$@"
  else
    echo "No supported package manager was found. Install $* and try again." >&2
    return 1
  fi
}

# ensure_command COMMAND [PACKAGE]
ensure_command() {
  has_command "$1" || install_packages "${2:-$1}"
}

# require_version NAME MIN_VERSION COMMAND DOWNLOAD_URL
# Fails unless the first number that `COMMAND --version` prints is at least MIN_VERSION.
require_version() {
  local name=$1 min_version=$2 command=$3 download_url=$4 version=""
  if [[ $("$command" --version 2>/dev/null) =~ [0-9]+(\.[0-9]+)+ ]]; then version=${BASH_REMATCH[0]}; fi
  if ! printf '%s\n' "$min_version" "${version:-0}" | sort -C -t . -k 1,1n -k 2,2n -s; then
    echo "$name $min_version or later is required, but \`$command\` is ${version:-not installed}. See $download_url" >&2
    return 1
  fi
}

require_rust() { require_version Rust "$MIN_RUST_VERSION" rustc https://rustup.rs; }

require_node() { require_version Node.js "$MIN_NODE_VERSION" node https://nodejs.org/en/download; }

# Installs cargo-nextest if it is missing, or older than `nextest-version` in .config/nextest.toml.
ensure_nextest() {
  cargo nextest show-config version >/dev/null 2>&1 || cargo install --locked cargo-nextest
}

# Installs a browser that can open a window, which the headless shell cannot.
ensure_full_browser() {
  if has_command chromium || has_command chromium-browser || has_command google-chrome ||
    [ -d "/Applications/Google Chrome.app" ]; then
    return
  elif [ "$(uname)" = Darwin ]; then
    install_packages google-chrome
  else
    install_packages chromium
  fi
}

ensure_browser() {
  if [ -n "${RETAKE_BROWSER:-}" ] || has_command chromium-headless-shell; then return; fi
  # The headless shell is two to four times as fast, so it is installed even if there is a full browser.
  if has_command apt-get && update_apt_index && apt-cache show chromium-headless-shell >/dev/null 2>&1; then
    install_packages chromium-headless-shell fonts-liberation fonts-noto-color-emoji
  else
    ensure_full_browser
  fi
}

# ensure_npm_packages DIRECTORY
# Runs `npm ci` in DIRECTORY, unless the installed packages already match its lock file.
ensure_npm_packages() {
  if ! cmp -s "$1/package-lock.json" "$1/node_modules/.installed-lock.json"; then
    (cd "$1" && npm ci --ignore-scripts --no-audit --no-fund && cp package-lock.json node_modules/.installed-lock.json)
  fi
}
