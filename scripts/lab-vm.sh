# shellcheck shell=bash disable=SC2154 # scripts/lab sets the variables
# The lab's emulated node: the "vm" commands of scripts/lab, which sources this.
#
# The node has three disks. The system disk is plain Debian, built once and never
# written to. The second holds scripts/lab-vm.d and all that belongs to one lab, and
# is made for each boot. The third is slow on purpose.

vm_tools=$tools/vm
vm_state=$state/vm
vm_ip=10.201.0.2
vm_start_timeout=600 # seconds; an idle machine needs about sixty
slow_disk_iops=20

# Debian 12 has Linux 6.1 and runc 1.1, whose behaviour the tests are about.
vm_suite=bookworm
vm_packages=(
  linux-image-amd64 linux-image-6.12-amd64 initramfs-tools kmod udev
  systemd-sysv dbus apparmor dropbear-bin procps
  containerd runc crun containernetworking-plugins
  conntrack iproute2 ipset iptables nftables
)

vm_install() {
  [[ $(dpkg --print-architecture) == amd64 ]] || die "the emulated node runs this machine's kubelet, and so needs amd64"
  apt_install e2fsprogs mmdebstrap openssh-client qemu-system-x86
  own_dir "$tools"
  own_dir "$vm_tools"
}

# vm_build may run beside another: the second waits, and finds the work done.
vm_build() (
  vm_install
  exec {lock}>"$vm_tools/lock"
  flock "$lock"
  conda_install "$vm_tools/runc" --relocate-prefix=/lab/runc runc=1.4
  [[ $(cat "$vm_tools/packages" 2>/dev/null) != "${vm_packages[*]}" ]] || return 0
  rm -rf "${vm_tools:?}"/{packages,root,boot,system.disk}
  # Its mounts end with it, even if it is killed. Its apt judges dates as this machine's does.
  unshare --mount mmdebstrap --quiet --variant=essential --include="${vm_packages[*]}" --dpkgopt=force-unsafe-io \
    --aptopt="$(apt-config dump Acquire::Check-Valid-Until Acquire::Check-Date; echo 'Acquire::Retries "3";')" \
    $vm_suite "$vm_tools/root"
  pack_system_disk
)

pack_system_disk() {
  local system=$vm_tools/root
  cp "$root/scripts/lab-vm.d/lab.service" "$system/etc/systemd/system"
  ln -s ../lab.service "$system/etc/systemd/system/multi-user.target.wants"
  # The lab starts containerd with its own settings, and the timers would only take CPU.
  rm -rf "$system"/etc/systemd/system/{multi-user.target.wants/containerd.service,timers.target.wants}
  rm -f "$system"/etc/{hostname,resolv.conf} # copies of this machine's
  mv "$system/boot" "$vm_tools/boot"
  mke2fs -q -t ext4 -d "$system" "$vm_tools/system.disk" 8G >/dev/null
  rm -rf "$system"
  echo "${vm_packages[*]}" >"$vm_tools/packages"
}

write_vm_disks() {
  local files=$vm_state/files
  mkdir -p "$files"/{bin,runc} "$vm_state/tmp"
  cp -r "$root/scripts/lab-vm.d/." "$files"
  cp "$tools"/conda/bin/{kubelet,kube-proxy} "$files/bin"
  cp -a "$vm_tools"/runc/{bin,lib} "$files/runc"
  cp "$state/tls.crt" "$files"
  sed "s|$state/|/lab/|" "$state/kubeconfig" >"$files/kubeconfig"
  sed 's|@STATE@|/run|; s|10\.244\.0\.|10.244.1.|' "$root/scripts/lab.d/cni/10-lab.conflist" >"$files/10-lab.conflist"
  run ctr -n k8s.io images export - docker.io/lab/{pause,busybox}:latest >"$files/images.tar"
  ssh-keygen -q -t ed25519 -N '' -C lab -f "$vm_state/key"
  cp "$vm_state/key.pub" "$files"
  mke2fs -q -t ext4 -d "$files" "$vm_state/lab.disk" 1G >/dev/null
  mke2fs -q -t ext4 -E lazy_itable_init=0 "$vm_state/slow.disk" 256M >/dev/null
  rm -rf "$files"
}

