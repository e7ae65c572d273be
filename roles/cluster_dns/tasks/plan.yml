---
- name: Plan
  clusterdns.coredns._advance:
    purpose: "{{ __cluster_dns_purpose }}"
    selection: "{{ __cluster_dns_cluster.selection }}"
  run_once: true
  delegate_to: localhost
  register: __cluster_dns
  vars:
    ansible_connection: local
    ansible_host: localhost
