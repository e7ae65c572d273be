---
# meta/argument_specs.yml says what each one means.
cluster_dns_replicas: null
cluster_dns_min_replicas: null
cluster_dns_autoscale: false
cluster_dns_max_replicas: null
cluster_dns_cpu_target_percent: 70
cluster_dns_max_unavailable: auto
cluster_dns_max_surge: auto
cluster_dns_image: null
cluster_dns_tolerations: []
cluster_dns_node_selector: {}
cluster_dns_node_loss_toleration_seconds: null
cluster_dns_lameduck_seconds: null
cluster_dns_cache: {}
cluster_dns_log_queries: null
cluster_dns_keep_existing: true
cluster_dns_hold: auto
cluster_dns_revision: null
cluster_dns_fleet: false
cluster_dns_canary: true
cluster_dns_monitoring: false
cluster_dns_outside_name: auto
cluster_dns_expect: []
cluster_dns_may_lose: []
cluster_dns_probe_namespace: kube-system
cluster_dns_distribution: auto
cluster_dns_k3s_disable_method: auto
cluster_dns_k3s_data_dir: null
cluster_dns_kubeadm_patch_dir: /etc/kubernetes/patches
cluster_dns_server_hosts: []
cluster_dns_probe_hosts: []
cluster_dns_absent_servers: []
cluster_dns_kubeconfig: null
cluster_dns_context: null
cluster_dns_use_k8s_auth: false
cluster_dns_api_url: null
cluster_dns_timeout_seconds: 300
cluster_dns_allow_restart: false
cluster_dns_report_file: null
cluster_dns_fail_on: error
cluster_dns_ignore: []
cluster_dns_drill: watch
cluster_dns_drill_seconds: 60
cluster_dns_render_dir: rendered
cluster_dns_render_addresses: [10.43.0.10]
cluster_dns_render_domain: cluster.local

# These stay undefined, so that a run can tell one that was forgotten from one that is meant to be empty.
# cluster_dns_mode: spread
# cluster_dns_resources: {}
# cluster_dns_patches: []
# cluster_dns_upstreams: []
# cluster_dns_stub_zones: {}
# cluster_dns_forward: {}
# cluster_dns_static_hosts: {}
# cluster_dns_rewrites: []
# cluster_dns_block_aaaa: false
# cluster_dns_corefile_lines: null
# cluster_dns_corefile_blocks: null
# cluster_dns_corefile: null
