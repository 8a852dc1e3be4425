#!/bin/bash
# Usage: cluster.sh COMMAND...
# Runs a command beside a Slurm cluster of its own: one node, with two pretend GPUs and twice as many
# CPUs as each of four tasks asks for. Its network namespace has only loopback, so it can reach no
# other cluster, and whatever it starts ends with the command. It needs root.
set -euo pipefail
if [[ $$ != 1 ]]; then
    exec unshare --net --pid --fork --kill-child --mount-proc "$0" "$@"
fi
ip link set lo up
ip address add 127.0.0.2/8 dev lo
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
chmod 755 "$state"
mkdir "$state/spool"
ln -s /dev/null "$state/gpu0"
ln -s /dev/zero "$state/gpu1"
unset "${!SLURM_@}" "${!SBATCH_@}"
export SLURM_CONF=$state/slurm.conf KSWEEP_TEST_CLUSTER=1 PATH=$PATH:/usr/sbin

cat >"$SLURM_CONF" <<EOF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$state/munge,cred_expire=5
StateSaveLocation=$state/spool
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=4000 Gres=gpu:2
PartitionName=main Nodes=localhost Default=YES PriorityTier=1
PartitionName=urgent Nodes=localhost PriorityTier=2
EOF
echo "Name=gpu File=$state/gpu[0-1]" >"$state/gres.conf"

(umask 077 && head -c 1024 /dev/urandom >"$state/key")
munged --force --key-file="$state/key" --socket="$state/munge" --pid-file="$state/munged.pid" \
    --seed-file="$state/seed" --log-file="$state/munged.log"
slurmctld
slurmd -N localhost
for _ in {1..100}; do
    if [[ $(sinfo -h -p main -o %T) == idle ]]; then
        "$@"
        exit
    fi
    sleep 0.2
done
cat "$state"/*.log >&2
exit 1
