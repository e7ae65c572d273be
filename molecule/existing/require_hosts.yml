---
# Ansible only warns of a missing inventory, and every play would then pass.
- name: Require an inventory
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Look for hosts
      ansible.builtin.assert:
        that: groups.all | length > 0
        fail_msg: Set CLUSTER_DNS_INVENTORY to the absolute path of a k3s inventory.
        quiet: true
