#!/bin/sh
# Runs its arguments beside a one-node Slurm. Call it through `unshare --mount --net --pid --fork
# --mount-proc`: the configuration, the network and the daemons then exist for this command alone.
set -eu
state=$(mktemp -d)
node=$(hostname -s)
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # with 127.0.0.1 alone, glibc resolves no IPv4 name
echo "127.0.0.1 localhost $node" >"$state/hosts"
mount --bind "$state/hosts" /etc/hosts
mount -t tmpfs none /etc/slurm
mount -t tmpfs none /run
mkdir /run/munge
mungekey --create --keyfile "$state/key"
munged --force --key-file "$state/key" --log-file "$state/munge.log" --seed-file "$state/seed"
cat >/etc/slurm/slurm.conf <<END
ClusterName=test
SlurmctldHost=$node(127.0.0.1)
SlurmUser=root
StateSaveLocation=$state
SlurmdSpoolDir=$state/spool
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName=$node NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=all Nodes=ALL Default=YES MaxTime=INFINITE State=UP
END
slurmctld
slurmd
for _ in $(seq 60); do
    sinfo --noheader --format %t | grep -q idle && exec "$@"
    sleep 1
done
cat "$state"/slurm*.log
exit 1
