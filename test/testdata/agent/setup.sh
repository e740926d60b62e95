# What a host has before go_types.pp is applied to it.
set -e
mkdir -p /srv/t/purged/sub /srv/t/was-folder/inner /srv/t/tidy/sub /srv/t/chmod/sub /srv/debs
cd /srv/t
for file in changed kept removed was-file backed-up refused purged/stray purged/sub/stray purged/keep.me chmod/sub/file tidy/old.log tidy/new.log tidy/sub/old.log; do
  echo old > $file
done
touch -d '3 days ago' tidy/old.log tidy/sub/old.log
ln -s nowhere relinked

groupadd -g 4001 renumbered
groupadd -g 4002 obsolete
groupadd -g 4003 extra
useradd -u 4001 -g users -G extra,audio -c Old modified
useradd -u 4002 -g users -m leaving
useradd -u 64001 -g users unmanaged

# A repository of empty packages, of which some are installed.
cd /srv/debs
for package in fresh_1.0 pinned_1.0 pinned_2.0 newest_1.0 newest_2.0 unwanted_1.0 purged_1.0 held_1.0; do
  name=test-${package%_*}
  mkdir -p $package/DEBIAN $package/etc
  printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: none\nDescription: none\n' $name ${package#*_} > $package/DEBIAN/control
  echo $package > $package/etc/$name.conf
  echo /etc/$name.conf > $package/DEBIAN/conffiles
  SOURCE_DATE_EPOCH=0 dpkg-deb -Znone --build $package > /dev/null
  { cat $package/DEBIAN/control; printf 'Filename: ./%s.deb\nSize: %s\nSHA256: %s\n\n' $package $(wc -c < $package.deb) $(sha256sum < $package.deb | cut -c-64); } >> Packages
done
rm -rf /etc/apt/sources.list.d/* /var/lib/apt/lists/*
echo 'deb [trusted=yes] file:/srv/debs ./' > /etc/apt/sources.list
apt-get -qq update 2> /dev/null
dpkg -i pinned_2.0.deb newest_1.0.deb unwanted_1.0.deb purged_1.0.deb held_1.0.deb > /dev/null

# A stock agent refuses init scripts where it sees systemd. The mount is the throwaway host's alone.
if grep -q systemd /proc/1/comm; then
  echo init > /run/comm
  mount --bind /run/comm /proc/1/comm
fi
for name in starting restarting stopping; do
  cat > /etc/init.d/$name <<SCRIPT
#!/bin/sh
### BEGIN INIT INFO
# Provides: $name
# Required-Start:
# Required-Stop:
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
case \$1 in
  status) test -e /srv/t/$name.up; exit ;;
  stop) rm /srv/t/$name.up ;;
  *) touch /srv/t/$name.up ;;
esac
echo \$1 >> /srv/t/$name.calls
SCRIPT
  chmod +x /etc/init.d/$name
done
touch /srv/t/restarting.up /srv/t/stopping.up
