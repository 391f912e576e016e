#!/bin/sh
# Installs or upgrades edgewatchd as a service. The configuration and the state are kept, and the
# version that is running goes on until the new one has been installed and compiled.
set -eu
umask 022

usage() {
    cat <<END
Usage: sudo $0 [--wheels DIR] [--board NAME] [--image]
  --wheels DIR  install from this folder of wheels, with no network
  --board NAME  the first configuration: pi-zero-2w, pi4, pi5, jetson-orin-nano or generic
  --image       prepare a card for copying: each copy takes its own identity at first boot
Set PYTHON to choose the interpreter.
END
}

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

find_board() {
    case $(cat /proc/device-tree/model 2>/dev/null | tr -d '\0') in
    *"Zero 2"*) echo pi-zero-2w ;;
    *"Pi 4"* | *"Compute Module 4"*) echo pi4 ;;
    *"Pi 5"* | *"Compute Module 5"*) echo pi5 ;;
    *Jetson*) echo jetson-orin-nano ;;
    *) echo generic ;;
    esac
}

find_python() {
    for python in ${PYTHON:-/usr/bin/python3 python3.13 python3.12 python3.11}; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    fail "Python 3.11 or newer is needed: apt install python3.11 python3.11-venv"
}

make_user() {
    getent group video >/dev/null || groupadd --system video
    id edgewatch >/dev/null 2>&1 || useradd --system --user-group --groups video \
        --home-dir $state --shell /usr/sbin/nologin edgewatch
    install -d -m 750 -o edgewatch -g edgewatch $state $cache
    install -d -m 750 -g edgewatch /etc/edgewatch
}

make_release() {
    "$python" -m venv "$release" || fail "cannot make a virtual environment: apt install python3-venv"
    if [ -n "$wheels" ]; then
        set -- --no-index --find-links "$wheels" edgewatch
    else
        set -- "$here/.."
    fi
    # On a Pi /tmp may be in memory, and too small for the wheels.
    TMPDIR=/var/tmp "$release/bin/pip" install --quiet --no-cache-dir --disable-pip-version-check "$@"
    install "$here/take-identity" "$release/bin/"
    echo "Compiling the kernels; on a Pi this takes some minutes."
    (cd / && runuser -u edgewatch -- env NUMBA_CACHE_DIR=$cache "$release/bin/edgewatchd" --compile)
}

install_units() {
    install -m 644 "$here/edgewatch.service" "$here/edgewatch-identity.service" $units/
    case $board in jetson*) install -D -m 644 "$here/jetson.conf" $units/edgewatch.service.d/jetson.conf ;; esac
    # By hand it runs as the service does, so that --check meets the same permissions.
    cat >/usr/local/bin/edgewatchd <<END
#!/bin/sh
set -- $home/current/bin/edgewatchd "\$@"
[ "\$(id -u)" = 0 ] || exec "\$@"
exec runuser -u edgewatch -- env NUMBA_CACHE_DIR=$cache STATE_DIRECTORY=$state "\$@"
END
    chmod 755 /usr/local/bin/edgewatchd
    systemctl --quiet enable edgewatch
}

here=$(dirname "$(readlink -f "$0")")
home=/opt/edgewatch state=/var/lib/edgewatch cache=/var/cache/edgewatch units=/etc/systemd/system
config=/etc/edgewatch/config.toml
wheels='' image='' board=$(find_board)
while [ $# -gt 0 ]; do
    case $1 in
    --wheels) wheels=${2:?needs a folder} && shift ;;
    --board) board=${2:?needs a name} && shift ;;
    --image) image=yes ;;
    -h | --help) usage && exit ;;
    *) fail "unknown option $1 (see --help)" ;;
    esac
    shift
done

profile=$here/../firmware_configs/$board.toml
[ -f "$profile" ] || fail "there is no profile for the board $board (see --help)"
[ -z "$wheels" ] || ls "$wheels"/edgewatch-*.whl >/dev/null 2>&1 || fail "$wheels has no edgewatch wheel"
[ "$(id -u)" = 0 ] || fail "run it with sudo"
[ "$(getconf LONG_BIT)" = 64 ] || fail "a 64-bit system is needed"
if [ -n "$image" ] && [ -n "$(find $state/* /etc/edgewatch/identity.toml 2>/dev/null)" ]; then
    fail "every copy would share this box's past: stop the service, then empty $state and remove /etc/edgewatch/identity.toml"
fi
python=$(find_python)

make_user
mkdir -p $home
release=$(mktemp -d $home/release-XXXXXX)
chmod 755 "$release"
trap 'rm -rf "$release"' EXIT
trap 'exit 1' HUP INT TERM
old_kernels=$(find $cache -mindepth 1 -maxdepth 1)
make_release
if [ -e $config ]; then
    fresh=''
else
    fresh=yes
    install -m 640 -g edgewatch "$profile" $config
fi
sync
trap - EXIT
ln -sfn "$release" $home/next
mv -T $home/next $home/current
install_units

[ -z "$image" ] || touch /etc/edgewatch/unnamed
started=yes
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    [ -n "$fresh$image" ] || systemctl restart edgewatch || started=''
fi
find $home -mindepth 1 -maxdepth 1 -name 'release-*' ! -path "$release" -exec rm -rf {} +
echo "$old_kernels" | xargs -r -d '\n' rm -rf

[ -n "$started" ] || fail "it is installed but did not start: see sudo edgewatchd --check"
echo "Installed $("$release/bin/edgewatchd" --version)."
if [ -n "$image" ]; then
    echo "Shut down now, and copy the card."
elif [ -n "$fresh" ]; then
    echo "Next: edit $config, run sudo edgewatchd --check, then sudo systemctl start edgewatch."
fi
