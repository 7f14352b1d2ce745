#!/usr/bin/env bash
# A one-machine Slurm on loopback, from Debian's packages slurmctld, slurmd, slurm-client and munge.
#   eval "$(utils/slurm.sh start DIR)"    starts it, and sets SLURM_CONF
#   utils/slurm.sh stop DIR
set -euo pipefail
PATH="$PATH:/usr/sbin"

stop() {
  SLURM_CONF="$dir/slurm.conf" timeout 5 scancel --user="$(id -un)" 2>/dev/null || true
  for daemon in slurmd slurmctld munged; do
    [ -s "$dir/$daemon.pid" ] || continue
    pid=$(cat "$dir/$daemon.pid")
    # The number may since have passed to another program.
    if grep -qsF "$dir" "/proc/$pid/cmdline"; then
      kill "$pid"
      for _ in $(seq 50); do grep -qsF "$dir" "/proc/$pid/cmdline" || break; sleep 0.1; done
    fi
    rm -f "$dir/$daemon.pid"
  done
}

start() {
  for program in munged mungekey slurmctld slurmd sbatch; do
    command -v "$program" >/dev/null ||
      { echo "$program is missing: apt install slurmctld slurmd slurm-client munge" >&2; exit 1; }
  done
  stop
  mkdir -p "$dir/state" "$dir/spool"
  host=$(hostname -s)
  port=${SLURM_PORT:-16817}
  cat > "$dir/slurm.conf" <<CONF
ClusterName=phonolid
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$dir/munge.socket
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
MaxArraySize=${SLURM_MAX_ARRAY_SIZE:-1001}
KillWait=2
NodeName=$host NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=$(awk '/MemTotal/ { print int($2 / 1024) }' /proc/meminfo)
PartitionName=main Nodes=ALL Default=YES MaxTime=2-00 State=UP
PartitionName=hidden Nodes=ALL Hidden=YES MaxTime=2-00 State=UP
CONF
  [ -f "$dir/munge.key" ] || mungekey --create --keyfile="$dir/munge.key"
  export SLURM_CONF="$dir/slurm.conf"
  {
    munged --force --socket="$dir/munge.socket" --key-file="$dir/munge.key" --pid-file="$dir/munged.pid" \
      --log-file="$dir/munged.log" --seed-file="$dir/munged.seed"
    slurmctld -c -f "$SLURM_CONF"
    slurmd -c -f "$SLURM_CONF"
  } </dev/null >>"$dir/start.log" 2>&1
  for _ in $(seq 100); do
    if [ "$(sinfo --noheader --partition=main --format=%T 2>/dev/null)" = idle ]; then
      printf 'export SLURM_CONF=%q\n' "$SLURM_CONF"
      return
    fi
    sleep 0.2
  done
  stop
  echo "Slurm did not start. Its logs are in $dir." >&2
  exit 1
}

if [ $# -ne 2 ] || { [ "$1" != start ] && [ "$1" != stop ]; }; then
  echo "Usage: $0 start|stop DIR" >&2
  exit 2
fi
mkdir -p -- "$2"
dir=$(CDPATH='' cd -- "$2" && pwd)
if [ "$1" = start ]; then start; else stop; fi
