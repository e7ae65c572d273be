---
- name: Read the servers that are not installed yet, where their peers keep their files
  clusterdns.coredns._survey:
    servers: "{{ __cluster_dns_cluster.selection.servers }}"
    host: "{{ __cluster_dns_newcomer }}"
    peer: "{{ __cluster_dns_cluster.selection.peer }}"
  loop: "{{ __cluster_dns_cluster.selection.newcomers }}"
  loop_control:
    loop_var: __cluster_dns_newcomer
  delegate_to: "{{ __cluster_dns_newcomer }}"
  run_once: true
  become: true
  no_log: true # Their config files may hold the cluster's token.
  register: __cluster_dns_newcomers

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
