---
- name: Choose the hosts whose variables count
  ansible.builtin.import_tasks: select.yml

- name: Render with their variables
  ansible.builtin.include_tasks: >-
    {{ (inventory_hostname in __cluster_dns_inventory.selection.members | default([]))
       | ternary('write_rendered', 'idle') }}.yml
  when: inventory_hostname not in __cluster_dns_inventory.selection.unusable
