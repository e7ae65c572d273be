---
- name: Find the cluster's hosts in the inventory
  clusterdns.coredns._select_hosts:
  run_once: true
  register: __cluster_dns_selection

- name: Observe, plan and act
  ansible.builtin.import_tasks: observe.yml
