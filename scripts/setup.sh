# shellcheck shell=bash
# Sourced by the other scripts: installs what is missing, and starts servers that end with the script.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
root=$PWD
PATH=$PATH:/usr/sbin:${CARGO_HOME:-~/.cargo}/bin

# Under root the server runs as another user, who can't enter root's home.
if [ "$(id -u)" = 0 ]; then
    cache=${PGHAUL_CACHE:-/var/cache/pghaul}
    umask 022
else
    cache=${PGHAUL_CACHE:-${XDG_CACHE_HOME:-~/.cache}/pghaul}
fi

# Nothing here may reach the caller's own databases or buckets.
for variable in "${!PG@}" "${!AWS_@}" "${!GOOGLE_@}" "${!GCE_@}"; do
    [[ $variable == PGHAUL_* ]] || unset "$variable"
done

scratch=$(mktemp -d "${TMPDIR:-/tmp}/pghaul.XXXXXX")
chmod 711 "$scratch"
started_clusters=()

# Also finds the private clusters of a test that was killed.
clean_up() {
    local cluster
    for cluster in ${started_clusters[@]+"${started_clusters[@]}"}; do
        "$root/scripts/postgres" stop "$cluster" || true
    done
    for cluster in "$scratch"/*/data/postmaster.pid; do
        [ ! -e "$cluster" ] || "$root/scripts/postgres" stop "${cluster%/data/*}" --crash || true
    done
    rm -rf "$scratch"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

step() {
    printf '\n== %s\n' "$*" >&2
}

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

apt_install() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# Debian's packages would start a system-wide PostgreSQL and PgBouncer, which nobody asked for.
install_packages() {
    local no_cluster=/etc/postgresql-common/createcluster.d/pghaul.conf status=0
    has apt-get || fail "Install these with your package manager, and put them on PATH: $*"
    as_root true || fail "Ask an administrator to run: apt-get install $*"
    step "Installing $*"
    as_root apt-get update -qq || true
    if [[ " $* " == *" postgresql "* ]]; then
        as_root mkdir -p "${no_cluster%/*}"
        echo 'create_main_cluster = false' | as_root tee "$no_cluster" >/dev/null
    fi
    apt_install "$@" || status=$?
    as_root rm -f "$no_cluster"
    [ "$status" = 0 ] || fail "Could not install: $*"
    if [[ " $* " == *" pgbouncer "* ]]; then
        as_root service pgbouncer stop >/dev/null 2>&1 || true
        as_root update-rc.d pgbouncer disable >/dev/null 2>&1 || true
    fi
}

# Makes sure of Rust, a C compiler and the named programs. `postgresql` stands for the server.
need() {
    local program missing=()
    has cargo || fail "Rust is missing. Install it from https://rustup.rs and run this again."
    has cc || missing+=(gcc libc6-dev)
    for program in "$@"; do
        case $program in
        postgresql) has initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null ;;
        *) type -P "$program" >/dev/null ;;
        esac || missing+=("$program")
    done
    [ ${#missing[@]} = 0 ] || install_packages "${missing[@]}"
}

# Prints the bin folder of a conda-forge package such as postgresql=13, or fails if it can't be had.
conda_bin() {
    local prefix=$cache/${1/=/-}
    if [ ! -e "$prefix/.complete" ]; then
        has micromamba || return
        step "Installing $1 from conda-forge into $prefix"
        rm -rf "$prefix"
        micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$1" >&2 || return
        touch "$prefix/.complete"
    fi
    echo "$prefix/bin"
}

# Exports where the S3 server is, or `none` and fails.
find_minio() {
    local folder
    export PGHAUL_TEST_MINIO=none
    if has minio; then
        PGHAUL_TEST_MINIO=$(command -v minio)
    else
        folder=$(conda_bin minio-server) && PGHAUL_TEST_MINIO=$folder/minio
    fi
}

# Takes the arguments of `scripts/postgres start`, and exports the settings that reach the server.
start_postgres() {
    local exports pid
    pid=$(head -n 1 "$1/data/postmaster.pid" 2>/dev/null) && kill -0 "$pid" 2>/dev/null || started_clusters+=("$1")
    exports=$("$root/scripts/postgres" start "$@")
    eval "$exports"
    PATH=$(cat "$PGHAUL_TEST_CLUSTER/bin"):$PATH
}
