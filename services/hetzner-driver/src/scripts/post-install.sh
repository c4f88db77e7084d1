#!/bin/sh
# Runs inside the new system, and gives cloud-init its config drive.
set -eu
cd "${FERRULE_ROOT:-/}"

if ! command -v cloud-init >/dev/null; then
    export DEBIAN_FRONTEND=noninteractive
    if command -v apt-get >/dev/null; then
        apt-get -qq update && apt-get -qq install cloud-init
    elif command -v dnf >/dev/null; then
        dnf -qy install cloud-init
    fi
    command -v cloud-init >/dev/null || {
        echo "the image has no cloud-init, and it cannot be installed"
        exit 1
    }
fi

drive=var/lib/cloud/seed/config_drive/openstack/latest
settings=etc/cloud/cloud.cfg.d/99-ferrule.cfg
mkdir -p "$drive" "${settings%/*}"
seed() { (umask 077 && base64 -d >"$drive/$1"); }
# The files go here.

# installimage has given root the rescue system's password, which Robot shows to the whole account.
sed -i 's/^root:[^:]*:/root:*:/' etc/shadow

echo 'datasource_list: [ConfigDrive, None]' >"$settings"
if [ -e "$drive/network_data.json" ]; then
    # installimage's own would compete with it.
    rm -f etc/netplan/01-netcfg.yaml
    [ ! -e etc/network/interfaces ] || echo 'source /etc/network/interfaces.d/*' >etc/network/interfaces
else
    echo 'network: {config: disabled}' >>"$settings"
fi

# installimage ignores this script's exit status.
echo "ferrule: seeded"
