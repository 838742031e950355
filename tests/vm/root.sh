# Makes FOLDER/root, a Debian that boots with systemd. It runs in namespaces of its own.
set -eu
folder=$1 release=$2 mirror=$3 components=$4
root=$folder/root

# The last package stands for a desktop, where it resets the governor.
packages=linux-image-cloud-amd64,systemd-sysv,udev,dbus,dbus-user-session,libpam-systemd
packages=$packages,openssh-server,sudo,python3,power-profiles-daemon
mmdebstrap --variant=minbase --include="$packages" --components="$components" \
    --aptopt='Acquire::Languages "none"' --dpkgopt=force-unsafe-io \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*/*' \
    "$release" "$root" "$mirror"

cd "$root"
chroot . useradd --create-home --shell /bin/sh --password '*' admin
echo 'admin ALL=(ALL:ALL) NOPASSWD: ALL' > etc/sudoers.d/admin
echo '/dev/vda / ext4 defaults 0 1' > etc/fstab
: > etc/resolv.conf

printf '[Match]\nType=ether\n[Network]\nAddress=10.0.2.15/24\n' > etc/systemd/network/cable.network
systemctl --root=. enable systemd-networkd.service
# As on a desktop, all that a user has started ends at logout.
printf '[Login]\nKillUserProcesses=yes\n' > etc/systemd/logind.conf

rm etc/ssh/ssh_host_*
cat > etc/ssh/sshd_config.d/test.conf <<END
HostKey /etc/ssh/host_key
AuthorizedKeysFile /etc/ssh/%u.keys
KexAlgorithms curve25519-sha256
END

# A guest boots from this file as it is here, and xfsprogs would have it rebuilt, for minutes.
echo update_initramfs=no > etc/initramfs-tools/update-initramfs.conf
