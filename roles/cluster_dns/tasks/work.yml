---
# Ansible starts a process for each host and task, so a long inventory meets as few tasks as it can.
# ansible-core 2.18 reads the path of an include once without variables, and so needs each default.
- name: Begin with a few of the hosts
  ansible.builtin.include_tasks: >-
    {{ (inventory_hostname in __cluster_dns_inventory.selection.at_hand | default([]))
       | ternary('begin', 'idle') }}.yml
  when: inventory_hostname not in __cluster_dns_inventory.selection.unusable

- name: Call in the others, if the plan needs them or they are several clusters
  ansible.builtin.include_tasks: >-
    {{ (__cluster_dns_cluster.fleet is defined) | ternary('fleet',
       (inventory_hostname in __cluster_dns.called | default([])) | ternary('probe', 'idle')) }}.yml
  when: inventory_hostname not in __cluster_dns_inventory.selection.unusable
  run_once: "{{ __cluster_dns.called is undefined and __cluster_dns_cluster.fleet is undefined }}"
