#!/bin/sh
# Starts a Slurm controller on loopback, runs a script beside it, and stops it. Run it under
# `unshare --net`, as the user nobody: as root it would call setgroups, which a user namespace forbids.
# FOLDER holds nodes.conf, and may hold job_submit.lua and cli_filter.lua. Each node that $COMPUTE names runs jobs.
# Usage: slurm.sh PACKAGES FOLDER SCRIPT
set -eu
packages=$1 folder=$2
libraries=$(echo "$packages"/usr/lib/*-linux-gnu)
# A release for another Debian finds its own libraries, which this one's programs cannot use.
[ -e "$libraries/libc.so.6" ] || export LD_LIBRARY_PATH="$libraries:$libraries/slurm-wlm:$packages/usr/lib"
export SLURM_CONF="$folder/slurm.conf" PATH="$folder/sbin:$packages/usr/bin:$packages/usr/sbin:$PATH:/usr/sbin:/sbin"

# Under Debian's names for them, the daemons do not know typed GRES.
mkdir -p "$folder/sbin"
for daemon in slurmctld slurmd slurmstepd; do
  cp "$packages/usr/sbin/$daemon-wlm" "$folder/sbin/$daemon"
done

ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, getaddrinfo sees no IPv4
mkdir -p "$folder/state"
cat >"$SLURM_CONF" <<CONF
ClusterName=spec
SlurmUser=nobody
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$folder/munge.socket
PluginDir=$libraries/slurm-wlm
StateSaveLocation=$folder/state
SlurmctldPidFile=$folder/controller.pid
SlurmctldLogFile=$folder/controller.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
GresTypes=gpu,shard
TaskPlugin=task/none
SlurmdUser=nobody
SlurmdParameters=config_overrides
SlurmdSpoolDir=$folder/spool-%n
SlurmdPidFile=$folder/%n.pid
SlurmdLogFile=$folder/%n.log
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=0
ReturnToService=2
CONF
[ ! -e "$folder/job_submit.lua" ] || echo JobSubmitPlugins=lua >>"$SLURM_CONF"
[ ! -e "$folder/cli_filter.lua" ] || echo CliFilterPlugins=lua >>"$SLURM_CONF"
# Slurm would spend ten seconds on each name that it cannot look up.
sed 's/^NodeName=[^ ]*/& NodeAddr=127.0.0.1/' "$folder/nodes.conf" >>"$SLURM_CONF"

wait_for() {
  for _ in $(seq 200); do
    ! "$@" >/dev/null 2>&1 || return 0
    sleep 0.05
  done
  cat "$folder"/*.log >&2
  exit 1
}

trap 'kill -KILL $munge ${controller:-} ${nodes:-} || true; wait' EXIT
mungekey --create --force --keyfile "$folder/munge.key"
munged --foreground --force --socket="$folder/munge.socket" --key-file="$folder/munge.key" \
  --pid-file="$folder/munge.pid" --seed-file="$folder/munge.seed" >"$folder/munge.log" 2>&1 &
munge=$!
wait_for test -S "$folder/munge.socket"
slurmctld -D -c >"$folder/start.log" 2>&1 &
controller=$!
wait_for grep -q 'Running as primary controller' "$folder/controller.log"

for node in ${COMPUTE:-}; do
  slurmd -D -N "$node" -d "$folder/sbin/slurmstepd" >"$folder/$node.start.log" 2>&1 &
  nodes="${nodes:-} $!"
done
are_idle() { ! sinfo --noheader --format=%t | grep -qv '^idle$'; }
[ -z "${COMPUTE:-}" ] || wait_for are_idle

cd "$folder"
CONTROLLER=$controller sh -c "$3"
