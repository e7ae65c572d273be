---
# Ansible's types would refuse an empty value, "70%" and a list as JSON text. So such options are raw, and the role
# converts and checks every value itself.
argument_specs:
  main:
    short_description: Make cluster DNS highly available
    description:
      - Makes CoreDNS outlast node loss and upgrades on k3s, RKE2, kubeadm, kubespray, kOps and others, and proves the
        result with real queries. Give it a play without C(serial) that holds all servers, and the agents to probe from.
      - No variable is required. Set them for all servers alike. The other entry points take them too.
      - Numbers and booleans may also be given as text, a list or a mapping as JSON text, and a list of words with
        commas between them. An empty value means the default.
      - A wrong value or a near miss of a variable's name stops the run before any change. Other names with the same
        prefix are ignored, with a warning.
      - The run also stops if the mode, the resources, the patches, or a variable for upstreams, zones, hosts, rewrites,
        AAAA queries or Corefile text was in force and is undefined now. Give it an empty value once.
      - The role sets the variable C(cluster_dns_result) on every host. C(changed) says whether the run changed
        anything, or in check mode whether it would. C(distribution) is a name such as C(k3s), and C(replicas) is the
        wanted count. C(service_addresses) are those of the DNS Service, and C(summary) has the lines of the result. For
        several clusters, C(clusters) has these for each. The variable is empty if the run fails.
    examples: |
      - name: Keep cluster DNS up
        hosts: k3s_cluster
        gather_facts: false
        roles:
          - role: clusterdns.coredns.cluster_dns
            cluster_dns_min_replicas: 3
            cluster_dns_resources:
              limits: {memory: 512Mi}
            cluster_dns_stub_zones:
              corp.example: [192.0.2.53]
            cluster_dns_expect:
              - {name: wiki.corp.example, answers: [192.0.2.41]}
        post_tasks:
          - name: Show where pods find DNS
            ansible.builtin.debug:
              var: cluster_dns_result.service_addresses
    options:
      cluster_dns_mode:
        description: >-
          How the DNS pods are placed. C(spread) runs a Deployment across the nodes. C(per_node) runs a pod on every
          Linux node, tainted ones included.
        type: str
        default: spread
      cluster_dns_replicas:
        description: >-
          The exact number of replicas, from 1 to 1000. A proportional autoscaler is pinned to it, and a
          HorizontalPodAutoscaler of yours gets it as its minimum. It is not used in C(per_node) mode.
        type: raw
      cluster_dns_min_replicas:
        description: >-
          The lowest number of replicas. A higher live count is kept, and an autoscaler gets this as its minimum. By
          default each node gets a replica up to 16 nodes. Larger clusters get 16, or one for each 16 nodes or
          256 cores if that is more.
        type: raw
      cluster_dns_autoscale:
        description: >-
          Whether a HorizontalPodAutoscaler scales the replicas on CPU use, from C(cluster_dns_min_replicas) up. If the
          cluster has one already, only its bounds are set. One that Flux, Argo CD or another Helm release keeps is
          never written.
        type: raw
        default: false
      cluster_dns_max_replicas:
        description: >-
          The highest number of replicas with C(cluster_dns_autoscale). By default it is twice the minimum, or the
          number of nodes if that is more.
        type: raw
      cluster_dns_cpu_target_percent:
        description: The CPU use that C(cluster_dns_autoscale) aims for, as a percentage of the pods' request.
        type: raw
        default: 70
      cluster_dns_max_unavailable:
        description: >-
          How many pods a rollout by kubectl or an upgrade may stop before their replacements are ready, as a number or
          a percentage such as C(25%). C(auto) is 1, but 0 for a single replica and in C(per_node) mode. With 1, a
          lone pod that has a port of its node stops before its successor starts, which loses lookups.
        type: str
        default: auto
      cluster_dns_max_surge:
        description: >-
          How many extra pods such a rollout may start, as a number or a percentage. C(auto) is 1. A run of this role
          starts all its new pods beside the old ones, where there is room.
        type: str
        default: auto
      cluster_dns_resources:
        description: >-
          The resources of the CoreDNS container, merged by key over the distribution's. A null value removes one.
          With no memory limit here, a run raises one that is too low for the cluster. The pods get C(GOMEMLIMIT) from
          their limit, unless the container has that variable or any C(envFrom). Before you set it in an installer's own
          settings, set it in C(cluster_dns_patches), since an installer that merges cannot replace ours.
        type: raw
        default: {}
        options:
          requests:
            description: "The amounts of C(cpu), C(memory) and C(ephemeral-storage) to reserve, such as C({cpu: 100m})."
            type: dict
          limits:
            description: "The most that a pod may use of each, such as C({memory: 512Mi})."
            type: dict
      cluster_dns_image: &image
        description: The CoreDNS image. By default it is the distribution's. C(render.yml) requires it.
        type: str
      cluster_dns_tolerations:
        description: Up to 50 tolerations for the DNS pods, which are added to the distribution's.
        type: raw
        default: []
        options:
          key:
            description: The key of the taint.
            type: str
            required: true
          operator:
            description: Whether any value of the taint is tolerated, or only the given one.
            type: str
            choices: [Exists, Equal]
          value:
            description: The value of the taint.
            type: str
          effect:
            description: The effect of the taint. By default all are tolerated.
            type: str
            choices: [NoSchedule, PreferNoSchedule, NoExecute]
          tolerationSeconds:
            description: How long a pod stays on a node that gets the taint with C(NoExecute).
            type: int
      cluster_dns_node_selector:
        description: "The labels that a node needs to run a DNS pod, such as C({pool: system}). The distribution's stay."
        type: raw
        default: {}
      cluster_dns_node_loss_toleration_seconds:
        description: How long a DNS pod stays bound to a node that Kubernetes has marked as lost. By default it is 30.
        type: raw
      cluster_dns_lameduck_seconds:
        description: >-
          How long a stopping pod goes on answering. By default it is what the Corefile says, or else 5. It must be
          below the pod's termination grace period, which is usually 30 s.
        type: raw
      cluster_dns_patches:
        description: >-
          Up to 50 partial Kubernetes objects, which are merged over the planned ones. List items with a name merge by
          that name, tolerations are added, and null removes a field. A list with the item C({$patch: replace}) replaces
          the one that is there. A patch of the pod template also shapes the pods of C(per_node) mode. If an installer
          renames its container, what a patch mounts there is lost until the next run. A patch of the count, the
          strategy, a selector, the Corefile, port 53, or the Service's type or addresses is refused.
        type: raw
        default: []
        options:
          kind:
            description: The kind of the object to patch. A patch of C(spec.template) needs none.
            type: str
          metadata:
            description: Labels and annotations for the object.
            type: dict
          spec:
            description: The fields to set in the object's spec. Other keys of that kind, such as C(data), work too.
            type: dict
      cluster_dns_upstreams:
        description: >-
          Up to 15 resolvers that CoreDNS asks instead of the node's. Each is an address, or a mapping if it needs TLS
          options. They are asked in this order, unless C(cluster_dns_forward) or the Corefile states a C(policy).
        type: raw
        default: []
        options:
          address:
            description: An IP address, with C(tls://) before it and C(:PORT) after it if needed.
            type: str
            required: true
          server_name:
            description: >-
              The name in the resolver's TLS certificate. Different names in one zone need CoreDNS 1.13.2, or 1.14.2 for
              IPv6 addresses. That form has not been tested.
            type: str
          ca_file:
            description: >-
              The path of the CA's certificate inside the pod. On k3s, the key C(ca.crt) of the ConfigMap
              C(coredns-custom) is at C(/etc/coredns/custom/ca.crt).
            type: str
      cluster_dns_stub_zones:
        description: >-
          Up to 100 zones that have resolvers of their own, such as C({corp.example: [192.0.2.53]}). Each resolver is
          written like those of C(cluster_dns_upstreams).
        type: raw
        default: {}
      cluster_dns_forward:
        description: How CoreDNS asks the upstream resolvers, and those of C(cluster_dns_stub_zones).
        type: raw
        default: {}
        options:
          policy:
            description: Which resolver gets a query. C(sequential) takes the first that is up.
            type: str
            choices: [random, round_robin, sequential]
          max_concurrent:
            description: >-
              The most queries that may be in flight. Where the Corefile has no bound, the default is 1000. Corefile
              text of your own gets no default.
            type: int
          transport:
            description: The protocol to use, whichever the client has used.
            type: str
            choices: [tcp, udp]
      cluster_dns_static_hosts:
        description: >-
          Up to 1000 names, each with an address or a list of them, such as C({nas.home.example: 192.0.2.7}). Up to 100
          may be wildcards, which begin with C(*.) and cover names at any depth.
        type: raw
        default: {}
      cluster_dns_rewrites:
        description: >-
          Up to 200 rules that answer a query for one name with the records of another. A rule must stay within one stub
          zone, or outside all of them, unless it leads to a name in the cluster's domain.
        type: raw
        default: []
        options:
          from:
            description: The name that clients ask for.
            type: str
            required: true
          to:
            description: The name to look up instead.
            type: str
            required: true
          match:
            description: C(exact), the default, rewrites just that name, and C(suffix) only the names below it.
            type: str
            choices: [exact, suffix]
      cluster_dns_block_aaaa:
        description: >-
          Whether AAAA queries for names outside the cluster get an empty answer, in stub zones too. It spares your
          static hosts, and server blocks that are imported from other files.
        type: raw
        default: false
      cluster_dns_cache:
        description: The settings of CoreDNS's cache. Those that you leave out stay as the Corefile has them.
        type: raw
        default: {}
        options:
          seconds:
            description: >-
              The longest that an answer is kept. Most distributions have 30, and 0 turns the cache off. CoreDNS before
              1.14.4 caps it at 3600.
            type: int
          negative_seconds:
            description: The longest that an answer without records is kept.
            type: int
          prefetch:
            description: The number of queries in a minute from which a name is refreshed before it expires.
            type: int
          serve_stale_seconds:
            description: How long an expired answer for an outside name may still be served.
            type: int
      cluster_dns_log_queries:
        description: Whether CoreDNS logs every query. False also removes a C(log) that the Corefile has already.
        type: raw
      cluster_dns_corefile_lines:
        description: >-
          Directives to add to the Corefile's main block, such as C([any]). One text with several lines works too. Mark
          them C(!unsafe) if they hold CoreDNS's own double braces.
        type: list
        elements: str
      cluster_dns_corefile_blocks:
        description: >-
          Server blocks to add to the Corefile. One text with several blocks works too. A block for port 53 gets the
          port to which the DNS Service leads. The ports 5363 and 5364 are the collection's.
        type: list
        elements: str
      cluster_dns_corefile:
        description: >-
          A whole Corefile of up to 128 KiB, which replaces the cluster's. It must have the plugins C(health) and
          C(ready). No other variable may then set upstreams, zones, hosts, rewrites, the cache, the log or further
          directives. Mark it C(!unsafe) if it holds CoreDNS's own double braces.
        type: str
      cluster_dns_keep_existing:
        description: >-
          Whether the changes that were made to k3s's built-in CoreDNS are carried into the collection's manifest. False
          drops them, also after the takeover, and lists them.
        type: raw
        default: true
      cluster_dns_hold:
        description: >-
          Whether a MutatingAdmissionPolicy holds the settings through the installer's upgrades. C(auto) installs one
          where the API serves them, C(true) refuses a cluster that does not, and C(false) removes it.
        type: raw
        default: auto
      cluster_dns_revision:
        description: >-
          Runs with the variables of a stored revision in place of yours. It is a revision's number, or C(previous) for
          the last one with other variables than the latest.
        type: raw
      cluster_dns_fleet:
        description: >-
          Whether the run may change several clusters, one after the other. It must be true for each of them.
        type: raw
        default: false
      cluster_dns_canary:
        description: >-
          Whether the first pod with a changed Corefile, image or pod template must answer your names before it serves.
          It serves one node before the rest follow in either case. Without it, the old and the new answers are compared
          only after the rollout, and not at all if the run is killed before then.
        type: raw
        default: true
      cluster_dns_monitoring:
        description:
          - Whether to add a ServiceMonitor and alert rules, where the Prometheus Operator's types exist. The ready pods
            are scraped every 30 s as the job C(coredns-ha).
          - C(ClusterDnsTooFewReplicas) fires after 10 minutes with fewer ready pods than the last run wanted.
          - C(ClusterDnsOnOneNode) fires after 15 minutes with all pods on one node, where they could use several.
          - C(ClusterDnsReloadFailed) fires a minute after a pod has rejected a Corefile, and lasts until it is
            replaced.
          - C(ClusterDnsMemoryLow) fires after 15 minutes in which a pod holds so much that its successor may not fit.
          - C(ClusterDnsServfailRateHigh) fires after 10 minutes in which over 5% of a node's answers are SERVFAIL.
          - C(ClusterDnsLatencyHigh) fires after 10 minutes in which a node's 99th percentile is over 1 s.
        type: raw
        default: false
      cluster_dns_outside_name:
        description: >-
          A name that only an upstream resolver can answer. If it has an address before a change, it must have one
          after. C(auto) asks for a new name under C(.invalid) each time, which no cache holds. C(none) turns the check
          off, for a cluster that has no upstream resolver.
        type: str
        default: auto
      cluster_dns_expect: &expect
        description: >-
          Up to 50 names that must resolve. Each is a name, or a mapping if it needs a type or certain answers. The
          canary, the verification, the audit and the diagnosis all ask them.
        type: raw
        default: []
        options:
          name:
            description: The name. Without a final dot, it is searched as a pod would search it.
            type: str
            required: true
          type:
            description: The record type. By default it is C(A), or C(AAAA) if the answers are IPv6 addresses.
            type: str
            choices: [A, AAAA, CNAME, NS, PTR, SOA, SRV, TXT]
          answers:
            description: The records that must be among those in the reply.
            type: list
            elements: str
      cluster_dns_may_lose:
        description: >-
          Names or whole zones that a change may take away. Without an entry here, a run stops if the new CoreDNS lacks
          a name that the old one answers.
        type: raw
        default: []
      cluster_dns_probe_namespace: &probe_namespace
        description: >-
          The namespace of the probe pods, which verify a change and ask for a diagnosis or a drill. Choose that of an
          application to test its NetworkPolicies too.
        type: str
        default: kube-system
      cluster_dns_distribution:
        description: >-
          What has installed CoreDNS. C(auto) recognises C(k3s), C(rke2), C(kubeadm), C(kubespray) and C(kops). A
          CoreDNS chart is changed only with C(helm), and any other CoreDNS Deployment only with C(other).
        type: str
        default: auto
      cluster_dns_k3s_disable_method:
        description: >-
          How k3s's built-in CoreDNS is turned off. C(skip_file) masks it with a C(.skip) file, and C(config) also
          disables it in a config drop-in. C(auto) is C(skip_file), but C(config) where it is disabled already or the
          installer empties the manifests directory.
        type: str
        default: auto
      cluster_dns_k3s_data_dir:
        description: The data directory of k3s, if its service and config files do not show it. It may differ between servers.
        type: path
      cluster_dns_kubeadm_patch_dir:
        description: The directory on the control plane nodes that you give to C(kubeadm upgrade --patches).
        type: path
        default: /etc/kubernetes/patches
      cluster_dns_server_hosts:
        description: >-
          Host patterns for the cluster's servers. By default they are the hosts with C(k3s_control_node), or else those
          of the groups C(server), C(master), C(rke2_servers) and C(kube_control_plane).
        type: list
        elements: str
        default: []
      cluster_dns_probe_hosts: &probe_hosts
        description: >-
          Host patterns for the nodes that send queries. By default they are the installer's agents, and every host
          whose name or address is that of a Node. Of those, an audit or a diagnosis asks 50, and a run that changes
          nothing 12.
        type: list
        elements: str
        default: []
      cluster_dns_absent_servers: &absent_servers
        description: The servers that are known to be down, by inventory or Node name. The run goes on without them.
        type: list
        elements: str
        default: []
      cluster_dns_kubeconfig:
        description: >-
          A kubeconfig on the controller. A relative path starts beside the playbook if the file is there, and else
          where the command was typed. By default the credentials are read from a server. Its C(proxy-url) is used, and
          its exec plugin gets 60 s to log in. A SOCKS proxy needs PySocks, and a change through one needs an inventory.
        type: path
      cluster_dns_context:
        description: The context of C(cluster_dns_kubeconfig) to use. By default it is the current one.
        type: str
      cluster_dns_use_k8s_auth:
        description: >-
          Whether to take the credentials from the controller's C(K8S_AUTH_*) variables, which is how AWX passes a
          Kubernetes credential. TLS is verified whatever they say.
        type: raw
        default: false
      cluster_dns_api_url:
        description: >-
          The URL at which the controller reaches the Kubernetes API. By default each server is tried, directly and
          through SSH. TLS is verified against the name C(kubernetes), so a tunnel needs no further setting.
        type: str
      cluster_dns_timeout_seconds:
        description: How long a wait may go on without progress. It must be at least 10.
        type: raw
        default: 300
      cluster_dns_allow_restart: &allow_restart
        description: Whether the restore may restart k3s, one server at a time, where there is no other way.
        type: raw
        default: false
      cluster_dns_report_file: &report_file
        description: >-
          A path on the controller to which the audit, the diagnosis, the status or the drill writes its report, also if
          it fails. The ending picks the format: C(.xml) for JUnit, C(.html) for a page, and otherwise JSON.
        type: path
      cluster_dns_fail_on: &fail_on
        description: >-
          The lowest severity of a finding that fails the audit or the drill: C(error), C(warning), C(info) or C(never).
          The diagnosis fails on warnings too, unless this is C(never).
        type: str
        default: error
      cluster_dns_ignore: &ignore
        description: The ids of findings that are shown, but do not fail the playbook.
        type: list
        elements: str
        default: []
      cluster_dns_drill: &drill
        description: >-
          What the drill does. C(watch) only measures. C(rollout) restarts the DNS pods, and C(evict) evicts one. A list
          runs up to 10 of them in turn.
        type: raw
        default: watch
      cluster_dns_drill_seconds: &drill_seconds
        description: How long C(watch) lasts, up to 3600.
        type: raw
        default: 60
      cluster_dns_render_dir: &render_dir
        description: >-
          The directory on the controller to which C(render.yml) and C(export.yml) write. A relative path starts where
          the command was typed.
        type: path
        default: rendered
      cluster_dns_render_addresses: &render_addresses
        description: >-
          The addresses that C(render.yml) gives the DNS Service, one for each address family. They must be those of
          k3s's C(--cluster-dns), which is the tenth address of C(--service-cidr) by default.
        type: list
        elements: str
        default: [10.43.0.10]
      cluster_dns_render_domain: &render_domain
        description: The cluster domain that C(render.yml) writes. It must be that of k3s's C(--cluster-domain).
        type: str
        default: cluster.local
  restore:
    short_description: Give cluster DNS back to the distribution
    description:
      - Returns DNS with no gap in service, and removes the files and objects that the collection made.
    options:
      cluster_dns_allow_restart: *allow_restart
      cluster_dns_absent_servers: *absent_servers
  audit:
    short_description: Find out whether cluster DNS would survive
    description:
      - Says whether DNS works now, and whether it would survive a lost node, a drain, a rollout and an upgrade. It
        changes nothing. Give it the variables of the main entry point too, and it says what that would change.
    options:
      cluster_dns_report_file: *report_file
      cluster_dns_fail_on: *fail_on
      cluster_dns_ignore: *ignore
  diagnose:
    short_description: Find out where and why cluster DNS is broken or slow
    description:
      - Follows a lookup from a pod to each upstream resolver, and names the first hop that fails, with the evidence and
        a remedy. It starts a probe pod on each node that it asks from, and changes nothing else.
    options:
      cluster_dns_report_file: *report_file
      cluster_dns_fail_on: *fail_on
      cluster_dns_ignore: *ignore
      cluster_dns_expect: *expect
      cluster_dns_probe_namespace: *probe_namespace
      cluster_dns_probe_hosts: *probe_hosts
  drill:
    short_description: Measure the lookups of pods while something happens to the cluster
    description:
      - Sends lookups from a pod on each of up to 16 nodes, and fails if one is lost. It only measures, unless
        C(cluster_dns_drill) names an event that it is to cause.
    options:
      cluster_dns_report_file: *report_file
      cluster_dns_fail_on: *fail_on
      cluster_dns_ignore: *ignore
      cluster_dns_drill: *drill
      cluster_dns_drill_seconds: *drill_seconds
  status:
    short_description: Show what is set now, and the revisions
    description:
      - Shows the main settings of the live objects, the last ten revisions, and the variables of the latest. It sends a
        few queries, and changes nothing.
    options:
      cluster_dns_report_file: *report_file
  export:
    short_description: Write the plan as files to commit
    description:
      - Writes chart values, a HelmChartConfig, Kustomize patches, or the settings of kubespray or kOps to
        C(cluster_dns_render_dir), and names what they cannot carry. It changes nothing in the cluster.
    options:
      cluster_dns_render_dir: *render_dir
  render:
    short_description: Write the files of a k3s server, with no cluster
    description:
      - Writes C(coredns-ha.yaml) and C(coredns.yaml.skip) to C(cluster_dns_render_dir) from the variables alone. It
        connects to no host. Only C(cluster_dns_image) is required.
    options:
      cluster_dns_image: *image
      cluster_dns_render_dir: *render_dir
      cluster_dns_render_addresses: *render_addresses
      cluster_dns_render_domain: *render_domain
