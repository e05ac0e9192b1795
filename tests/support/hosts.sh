# shellcheck shell=bash
# Two hosts, a and b, for Open MPI: network namespaces joined by a veth pair. Source it after
# jobs.sh, in private network, mount and host-name namespaces, which become host a.

declare -A address=([a]=192.0.2.1 [b]=192.0.2.2)

make_hosts() {
  local host
  # The names of network namespaces live in /run, and those of hosts in /etc/hosts.
  printf '%s\n' '127.0.0.1 localhost' "${address[a]} a" "${address[b]} b" >names &&
    mount --bind names /etc/hosts && mount -t tmpfs none /run && hostname a &&
    ip netns attach a $$ && ip netns add b &&
    ip link add name cable type veth peer name cable netns b || return
  for host in a b; do
    ip -n $host address add "${address[$host]}/24" dev cable &&
      ip -n $host link set dev cable up && ip -n $host link set dev lo up || return
  done

  cat >remote-shell <<'END'
#!/bin/sh
host=$1 && shift
exec nsenter --net="/run/netns/$host" unshare --uts sh -c "hostname $host; $*"
END
  chmod +x remote-shell
  export OMPI_MCA_plm_rsh_agent=$PWD/remote-shell OMPI_MCA_rmaps=seq
  export OMPI_MCA_orte_default_hostfile=$PWD/placement
  export OMPI_MCA_btl_tcp_if_include=cable OMPI_MCA_oob_tcp_if_include=cable
}

# place HOSTS: the next job has a rank for each letter, on that host.
place() { fold -w 1 <<<"$1" >placement; }

# traffic HOST DEVICE: the bytes that it has sent so far.
traffic() {
  nsenter --net="/run/netns/$1" cat /proc/net/dev | awk -v device="$2:" '$1 == device { print $10 }'
}
