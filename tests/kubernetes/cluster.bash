# A real cluster of two nodes on this machine: etcd, the control plane, and for each node a
# containerd and a kubelet. It needs a network namespace of its own; $CLUSTER holds its files.

NODES=(node-1 node-2)
API_SERVER=https://127.0.0.1:6443

start_service() { # NAME COMMAND...
	"${@:2}" >"$CLUSTER/$1.log" 2>&1 </dev/null 3>&- &
	echo $! >"$CLUSTER/$1.pid"
	echo "$1" >>"$CLUSTER/services"
}

write_credentials() {
	local token=$RANDOM$RANDOM$RANDOM$RANDOM
	openssl genrsa -out "$CLUSTER/accounts.key" 2048 2>/dev/null
	echo "$token,admin,1,system:masters" >"$CLUSTER/tokens.csv"
	kubectl config set-cluster test --server="$API_SERVER" --insecure-skip-tls-verify
	kubectl config set-credentials admin --token="$token"
	kubectl config set-context test --cluster=test --user=admin
	kubectl config use-context test
}

start_control_plane() {
	start_service etcd etcd --data-dir "$CLUSTER/etcd" --unsafe-no-fsync
	start_service apiserver kube-apiserver --etcd-servers=http://127.0.0.1:2379 \
		--cert-dir="$CLUSTER/certificates" --token-auth-file="$CLUSTER/tokens.csv" \
		--authorization-mode=RBAC --allow-privileged --advertise-address=10.250.0.1 \
		--service-cluster-ip-range=10.251.0.0/24 --service-account-issuer="$API_SERVER" \
		--service-account-key-file="$CLUSTER/accounts.key" \
		--service-account-signing-key-file="$CLUSTER/accounts.key" \
		--kubelet-preferred-address-types=InternalIP
	wait_until kubectl get --raw /readyz
	start_service controllers kube-controller-manager --kubeconfig="$KUBECONFIG" \
		--leader-elect=false --secure-port=0 --flex-volume-plugin-dir="$CLUSTER/volume-plugins" \
		--service-account-private-key-file="$CLUSTER/accounts.key"
	start_service scheduler kube-scheduler --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0
}

write_node_settings() { # FOLDER NUMBER
	mkdir -p "$1"/{cni,run,log,kubelet,containerd,cni-state}
	cat >"$1/cni/pods.conflist" <<-JSON
		{"cniVersion":"1.0.0","name":"pods","plugins":[{"type":"ptp",
		 "ipam":{"type":"host-local","subnet":"10.252.$2.0/24","dataDir":"$1/cni-state"}}]}
	JSON
	cat >"$1/containerd.toml" <<-TOML
		version = 2
		root = "$1/containerd"
		disabled_plugins = ["io.containerd.internal.v1.opt"]
		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "localhost/pause:1"
		restrict_oom_score_adj = true
		cni = { bin_dir = "/usr/lib/cni", conf_dir = "$1/cni" }
	TOML
	cat >"$1/kubelet.yaml" <<-YAML
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
		port: 1025$2
		healthzPort: 0
		authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
		authorization: {mode: AlwaysAllow}
		featureGates: {KubeletInUserNamespace: true}
		cgroupsPerQOS: false
		enforceNodeAllocatable: []
		failSwapOn: false
		failCgroupV1: false
		makeIPTablesUtilChains: false
		imageGCHighThresholdPercent: 100
		evictionHard: {nodefs.available: "0%"}
		resolvConf: ""
		volumePluginDir: $1/volume-plugins
	YAML
}

# Runs in a new mount namespace, which is the node's whole identity.
run_node() { # FOLDER
	local setting
	mount --bind "$1/run" /run
	mount --bind "$1/log" /var/log
	mount -t tmpfs state /var/lib
	# The kubelet would otherwise change these for the whole machine.
	for setting in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops \
		kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
		[[ -e /proc/sys/$setting ]] || continue
		cat "/proc/sys/$setting" >"$1/${setting//\//.}"
		mount --bind "$1/${setting//\//.}" "/proc/sys/$setting"
	done
	mount --make-rshared /
	exec containerd --config "$1/containerd.toml"
}

on_node() { # NODE COMMAND...
	nsenter --mount --target "$(<"$CLUSTER/$1-containerd.pid")" "${@:2}"
}

start_node() { # NODE IMAGE_ARCHIVE...
	local folder=$CLUSTER/$1 archive
	write_node_settings "$folder" "${1#node-}"
	start_service "$1-containerd" unshare --mount bash -ec "$(declare -f run_node); run_node \"\$0\"" "$folder"
	wait_for_text "$CLUSTER/$1-containerd.log" "successfully booted"
	for archive in "${@:2}"; do
		on_node "$1" ctr --namespace k8s.io images import "$archive"
	done
	start_service "$1-kubelet" nsenter --mount --target "$(<"$CLUSTER/$1-containerd.pid")" \
		kubelet --config="$folder/kubelet.yaml" --kubeconfig="$KUBECONFIG" --hostname-override="$1" \
		--node-ip=10.250.0.1 --root-dir="$folder/kubelet" --cert-dir="$folder/certificates"
}

start_cluster() { # IMAGE_ARCHIVE...
	local node
	export KUBECONFIG=$CLUSTER/kubeconfig KUBECACHEDIR=$CLUSTER/cache
	ip link set lo up
	ip link add nodes type veth peer name nodes-peer
	ip address add 10.250.0.1/24 dev nodes
	ip link set nodes up
	write_credentials
	start_control_plane
	for node in "${NODES[@]}"; do
		start_node "$node" "$@"
	done
	for node in "${NODES[@]}"; do
		wait_until kubectl wait --for=condition=Ready "node/$node"
	done
	wait_until kubectl get serviceaccount default
}

stop_service() { # NAME
	local pid
	pid=$(<"$CLUSTER/$1.pid")
	kill -KILL "$pid" 2>/dev/null || true
	wait_until has_ended "$pid"
}

stop_cluster() {
	local service task
	while read -r service; do
		if [[ $service == *-containerd ]]; then
			for task in $(on_node "${service%-*}" ctr --namespace k8s.io tasks list --quiet); do
				on_node "${service%-*}" ctr --namespace k8s.io tasks delete --force "$task" || true
			done
		fi
		stop_service "$service"
	done < <(tac "$CLUSTER/services")
	# Only empty ones can go, so another cluster's are safe.
	rmdir /sys/fs/cgroup/k8s.io /sys/fs/cgroup/*/k8s.io 2>/dev/null || true
}
