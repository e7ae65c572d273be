---
- name: Begin with the cluster {{ __cluster_dns_fleet.clusters[__cluster_dns_number | int] | first }}
  clusterdns.coredns._select_hosts:
    purpose: "{{ __cluster_dns_purpose }}"
    number: "{{ __cluster_dns_number }}"
  run_once: true
  delegate_to: localhost
  register: __cluster_dns_inventory
  vars:
    ansible_connection: local
    ansible_host: localhost

- name: Work on the cluster
  ansible.builtin.import_tasks: work.yml

- name: Note how it ended, and forget its state and credentials
  ansible.builtin.set_fact:
    __cluster_dns_ending_{{ __cluster_dns_number }}: "{{ __cluster_dns.ending | default({}) }}"
    __cluster_dns: {}
    __cluster_dns_cluster: {}
    __cluster_dns_survey: {}
  run_once: true # For all hosts.
  delegate_to: localhost
  vars:
    ansible_connection: local
    ansible_host: localhost
