---
- name: Read the settings and the servers
  clusterdns.coredns._survey:
    servers: "{{ __cluster_dns_inventory.selection.servers }}"
  become: true
  no_log: true # It reads the admin kubeconfig. Its errors come back as data, and the plan reports them.
  ignore_errors: true # Bad connection variables fail it before it starts, and the host may prove to be none of ours.
  register: __cluster_dns_survey

- name: Keep the hosts that belong to the running servers
  clusterdns.coredns._find_cluster:
    purpose: "{{ __cluster_dns_purpose }}"
    selection: "{{ __cluster_dns_inventory.selection }}"
  run_once: true
  delegate_to: localhost
  register: __cluster_dns_cluster
  vars:
    ansible_connection: local
    ansible_host: localhost

# Included, so that the recap counts its change or its failure against a server.
- name: Plan on a server's behalf
  ansible.builtin.include_tasks: >-
    {{ (inventory_hostname in __cluster_dns_cluster.selection.leaders | default([]))
       | ternary(__cluster_dns_cluster.next | default('plan'), 'idle') }}.yml
