---
- name: Observe and plan on the cluster's hosts
  ansible.builtin.include_tasks: >-
    {{ (inventory_hostname in __cluster_dns_inventory.selection.members | default([]))
       | ternary('survey', 'idle') }}.yml

- name: Go on with the hosts that the plan needs, if all are at hand
  ansible.builtin.include_tasks: >-
    {{ (inventory_hostname in __cluster_dns.hosts | default([]))
       | ternary(__cluster_dns.next | default('idle'), 'idle') }}.yml
