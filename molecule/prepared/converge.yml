---
- name: Prepare cluster DNS before k3s starts
  hosts: server
  gather_facts: false
  vars:
    cluster_dns_image: rancher/mirrored-coredns-coredns:1.12.3
    cluster_dns_min_replicas: 4
    cluster_dns_k3s_disable_method: skip_file
    cluster_dns_static_hosts:
      prepared.example.net: 192.0.2.77
  roles:
    - clusterdns.coredns.k3s_addon
    - clusterdns.coredns.k3s_manifest