# The emulator is a process of the lab, so it ends with it, and its only link is to the lab's node.
start_emulator() {
  local linux=$1 options="root=/dev/vda rw quiet console=ttyS0 net.ifnames=0 mitigations=off systemd.hostname=vm"
  # The search for devices can take minutes on a busy machine, and the initrd has found the disks.
  options+=" systemd.mask=systemd-udev-trigger.service systemd.mask=getty.target"
  run ip -batch - <<END
tuntap add vm0 mode tap
addr add 10.201.0.1/24 dev vm0
link set vm0 up
route add 10.244.1.0/24 via $vm_ip
END
  run ip -n outside route replace $vm_ip via 10.200.0.1
  run env TMPDIR="$vm_state/tmp" qemu-system-x86_64 -nodefaults -display none -daemonize -pidfile "$vm_state/pid" \
    -accel tcg,thread=multi -smp 2 -m 3G -device virtio-rng-pci -serial "file:$state/log/vm.log" \
    -kernel "$vm_tools/boot/vmlinuz-$linux".* -initrd "$vm_tools/boot/initrd.img-$linux".* \
    -append "$options" \
    -drive "if=virtio,format=raw,file=$vm_tools/system.disk,snapshot=on" \
    -drive "if=virtio,format=raw,file=$vm_state/lab.disk,readonly=on" \
    -drive "if=virtio,format=raw,file=$vm_state/slow.disk,cache=unsafe,throttling.iops-total=$slow_disk_iops" \
    -nic tap,model=virtio-net-pci,ifname=vm0,script=no,downscript=no
}

emulator_runs() {
  [[ -s $vm_state/pid ]] && run grep -qsaF "$vm_state/pid" "/proc/$(<"$vm_state/pid")/cmdline"
}

vm_up() {
  # shellcheck disable=SC2034 # await reads it
  local linux=${1:-6.1} start_timeout=$vm_start_timeout
  [[ $linux == 6.1 || $linux == 6.12 ]] || die "the emulated node has Linux 6.1 and 6.12, not $linux"
  need_lab
  if emulator_runs; then
    [[ $(vm_run uname -r) == "$linux".* ]] || die "the emulated node runs another Linux; first: scripts/lab vm down"
    return
  fi
  vm_build
  vm_down
  write_vm_disks
  SECONDS=0
  start_emulator "$linux"
  run kubectl apply --server-side --validate=false -f "$root/scripts/lab-vm.d/runtimes.yaml" >/dev/null
  await "the emulated node's start" grep -q "lab: boot ended" "$state/log/vm.log"
  grep -q "lab: boot ended with 0" "$state/log/vm.log" || die "the emulated node failed to start: $(tail "$state/log/vm.log")"
  await "the emulated node" kubectl wait --for=condition=Ready node/vm --timeout=10s
}

vm_down() {
  [[ -d $vm_state ]] || return 0
  need_lab
  if emulator_runs; then run kill "$(<"$vm_state/pid")"; fi
  while emulator_runs; do sleep 0.2; done
  if run ip link show vm0 &>/dev/null; then run ip link delete vm0; fi
  run kubectl delete node vm --ignore-not-found >/dev/null
  # No kubelet is left to confirm that these have ended.
  run kubectl delete pods --all-namespaces --field-selector spec.nodeName=vm --force >/dev/null 2>&1
  rm -rf "$vm_state"
}

# Commands share one connection, which is quicker and outlasts a full conntrack table.
vm_run() {
  emulator_runs || die "the emulated node is not running; start it with: scripts/lab vm up"
  run ssh -F none -i "$vm_state/key" -o BatchMode=yes -o LogLevel=error \
    -o StrictHostKeyChecking=accept-new -o UserKnownHostsFile="$vm_state/known_hosts" \
    -o ControlMaster=auto -o ControlPersist=yes -o ControlPath="$vm_state/ssh" "root@$vm_ip" "$(printf '%q ' "$@")"
}

vm_load() { vm_run ctr -n k8s.io images import - <"$1" >/dev/null; }

vm() {
  case ${1:-}:$# in
    install:1 | build:1 | up:[12] | down:1 | load:2) "vm_$1" "${@:2}" ;;
    run:1) usage ;;
    run:*) vm_run "${@:2}" ;;
    *) usage ;;
  esac
}
